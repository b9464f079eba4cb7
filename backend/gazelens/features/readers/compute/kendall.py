"""Kendall's (1945) tau-b between many maps of one text, each pair on the words that both have.

It is NaN where one of the two is the same on all those words. In a short text, all maps compare
every pair of words at once. In a long one, SciPy sorts each pair of maps.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from gazelens.arrays import Floats, divide

_BLOCK_SIZE = 1_000_000  # pairs of words are compared in blocks of about this many numbers
_WORD_PAIRS_PER_SORT = 60_000  # comparing this many takes as long as one call of SciPy


def kendall_matrix(maps: Floats) -> Floats:
    """(maps, maps): tau-b between every two rows of (maps, words)."""
    n_maps, n_words = maps.shape
    if n_words**2 > _WORD_PAIRS_PER_SORT * n_maps:
        taus = np.empty((n_maps, n_maps))
        for i, j in combinations_with_replacement(range(n_maps), 2):
            taus[i, j] = taus[j, i] = _tau_by_sorting(maps[i], maps[j])
        return taus
    # Concordant minus discordant pairs of words; and the pairs that the row's map does not tie,
    # among those that the column's map has too.
    concordance, untied = np.zeros((2, n_maps, n_maps))
    for signs, known in _word_pair_signs(maps):
        concordance += signs @ signs.T
        untied += np.abs(signs) @ known.T
    return divide(concordance, np.sqrt(untied * untied.T))


def kendall_by_row(first: Floats, second: Floats) -> Floats:
    """(maps,): tau-b between each row of `first` and that of `second`, both (maps, words)."""
    n_maps, n_words = first.shape
    if n_words**2 > _WORD_PAIRS_PER_SORT:
        return np.array([_tau_by_sorting(*rows) for rows in zip(first, second, strict=True)])
    unknown = np.isnan(first + second)
    stacked = np.where(unknown, np.nan, [first, second]).reshape(2 * n_maps, n_words)
    concordance, untied = np.zeros(n_maps), np.zeros(2 * n_maps)
    for signs, _ in _word_pair_signs(stacked):
        concordance += (signs[:n_maps] * signs[n_maps:]).sum(axis=1)
        untied += np.abs(signs).sum(axis=1)
    return divide(concordance, np.sqrt(untied[:n_maps] * untied[n_maps:]))


def _word_pair_signs(maps: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Block by block, two arrays of (maps, pairs of words): the sign of the earlier word's value
    minus the later one's, which is 0 if either is NaN; and 1 where neither is NaN."""
    n_maps, n_words = maps.shape
    words, step = np.arange(n_words), max(1, _BLOCK_SIZE // max(1, n_maps * n_words))
    for start in range(0, n_words, step):
        earlier_words, later_words = np.nonzero(words[start : start + step, None] < words)
        earlier, later = maps[:, earlier_words + start], maps[:, later_words]
        # Single precision counts exactly up to 2**24, far more than a block holds.
        signs = (earlier > later).astype(np.float32) - (earlier < later)
        yield signs, (~np.isnan(earlier + later)).astype(np.float32)


def _tau_by_sorting(first: Floats, second: Floats) -> float:
    from scipy.stats import kendalltau  # slow to import

    both = ~np.isnan(first + second)
    return float(kendalltau(first[both], second[both]).statistic) if both.sum() > 1 else math.nan
