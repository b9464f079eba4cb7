"""A trained Eyettention that reads texts, and the folder that holds it with its encoder."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import nn

from gazelens.arrays import Ints
from gazelens.attribution.models.hub import SCANPATH_TYPE, TRAINING_KEY, pretrained_arguments
from gazelens.attribution.models.loading import explain_loading_errors, load_tokenizer
from gazelens.errors import GazelensError
from gazelens.features.scanpaths.compute.encoder import WordEncoder
from gazelens.features.scanpaths.compute.network import Config, Eyettention
from gazelens.features.scanpaths.compute.presets import Sizes
from gazelens.text.words import Text
from gazelens.training.passages import passages

_PATHS_AT_ONCE = 1024
_WORDS_AT_ONCE = 8192


def most_fixations(words: int) -> int:
    """On one passage. Only a model that never learned to stop gets this far."""
    return 60 + 6 * words


class SyntheticReader:
    def __init__(self, encoder: WordEncoder, network: Eyettention) -> None:
        self.encoder, self.network = encoder, network

    def _parts(self) -> nn.Module:
        return nn.ModuleDict({"encoder": self.encoder.model.network, "reader": self.network})

    def save(self, folder: Path, note: Mapping[str, Any]) -> None:
        """With the encoder's weights, so that it never depends on what the hub serves later."""
        self.encoder.model.tokenizer.save_pretrained(folder)
        config = {
            "model_type": SCANPATH_TYPE,
            "reader": asdict(self.network.config),
            "encoder": json.loads(self.encoder.model.config.to_json_string(use_diff=False)),
            TRAINING_KEY: note,
        }
        (folder / "config.json").write_text(json.dumps(config), "utf-8")
        weights = self._parts().state_dict().items()
        copies = {name: each.to("cpu", copy=True).contiguous() for name, each in weights}
        save_file(copies, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "SyntheticReader":
        name = folder.name
        with explain_loading_errors(name, folder, device), torch.random.fork_rng(devices=[]):
            stored = json.loads((folder / "config.json").read_bytes())
            if stored.get("model_type") != SCANPATH_TYPE:
                raise GazelensError(
                    f"{name} is no model of scanpaths. Train one with the job scanpath-model."
                )
            config = transformers.AutoConfig.for_model(**stored["encoder"])
            body = transformers.AutoModel.from_config(
                config, trust_remote_code=False, attn_implementation="eager", dtype=torch.float32
            )
            tokenizer = load_tokenizer(name, pretrained_arguments(name, "", folder), from_json=True)
            own = stored["reader"]
            sizes = Sizes(**own["sizes"] | {"head": tuple(own["sizes"]["head"])})
            network = Eyettention(Config(**own | {"sizes": sizes}))
            reader = cls(WordEncoder(name, body.to(device), tokenizer), network.to(device))
            reader._parts().load_state_dict(load_file(folder / "model.safetensors"))
        return reader

    def read(self, texts: Sequence[Text], readers: int, seed: int) -> list[list[Ints]]:
        """For each text and each reader, the fixated words in order: at least one, if it has any.

        Chance depends on the seed, the reader's number and the text, and not on the other texts.
        A text that is longer than those of the training is read a passage at a time.
        """
        reach = self.network.config.reach
        parts = [(n, *part) for n, text in enumerate(texts) for part in passages(text, reach)]
        order = sorted(range(len(parts)), key=lambda index: -len(parts[index][2]))
        found: dict[int, list[Ints]] = {}
        while order and readers:
            longest = len(parts[order[0]][2])
            size = max(1, min(_PATHS_AT_ONCE // readers, _WORDS_AT_ONCE // longest))
            batch, order = order[:size], order[size:]
            chosen = [parts[index] for index in batch]
            lots = [
                np.random.default_rng([seed, reader, first, zlib.crc32(texts[n].content.encode())])
                for n, first, _ in chosen
                for reader in range(readers)
            ]
            paths = self._sample([passage for *_, passage in chosen], lots)
            found |= {i: paths[n * readers : (n + 1) * readers] for n, i in enumerate(batch)}
        whole: list[list[Ints]] = [[np.zeros(0, dtype=np.int64)] * readers for _ in texts]
        for index, own in sorted(found.items()):
            n, first, _ = parts[index]
            whole[n] = [np.append(a, first + b) for a, b in zip(whole[n], own, strict=True)]
        return whole

    @torch.no_grad()
    def _sample(self, texts: Sequence[Text], lots: Sequence[np.random.Generator]) -> list[Ints]:
        """A scanpath for each of `lots`, which has as many for each text."""
        network, moves = self.network.eval(), self.network.moves
        page = network.page(self.encoder.encode(texts))
        text = np.repeat(np.arange(len(texts)), len(lots) // len(texts))
        limits = np.array([most_fixations(words) for words in page.words[text]])
        draws = np.array([lot.random((limits.max(), 2)) for lot in lots])
        paths = np.full(draws.shape[:2], -1)
        reading, at, memory = np.arange(len(lots)), np.full(len(lots), -1), None
        for step in range(limits.max()):
            own = text[reading]
            states, memory = network.follow(page, own, at[:, None], memory)
            chances = network.decide(page, own, at, states[:, 0]).cpu().double().exp().numpy()
            below = chances.cumsum(axis=1)
            move = (below <= draws[reading, step, :1] * below[:, -1:]).sum(axis=1)
            goes_on = (move != moves.stop) & (step < limits[reading])
            at = moves.landing(at, move, page.words[own], draws[reading, step, 1])[goes_on]
            if not len(reading := reading[goes_on]):
                break
            paths[reading, step] = at
            kept = network.tensor(np.flatnonzero(goes_on))
            memory = [(hidden[:, kept], cell[:, kept]) for hidden, cell in memory]
        return [path[path >= 0] for path in paths]
