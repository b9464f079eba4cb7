"""The language model that is tuned. A prompt is a tag, the end-of-text token, and a few words."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from gazelens.attribution.models.hub import TRAINING_KEY, ModelLocation
from gazelens.attribution.models.loading import (
    explain_loading_errors,
    load_tokenizer,
    load_transformer,
)
from gazelens.attribution.models.model import Progress
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.pairs import tag

_ROWS = 100  # sequences that are written at once


class Policy:
    def __init__(self, found: ModelLocation, device: torch.device) -> None:
        self.name, self.device = found.name, device
        with explain_loading_errors(found.name, found.folder, device):
            self.tokenizer = load_tokenizer(found.name, found.source)
            self.network, missing = load_transformer("causal", found.source)
            self.network.to(device)
        if missing or self.tokenizer.eos_token_id is None:
            lack = f"weights such as {missing[0]}" if missing else "an end-of-text token"
            raise GazelensError(f"{found.name} lacks {lack}. Choose another language model.")
        self.end: int = self.tokenizer.eos_token_id
        self.limit: int = getattr(self.network.config, "max_position_embeddings", None) or 2**20

    @property
    def layers(self) -> nn.ModuleList:
        depth = self.network.config.num_hidden_layers
        for module in self.network.modules():
            if isinstance(module, nn.ModuleList) and len(module) == depth:
                return module
        raise GazelensError(f"The layers of {self.name} were not found. Choose the paper preset.")

    def _ids(self, text: str) -> list[int]:
        """A text that spells a special token stays text."""
        encoded = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return list(encoded["input_ids"])

    def prompt(self, polarity: int | None, words: str = "") -> list[int]:
        opening = self.tokenizer(tag(polarity))["input_ids"] if polarity else []
        return [*opening, self.end, *self._ids(words)]

    def completion(self, text: str, max_tokens: int) -> list[int]:
        """A text that is cut has no end."""
        room = self.limit - max(len(self.prompt(1)), len(self.prompt(-1)))
        return [*self._ids(text), self.end][: min(max_tokens, room)]

    def continuations(
        self, prompts: Sequence[list[int]], tokens: int, beams: int, progress: Progress
    ) -> list[str]:
        """By beam search, with the paper's guards against repetition."""
        search = {"num_beams": beams, "repetition_penalty": 1.2, "no_repeat_ngram_size": 3}
        return self._write(prompts, tokens, {"do_sample": False, **search}, progress)

    def samples(self, prompts: Sequence[list[int]], tokens: int, progress: Progress) -> list[str]:
        torch.manual_seed(0)
        drawing = {"do_sample": True, "num_beams": 1, "top_k": 50, "top_p": 1.0, "temperature": 1.0}
        return self._write(prompts, tokens, drawing, progress)

    def _write(
        self, prompts: Sequence[list[int]], tokens: int, how: Mapping[str, Any], progress: Progress
    ) -> list[str]:
        if (longest := max(map(len, prompts))) + tokens > self.limit:
            raise GazelensError(
                f"{self.name} holds {self.limit} tokens, too few for a prompt of {longest} and "
                f"{tokens} more. Shorten the prompt, or choose another model."
            )
        self.network.eval()
        order = sorted(range(len(prompts)), key=lambda n: len(prompts[n]))
        written, size = [""] * len(prompts), max(1, _ROWS // how["num_beams"])
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            rows = [torch.tensor(prompts[n], device=self.device) for n in batch]
            ids = pad_sequence(rows, True, self.end, "left")
            mask = pad_sequence([torch.ones_like(row) for row in rows], True, 0, "left")
            ends = {"pad_token_id": self.end, "eos_token_id": self.end, "max_new_tokens": tokens}
            found = self.network.generate(ids, attention_mask=mask, use_cache=True, **ends, **how)
            for n, row in zip(batch, found, strict=True):
                # Decoded with its prompt, since some tokenizers drop a leading space.
                whole, given = (
                    self.tokenizer.decode(own, skip_special_tokens=True)
                    for own in (row, row[: ids.shape[1]])
                )
                written[n] = whole[len(given) :].rstrip()
            progress((start + len(batch)) / len(order))
        return written

    def save(self, folder: Path, note: Mapping[str, Any]) -> None:
        setattr(self.network.config, TRAINING_KEY, note)
        self.tokenizer.save_pretrained(folder)
        self.network.save_pretrained(folder)
