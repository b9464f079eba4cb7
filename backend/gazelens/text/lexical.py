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
    types, word = np.unique([word_type(form) for form in forms], return_inverse=True)
    other_occurrences = np.bincount(word[counted], minlength=len(types))[word] - counted
    corpus_share = other_occurrences / max(1, counted.sum())
    listed = np.array([zipf(form, language) for form in types.tolist()])[word]
    # For a language that has no word list, the corpus itself must do.
    frequency = np.where(np.isnan(listed), np.log10(corpus_share + 0.5 / len(forms)) + 9, listed)
    unigram = (10 ** (frequency - 9) + corpus_share) / 2
    is_first, is_last = np.diff(sentence, prepend=-1) != 0, np.diff(sentence, append=-1) != 0
    boundary = len(types)  # stands in for the neighbour at a sentence's ends
    previous = np.where(is_first, boundary, np.roll(word, 1))
    following = np.where(is_last, boundary, np.roll(word, -1))
    return np.column_stack(
        [
            [len(form) for form in forms],
            frequency,
            np.where(is_first, np.nan, np.roll(frequency, 1)),
            _witten_bell(word, previous, unigram, counted),
            _witten_bell(word, following, unigram, counted),
        ]
    )


def _witten_bell(word: Ints, context: Ints, unigram: Floats, counted: Mask) -> Floats:
    """log10 P(word | context) of each token, smoothed as by Witten and Bell (1991).

    Subtracting `counted` leaves each token out of its own counts.
    """
    n_types = int(max(word.max(), context.max())) + 1
    bigrams, bigram = np.unique(context.astype(np.int64) * n_types + word, return_inverse=True)
    counts = np.bincount(bigram[counted], minlength=len(bigrams))
    bigram_count = counts[bigram] - counted
    context_count = np.bincount(context[counted], minlength=n_types)[context] - counted
    continuations = np.bincount(bigrams // n_types, counts > 0, n_types)[context]
    continuations = np.maximum(continuations - (counted & (bigram_count == 0)), 1)
    probability = (bigram_count + continuations * unigram) / (context_count + continuations)
    log_probability: Floats = np.log10(probability)
    return log_probability
