"""Attach character spans (tokens, interest areas, answers) to words, by overlap alone."""

from typing import Literal, NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, Spans

Pooling = Literal["sum", "mean", "max"]


class Overlaps(NamedTuple):
    """One entry for each pair of a span and a word that share characters."""

    span: Ints
    word: Ints
    characters: Ints


def overlaps(spans: Spans, words: Spans) -> Overlaps:
    """The pairs in the order of the spans, and within a span in that of the words.

    `words` must be in order and disjoint; `spans` may overlap, repeat or be empty.
    """
    first = np.searchsorted(words[:, 1], spans[:, 0], side="right")
    stop = np.searchsorted(words[:, 0], spans[:, 1], side="left")
    counts = np.where(spans[:, 1] > spans[:, 0], np.maximum(stop - first, 0), 0)
    span = np.repeat(np.arange(len(spans)), counts)
    word = np.arange(len(span)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    end = np.minimum(spans[span, 1], words[word, 1])
    return Overlaps(span, word, end - np.maximum(spans[span, 0], words[word, 0]))


def owners(spans: Spans, words: Spans) -> Ints:
    """The word that each span overlaps most (the earlier in a tie), or -1."""
    pairs = overlaps(spans, words)
    order = np.lexsort((pairs.word, -pairs.characters, pairs.span))
    span, best = np.unique(pairs.span[order], return_index=True)
    owner = np.full(len(spans), -1, dtype=np.int32)
    owner[span] = pairs.word[order][best]
    return owner


def covered(spans: Spans, words: Spans) -> Mask:
    """The words that any of the spans touches."""
    return np.bincount(overlaps(spans, words).word, minlength=len(words)) > 0


def pool(scores: Floats, spans: Spans, words: Spans, pieces: Pooling = "sum") -> Floats:
    """One score per word from the scores of its pieces; NaN for a word without a scored piece.

    `max` takes the piece of largest magnitude and keeps its sign. Under `sum`, a piece that
    reaches over several words is divided among them by characters, so the total is kept.
    """
    scored = ~np.isnan(scores)
    pairs = overlaps(spans[scored], words)
    values = scores[scored][pairs.span].astype(np.float64)
    counts = np.bincount(pairs.word, minlength=len(words))
    pooled: Floats
    if pieces == "max":
        order = np.lexsort((-np.abs(values), pairs.word))
        word, largest = np.unique(pairs.word[order], return_index=True)
        pooled = np.zeros(len(words))
        pooled[word] = values[order][largest]
    elif pieces == "mean":
        pooled = np.bincount(pairs.word, values, len(words)) / np.maximum(counts, 1)
    else:
        share = pairs.characters / np.bincount(pairs.span, pairs.characters)[pairs.span]
        pooled = np.bincount(pairs.word, values * share, len(words)).astype(np.float64)
    return np.where(counts > 0, pooled, np.nan)
