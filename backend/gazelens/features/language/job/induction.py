"""Inducing tags or chunks from untagged text and a dictionary: what three experiments share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.features.language.compute.dictionary import CHUNKS, TagDictionary, allowed_chunks
from gazelens.features.language.compute.hmm import Hmm, UntaggedText
from gazelens.features.language.job.data import ExperimentData
from gazelens.features.language.job.fits import Outcome
from gazelens.text.word_tables import COARSE_TAGS


@dataclass(frozen=True, eq=False)
class Induction:
    """Trains and tests HMMs on one treebank. `extra` is (tokens, features) for all its tokens."""

    data: ExperimentData
    dictionary: TagDictionary
    iterations: int  # of EM
    max_tokens: int  # to train on
    after_iteration: Callable[[], None]
    chunks: bool = False  # whether the classes are chunks, and not parts of speech

    @cached_property
    def gold(self) -> list[str]:
        """The test tokens' classes. A chunk counts by its type, whether it begins or goes on."""
        if self.chunks:
            tokens = compress(self.data.tokens.tokens, self.data.test)
            return [token.chunk.rpartition("-")[2] for token in tokens]
        return [COARSE_TAGS[tag] for tag in self.data.tags[self.data.test]]

    def train(self, extra: Floats, seed: int, suffixes: bool = True) -> Hmm:
        """An HMM trained on the seed's sample of the training sentences."""
        model = Hmm(self._training_text(extra, seed), seed, suffixes)
        return model.train(self.iterations, self.after_iteration)

    def test(self, model: Hmm, extra: Floats, seed: int, foreign: bool = False) -> Mask:
        """Whether each test token gets its gold class. A `foreign` model is of another language."""
        text = self._text(self.data.tokens.sentences(self.data.test), extra)
        predicted = model.tag(text, self._training_text(extra, seed) if foreign else None)
        classes = np.array(CHUNKS if self.chunks else COARSE_TAGS)
        return np.asarray(classes[predicted] == self.gold)

    def fit(self, extra: Floats, seed: int) -> Outcome:
        """Trains and tests. "right" is what `test` gives, and "curve" is `Hmm.curve`."""
        model = self.train(extra, seed)
        return {"right": self.test(model, extra, seed), "curve": np.array(model.curve)}

    def fit_system(self, system: str, seed: int) -> Outcome:
        """`fit` for one of the five SYSTEMS."""
        return self.fit(self.data.extra_features(system, seed), seed)

    @cached_property
    def _allowed(self) -> Mask:
        tags = self.dictionary.allowed_tags(self.data.tokens.forms)
        return allowed_chunks(tags) if self.chunks else tags

    def _training_text(self, extra: Floats, seed: int) -> UntaggedText:
        return self._text(self.data.sample_sentences(seed, max_tokens=self.max_tokens), extra)

    def _text(self, sentences: Sequence[slice], extra: Floats) -> UntaggedText:
        tokens = np.concatenate(
            [np.arange(sentence.start, sentence.stop) for sentence in sentences]
        )
        forms = [self.data.tokens.forms[token] for token in tokens]
        lengths = np.array([sentence.stop - sentence.start for sentence in sentences])
        return UntaggedText(forms, lengths, self._allowed[tokens], extra[tokens])
