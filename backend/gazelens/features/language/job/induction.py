"""Inducing tags or chunks from untagged text and a dictionary: what three experiments share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.features.language.compute.dictionary import CHUNKS, Dictionary, allowed_chunks
from gazelens.features.language.job.fits import Outcome
from gazelens.features.language.job.setting import Setting
from gazelens.text.word_tables import COARSE_TAGS

if TYPE_CHECKING:
    from gazelens.features.language.compute.hmm import Hmm, Untagged


@dataclass(frozen=True, eq=False)
class Induction:
    setting: Setting
    dictionary: Dictionary
    iterations: int
    max_tokens: int
    tick: Callable[[], None]
    chunks: bool = False

    @cached_property
    def _allowed(self) -> Mask:
        allowed = self.dictionary.allowed(self.setting.tokens.forms)
        return allowed_chunks(allowed) if self.chunks else allowed

    @cached_property
    def gold(self) -> list[str]:
        """Of the test tokens. A chunk counts by its type, whether it begins or goes on."""
        setting = self.setting
        if self.chunks:
            tokens = compress(setting.tokens.tokens, setting.test)
            return [token.chunk.rpartition("-")[2] for token in tokens]
        return [COARSE_TAGS[tag] for tag in setting.tags[setting.test]]

    def _text(self, sentences: Sequence[slice], extra: Floats) -> "Untagged":
        from gazelens.features.language.compute.hmm import Untagged  # SciPy is slow to import

        own = np.concatenate([np.arange(each.start, each.stop) for each in sentences])
        forms = [self.setting.tokens.forms[index] for index in own]
        lengths = np.array([each.stop - each.start for each in sentences])
        return Untagged(forms, lengths, self._allowed[own], extra[own])

    def _sample(self, extra: Floats, seed: int) -> "Untagged":
        return self._text(self.setting.drawn(seed, tokens=self.max_tokens), extra)

    def train(self, extra: Floats, seed: int, suffixes: bool = True) -> "Hmm":
        from gazelens.features.language.compute.hmm import Hmm

        return Hmm(self._sample(extra, seed), seed, suffixes).train(self.iterations, self.tick)

    def test(self, model: "Hmm", extra: Floats, seed: int, foreign: bool = False) -> Mask:
        text = self._text(self.setting.tokens.sentences(self.setting.test), extra)
        found = model.tag(text, self._sample(extra, seed) if foreign else None)
        return np.asarray(np.array(CHUNKS if self.chunks else COARSE_TAGS)[found] == self.gold)

    def fit(self, extra: Floats, seed: int) -> Outcome:
        model = self.train(extra, seed)
        return {"right": self.test(model, extra, seed), "curve": np.array(model.curve)}
