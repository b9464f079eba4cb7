"""Cut English sentences into elementary discourse units.

A logistic regression judges each gap between two words from RoBERTa's states on both sides of it.
`benchmarks/segmenter.py` fits its weights to GUM's news (Zeldes 2017, CC BY 4.0) and tests them.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import locate_model
from gazelens.attribution.models.loading import (
    explain_loading_errors,
    load_tokenizer,
    load_transformer,
)
from gazelens.attribution.windows import encode, split_window
from gazelens.text.units import numbered, starts_of
from gazelens.text.words import Item, Text

WEIGHTS = Path(__file__).with_suffix(".safetensors")
# Chosen, like the encoder, by cross-validation on GUM's training documents.
_LAYERS, THRESHOLD = slice(3, 6), 0.3
_LIMIT = 512


class Segmenter:
    def __init__(self, encoder: str, revision: str, device: str = "auto") -> None:
        source, self.device = locate_model(encoder, revision).source, choose_device(device)
        with explain_loading_errors(encoder, None, self.device):
            self.tokenizer = load_tokenizer(encoder, source)
            network, _ = load_transformer(None, source, num_hidden_layers=_LAYERS.stop - 1)
            self.network = network.eval().to(self.device)

    def _states(self, words: list[str]) -> tuple[Floats, Floats]:
        """Of each word's first and last token."""
        whole = encode(self.tokenizer, Item("", Text.split("", " ".join(words))), False)
        first, last = np.zeros((2, len(words), self.network.config.hidden_size), np.float32)
        for window in split_window(whole, _LIMIT, overlap=False):
            with torch.no_grad():
                ids = torch.as_tensor(window.ids, device=self.device)[None]
                layers = self.network(ids, output_hidden_states=True).hidden_states[_LAYERS]
            own = window.word >= 0
            states = torch.cat(layers).mean(dim=0).cpu().numpy()[own]
            first[window.word[own][::-1]], last[window.word[own]] = states[::-1], states
        return first, last

    def features(self, text: Text, sentences: Ints) -> Floats:
        """For the gap before each word that starts no sentence."""
        words, gaps = ["".join(word.split()) or "_" for word in text.words], []
        for sentence in np.split(np.arange(len(text)), np.flatnonzero(starts_of(sentences))[1:]):
            first, last = self._states([words[index] for index in sentence])
            gaps.append(np.hstack([first[1:], last[:-1]]))
        return np.concatenate(gaps)

    def __call__(self, text: Text, sentences: Ints) -> Ints:
        probe, starts = load_file(WEIGHTS), starts_of(sentences)
        if not starts.all():
            logits = self.features(text, sentences) @ probe["weights"] + probe["bias"]
            starts[~starts] = logits > np.log(THRESHOLD / (1 - THRESHOLD))
        return numbered(starts)
