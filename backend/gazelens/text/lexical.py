"""What is known of a token without gaze: its length, frequency and transitional probabilities."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.text.baselines import zipf
from gazelens.text.word_tables import word_type

LEXICAL = {
    "length": "word length",
    "frequency": "word frequency",
    "previous_frequency": "previous word's frequency",
    "forward_probability": "forward transitional probability",
    "backward_probability": "backward transitional probability",
}


def lexical_features(forms: Sequence[str], sentence: Ints, language: str, counted: Mask) -> Floats:
    """(tokens, LEXICAL). Frequencies are Zipf values, and probabilities base-10 logarithms.

    Bigrams are counted among the `counted` tokens, each without itself, so that those and the
    others are on one scale.
    """
    types, own = np.unique([word_type(form) for form in forms], return_inverse=True)
    seen = (np.bincount(own[counted], minlength=len(types))[own] - counted) / max(1, counted.sum())
    listed = np.array([zipf(word, language) for word in types.tolist()])[own]
    # For a language that has no word list, the corpus itself must do.
    frequency = np.where(np.isnan(listed), np.log10(seen + 0.5 / len(forms)) + 9, listed)
    unigram = (10 ** (frequency - 9) + seen) / 2
    first, last = np.diff(sentence, prepend=-1) != 0, np.diff(sentence, append=-1) != 0
    before = np.where(first, len(types), np.roll(own, 1))
    after = np.where(last, len(types), np.roll(own, -1))
    return np.column_stack(
        [
            [len(form) for form in forms],
            frequency,
            np.where(first, np.nan, np.roll(frequency, 1)),
            _witten_bell(own, before, unigram, counted),
            _witten_bell(own, after, unigram, counted),
        ]
    )


def _witten_bell(word: Ints, given: Ints, unigram: Floats, counted: Mask) -> Floats:
    size = int(max(word.max(), given.max())) + 1
    pairs, pair = np.unique(given.astype(np.int64) * size + word, return_inverse=True)
    counts = np.bincount(pair[counted], minlength=len(pairs))
    together = counts[pair] - counted
    total = np.bincount(given[counted], minlength=size)[given] - counted
    kinds = np.bincount(pairs // size, counts > 0, size)[given] - (counted & (together == 0))
    kinds = np.maximum(kinds, 1)
    logs: Floats = np.log10((together + kinds * unigram) / (total + kinds))
    return logs
