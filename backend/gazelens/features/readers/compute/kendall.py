"""Kendall's tau-b between many maps of one text, each pair on the words that both have.

It is NaN where one of the two is the same on all those words. In a short text, all maps compare
every pair of words at once. In a long one, SciPy sorts each pair of maps.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from gazelens.arrays import Floats, divide

_CELLS = 1_000_000  # pairs of words are compared in blocks of about this many numbers
_CELLS_PER_SORT = 60_000  # as many take as long as one call of SciPy


def _orders(maps: Floats) -> Iterator[tuple[Floats, Floats]]:
    """For each map and pair of words: which is larger (0 if tied or unknown), and if both known."""
    count, words = maps.shape
    step = max(1, _CELLS // max(1, count * words))
    for start in range(0, words, step):
        first, second = np.nonzero(np.arange(words)[start : start + step, None] < np.arange(words))
        a, b = maps[:, first + start], maps[:, second]
        # Single precision counts exactly up to 2**24, far more than a block holds.
        yield (a > b).astype(np.float32) - (a < b), (~np.isnan(a + b)).astype(np.float32)


def _by_sorting(first: Floats, second: Floats) -> float:
    from scipy.stats import kendalltau  # slow to import

    both = ~np.isnan(first + second)
    return float(kendalltau(first[both], second[both]).statistic) if both.sum() > 1 else math.nan


def kendall_matrix(maps: Floats) -> Floats:
    """Between all rows of (maps, words)."""
    count, words = maps.shape
    if words**2 > _CELLS_PER_SORT * count:
        taus = np.empty((count, count))
        for a, b in combinations_with_replacement(range(count), 2):
            taus[a, b] = taus[b, a] = _by_sorting(maps[a], maps[b])
        return taus
    concordance, untied = np.zeros((2, count, count))
    for order, known in _orders(maps):
        concordance += order @ order.T
        untied += np.abs(order) @ known.T
    return divide(concordance, np.sqrt(untied * untied.T))


def kendall_by_row(first: Floats, second: Floats) -> Floats:
    """Between each row of (maps, words) and the same row of the other."""
    count, words = first.shape
    if words**2 > _CELLS_PER_SORT:
        return np.array([_by_sorting(a, b) for a, b in zip(first, second, strict=True)])
    unknown = np.isnan(first + second)
    both = np.where(unknown, np.nan, [first, second]).reshape(2 * count, words)
    concordance, untied = np.zeros(count), np.zeros(2 * count)
    for order, _ in _orders(both):
        concordance += (order[:count] * order[count:]).sum(axis=1)
        untied += np.abs(order).sum(axis=1)
    return divide(concordance, np.sqrt(untied[:count] * untied[count:]))
