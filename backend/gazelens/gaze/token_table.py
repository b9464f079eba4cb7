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
_MIN_ARTICLES, _MIN_TEXTS = 20, 10
_MAX_Z = 5  # a rare word's one long fixation must not outweigh the rest


@dataclass(frozen=True, eq=False)
class Tokens:
    """A corpus's tokens, one after another, each with its word's mean gaze."""

    items: Sequence[Item]  # one for each text
    tokens: Sequence[Token]
    sentence: Ints  # of each token, numbered through the corpus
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
        no_word = np.full((1, len(features)), np.nan)  # the row that word -1 gets
        blocks = [np.empty((0, len(features)))]
        for (_, _, word_gaze), word in zip(texts, words, strict=True):
            blocks.append(np.vstack([word_gaze, no_word])[word])
        gaze = np.vstack(blocks)
        known = np.asarray(~np.isnan(gaze).all(axis=0))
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
        """The tokens of each sentence whose first token is among these."""
        bounds = [*np.flatnonzero(np.diff(self.sentence, prepend=-1)).tolist(), len(self)]
        return [slice(start, stop) for start, stop in pairwise(bounds) if among[start]]

    def lexical(self, counted: Mask | None = None) -> Floats:
        """(tokens, LEXICAL), with bigrams from the `counted` tokens, by default all."""
        if counted is None:
            counted = np.ones(len(self), dtype=bool)
        return lexical_features(self.forms, self.sentence, self.language, counted)

    def surroundings(self) -> Floats:
        """(tokens, 12): what gaze reflects of the bare text. NaN where there is no such word.

        That is the length and Zipf frequency of the written word and of two on each side, and the
        logarithm of its distance from each end of the text.
        """
        blocks = []
        for item, token_word in zip(self.items, self._words_by_text(), strict=True):
            lexical = [(len(form), zipf(form, self.language)) for form in item.text.words]
            padded = np.pad(
                np.array(lexical, dtype=float), ((2, 2), (0, 0)), constant_values=np.nan
            )
            word = np.maximum(token_word, 0)
            window = [padded[word + shift] for shift in range(5)]
            to_ends = np.log1p([word, len(lexical) - 1 - token_word]).T
            blocks.append(np.where(token_word[:, None] >= 0, np.hstack([*window, to_ends]), np.nan))
        return np.vstack(blocks)

    def _words_by_text(self) -> list[Ints]:
        return np.split(self.word, np.searchsorted(self.text, range(1, len(self.items))))

    def lexicon(self, among: Mask | None = None) -> WordTable:
        """Each word type's mean gaze over these tokens, by default all."""
        used = self.has_gaze if among is None else self.has_gaze & among
        forms = list(compress(self.forms, used))
        return WordTable("features", "gaze", self.features, forms, self.gaze[used]).by_type()

    @cached_property
    def units(self) -> tuple[str, Ints]:
        """The kind of unit that splits keep whole and intervals count, and each token's unit."""
        # A text that names no article is one of its own.
        names = [str(item.variables.get("article") or f"\0{item.text.key}") for item in self.items]
        articles = np.unique(names, return_inverse=True)[1]
        if _MIN_ARTICLES <= len(set(names)) < len(names):
            return "article", articles[self.text]
        if len(names) >= _MIN_TEXTS:
            return "text", self.text
        return "sentence", self.sentence

    def folds(self, seed: int) -> Ints:
        """Each token's cross-validation fold, from 0. A unit's tokens share one."""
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
    """Clipped z-scores of (rows, columns), by the mean and standard deviation of the rows `among`.

    NaN becomes 0, the mean, and so does a constant column.
    """
    known = np.ma.masked_invalid(values if among is None else values[among])
    mean, sd = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    scores = (values - mean) / np.where(sd > 1e-9, sd, np.inf)
    return np.asarray(np.clip(np.nan_to_num(scores), -_MAX_Z, _MAX_Z))


def shuffled(values: Floats, seed: int) -> Floats:
    """The rows in random order, as a control.

    Rows that are all NaN stay in place, so the control knows as well which tokens have gaze.
    """
    known = np.flatnonzero(~np.isnan(values).all(axis=1))
    permuted = values.copy()
    permuted[known] = values[np.random.default_rng([seed, 1]).permutation(known)]
    return permuted
