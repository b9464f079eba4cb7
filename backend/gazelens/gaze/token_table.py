"""The feature table of the language experiments, and their one way to split it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.text.baselines import zipf
from gazelens.text.lexical import lexical_features
from gazelens.text.syntax import Parse, Token, token_words
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item

FOLDS = 5
_FEWEST_ARTICLES, _FEWEST_TEXTS = 20, 10
_FURTHEST = 5  # standard deviations; a rare word's one long fixation must not outweigh the rest


@dataclass(frozen=True, eq=False)
class Tokens:
    """A corpus's tokens, one after another, each with its word's mean gaze."""

    items: Sequence[Item]  # one for each text
    tokens: Sequence[Token]
    sentence: Ints
    text: Ints  # an index into `items`
    word: Ints  # within its text, or -1
    features: Sequence[str]
    gaze: Floats  # (tokens, features)
    language: str

    @classmethod
    def of(
        cls, texts: Sequence[tuple[Item, Parse, Floats]], features: Sequence[str], language: str
    ) -> "Tokens":
        """Each text comes with (words, features). Features that no word has are dropped."""
        sentences = [sentence for _, parse, _ in texts for sentence in parse if sentence]
        words = [token_words(parse, item.text) for item, parse, _ in texts]
        nothing = np.full((1, len(features)), np.nan)
        rows = (np.vstack([own[2], nothing])[word] for own, word in zip(texts, words, strict=True))
        gaze = np.vstack([nothing[:0], *rows])
        known = ~np.isnan(gaze).all(axis=0)
        return cls(
            [item for item, _, _ in texts],
            [token for sentence in sentences for token in sentence],
            np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences]),
            np.repeat(np.arange(len(texts)), [len(word) for word in words]),
            np.concatenate([np.zeros(0, dtype=int), *words]),
            list(compress(features, known)),
            gaze[:, known],
            language,
        )

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def forms(self) -> list[str]:
        return [token.form for token in self.tokens]

    @cached_property
    def has_gaze(self) -> Mask:
        return np.asarray(~np.isnan(self.gaze).all(axis=1))

    def sentences(self, among: Mask) -> list[slice]:
        bounds = [*np.flatnonzero(np.diff(self.sentence, prepend=-1)).tolist(), len(self)]
        return [slice(start, stop) for start, stop in pairwise(bounds) if among[start]]

    def lexical(self, counted: Mask | None = None) -> Floats:
        everything = np.ones(len(self), dtype=bool)
        counted = everything if counted is None else counted
        return lexical_features(self.forms, self.sentence, self.language, counted)

    def surroundings(self) -> Floats:
        """What gaze reflects of the bare text: the length and frequency of the written word and of
        two on each side, and how far it is from the text's ends."""
        rows = []
        for item, words in zip(self.items, self._words_by_text(), strict=True):
            own = [(len(word), zipf(word, self.language)) for word in item.text.words]
            padded = np.pad(np.array(own, dtype=float), ((2, 2), (0, 0)), constant_values=np.nan)
            near = [padded[np.maximum(words, 0) + shift] for shift in range(5)]
            ends = np.log1p([np.maximum(words, 0), len(own) - 1 - words]).T
            rows.append(np.where(words[:, None] >= 0, np.hstack([*near, ends]), np.nan))
        return np.vstack(rows)

    def _words_by_text(self) -> list[Ints]:
        return np.split(self.word, np.searchsorted(self.text, range(1, len(self.items))))

    def lexicon(self, among: Mask | None = None) -> WordTable:
        """Each word type's mean gaze."""
        used = self.has_gaze if among is None else self.has_gaze & among
        forms = list(compress(self.forms, used))
        return WordTable("features", "gaze", self.features, forms, self.gaze[used]).by_type()

    @cached_property
    def units(self) -> tuple[str, Ints]:
        """What a split keeps whole and an interval takes as independent, and each token's."""
        names = [str(i.variables.get("article") or f"\0{i.text.key}") for i in self.items]
        articles = np.unique(names, return_inverse=True)[1]
        if _FEWEST_ARTICLES <= len(set(names)) < len(names):
            return "article", articles[self.text]
        if len(names) >= _FEWEST_TEXTS:
            return "text", self.text
        return "sentence", self.sentence

    def folds(self, seed: int) -> Ints:
        unit = self.units[1]
        return np.asarray(np.random.default_rng(seed).permutation(unit.max() + 1)[unit] % FOLDS)

    def split(self) -> tuple[Mask, Mask, str]:
        """Training and test tokens, the same for every system and seed, and how they were made."""
        named = np.array([str(item.variables.get("split")).lower() for item in self.items])
        if {"train", "test"} <= set(named.tolist()):
            return named[self.text] == "train", named[self.text] == "test", "the corpus's own"
        test = self.folds(0) == 0
        return ~test, test, f"a fifth held out, by {self.units[0]}"


def standardised(values: Floats, among: Mask | None = None) -> Floats:
    """By the mean and spread of the rows `among`. What is unknown becomes 0, the mean."""
    known = np.ma.masked_invalid(values if among is None else values[among])
    mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    scores = (values - mean) / np.where(spread > 1e-9, spread, np.inf)
    return np.asarray(np.clip(np.nan_to_num(scores), -_FURTHEST, _FURTHEST))


def shuffled(values: Floats, seed: int) -> Floats:
    """Rows change places, but a row of which nothing is known stays: coverage is no gaze."""
    known = np.flatnonzero(~np.isnan(values).all(axis=1))
    mixed = values.copy()
    mixed[known] = values[np.random.default_rng([seed, 1]).permutation(known)]
    return mixed
