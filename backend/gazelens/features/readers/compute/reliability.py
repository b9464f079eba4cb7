"""Split-half reliability: would other readers like these give the same mean for each word?"""

import math
from collections.abc import Iterable

import numpy as np

from gazelens.arrays import Floats, Ints, divide
from gazelens.saliency.metrics.reader_maps import ReaderMaps

_SPLITS = 100


def split_half(parts: Iterable[ReaderMaps], readers: Ints) -> float:
    """Pearson's r over all words between the means of two halves of the readers.

    It is the mean over seeded random splits, and NaN if r is undefined for all of them. `readers`
    are the numbers of those who have any value, in rising order.
    """
    rng = np.random.default_rng(0)
    splits = [rng.permutation(len(readers)) % 2 for _ in range(_SPLITS)]  # each reader's half
    correlations = [_RunningCorrelation() for _ in splits]
    for maps in parts:
        known, n_words = ~np.isnan(maps.values), len(maps.items.row)
        values = maps.values[known]
        word_of_value = maps.items.picking(maps.item)[1][known]
        reader_of_value = np.searchsorted(readers, maps.reader[maps.rows.row][known])
        for half_of_reader, correlation in zip(splits, correlations, strict=True):
            bins = word_of_value + (n_words * half_of_reader)[reader_of_value]
            total = np.bincount(bins, values, 2 * n_words).astype(np.float64)
            means = divide(total, np.bincount(bins, minlength=2 * n_words)).reshape(2, n_words)
            in_both_halves = ~np.isnan(means[0] + means[1])
            correlation.add(means.compress(in_both_halves, axis=1))
    defined = [correlation.r for correlation in correlations if not math.isnan(correlation.r)]
    return float(np.mean(defined)) if defined else math.nan


def spearman_brown(correlation: float) -> float:
    """The reliability of all readers from the correlation of their halves (Spearman 1910; Brown
    1910). NaN for a negative correlation, where it has no meaning."""
    return 2 * correlation / (1 + correlation) if correlation >= 0 else math.nan


class _RunningCorrelation:
    """Pearson's r of pairs that come in batches, by the update of centred sums of Chan, Golub and
    LeVeque (1979)."""

    def __init__(self) -> None:
        self._count = 0
        self._mean = np.zeros(2)
        self._centred_products = np.zeros((2, 2))  # summed over the pairs
        self._min, self._max = np.full(2, np.inf), np.full(2, -np.inf)

    def add(self, pairs: Floats) -> None:
        """`pairs` is (2, n)."""
        batch_count = pairs.shape[1]
        if batch_count == 0:
            return
        batch_mean, new_count = pairs.mean(axis=1), self._count + batch_count
        centred, shift = pairs - batch_mean[:, None], batch_mean - self._mean
        between_batches = np.outer(shift, shift) * self._count * batch_count / new_count
        self._centred_products += centred @ centred.T + between_batches
        self._count, self._mean = new_count, self._mean + shift * batch_count / new_count
        self._min = np.minimum(self._min, pairs.min(axis=1))
        self._max = np.maximum(self._max, pairs.max(axis=1))

    @property
    def r(self) -> float:
        """NaN with fewer than three pairs, or if one side is constant but for rounding errors."""
        if self._count < 3 or (self._max - self._min).min() <= 1e-9:
            return math.nan
        products = self._centred_products
        return float(np.clip(products[0, 1] / np.sqrt(products.diagonal().prod()), -1, 1))
