"""The frozen Transformer that turns a text's words into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gazelens.attribution.models.hub import ModelCard, ModelLocation
from gazelens.attribution.models.loading import load_tokenizer, load_transformer
from gazelens.attribution.models.model import Model, Progress, no_progress
from gazelens.attribution.windows import encode, split_window
from gazelens.errors import GazelensError
from gazelens.text.align import overlaps
from gazelens.text.words import Item, Text


@dataclass(frozen=True, eq=False)
class Encoded:
    """A row for each word, between one for the text's start and one for its end. On the CPU."""

    in_context: Tensor  # the last layer, summed over a word's pieces
    alone: Tensor  # the input embeddings, summed likewise
    letters: Tensor

    def __len__(self) -> int:
        return len(self.letters)


class WordEncoder:
    def __init__(self, name: str, network: Any, tokenizer: Any) -> None:
        if getattr(network.config, "is_encoder_decoder", False):
            raise GazelensError(f"{name} is an encoder-decoder. Choose an encoder, such as BERT.")
        # As a classifier, Model does nothing to the network but batch and pad its inputs.
        self.model = Model(ModelCard(name, "", "classification", ()), network, tokenizer)

    @classmethod
    def pretrained(cls, base: ModelLocation, device: torch.device) -> "WordEncoder":
        network, missing = load_transformer(None, base.source)
        if lacking := [name for name in missing if "pooler" not in name]:
            raise GazelensError(
                f"The files of {base.name} lack weights such as {lacking[0]}. Choose another model."
            )
        return cls(base.name, network.to(device), load_tokenizer(base.name, base.source))

    @property
    def sizes(self) -> tuple[int, int]:
        """Of a word in context, and alone."""
        return self.model.config.hidden_size, self.model.embedding.embedding_dim

    def encode(self, texts: Sequence[Text], progress: Progress = no_progress) -> list[Encoded]:
        model, (in_context, alone) = self.model, self.sizes
        found = [
            Encoded(
                torch.zeros(len(text) + 2, in_context),
                torch.zeros(len(text) + 2, alone),
                torch.as_tensor(np.pad(np.diff(text.spans)[:, 0], 1)).float(),
            )
            for text in texts
        ]
        wholes = (encode(model.tokenizer, Item("", text), with_question=False) for text in texts)
        parts = [
            (number, window)
            for number, whole in enumerate(wholes)
            for window in split_window(whole, model.limit, overlap=False)
            if len(window)
        ]
        windows = [window for _, window in parts]

        @torch.no_grad()
        def compute(batch: list[int]) -> list[tuple[Tensor, Tensor]]:
            chosen = [windows[index] for index in batch]
            states = model.forward(chosen).last_hidden_state
            return list(zip(states.cpu(), model.embed(chosen).cpu(), strict=True))

        for index, vectors in model.in_batches(windows, compute, progress):
            number, window = parts[index]
            own, words = found[number], texts[number].spans
            # A token that reaches over several words, as in Chinese, counts for each.
            pairs = overlaps(window.spans, words)
            tokens, rows = pairs.span.tolist(), (pairs.word + 1).tolist()
            for token, row, word in ((0, 0, 0), (len(window) - 1, len(own) - 1, len(words) - 1)):
                if window.word[token] < 0 and word in pairs.word:  # [CLS] and [SEP]
                    tokens, rows = [*tokens, token], [*rows, row]
            for table, source in zip((own.in_context, own.alone), vectors, strict=True):
                table.index_add_(0, torch.tensor(rows, dtype=torch.long), source[tokens])
        return found
