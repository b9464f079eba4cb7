"""Bootstrap intervals and permutation tests. All are seeded: a page never changes on reload."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gazelens.analysis.ragged import divide
from gazelens.arrays import Floats, Ints

RESAMPLES = 2000
PERMUTATIONS = 9999
_CELLS = 400_000  # resamples are drawn in blocks of about this many numbers


@dataclass(frozen=True)
class Estimate:
    """A mean over texts with its 95% percentile interval. NaN where undefined."""

    mean: float
    low: float
    high: float
    texts: int

    @property
    def defined(self) -> bool:
        return not math.isnan(self.mean)


def bootstrap_ratios(
    totals: Floats, counts: Floats, clusters: Ints | None = None
) -> list[Estimate]:
    """For each row of (statistics, items): sum(totals) / sum(counts), resampling the items.

    Items with the same cluster number, such as two questions on one text, are drawn together.
    """
    items = np.count_nonzero(counts, axis=1).tolist()
    if clusters is not None and len(set(clusters.tolist())) < len(clusters):
        totals, counts = (
            np.array([np.bincount(clusters, row) for row in table], dtype=float)
            for table in (totals, counts)
        )
    texts = totals.shape[1]
    random = np.random.default_rng(0)
    block = max(1, _CELLS // max(1, texts))
    draws = []
    for start in range(0, RESAMPLES if texts else 0, block):
        size = min(block, RESAMPLES - start)
        picks = random.integers(texts, size=(size, texts)) + np.arange(size)[:, None] * texts
        drawn = np.bincount(picks.ravel(), minlength=size * texts)
        weights = drawn.reshape(size, texts).T.astype(float)
        draws.append(divide(totals @ weights, counts @ weights))
    means = divide(totals.sum(axis=1), counts.sum(axis=1))
    estimates = []
    for index, mean in enumerate(means.tolist()):
        low = high = math.nan
        if np.count_nonzero(counts[index]) > 1:
            resampled = np.concatenate([draw[index] for draw in draws])
            low, high = np.nanpercentile(resampled, [2.5, 97.5]).tolist()
        estimates.append(Estimate(mean, low, high, items[index]))
    return estimates


def bootstrap_means(values: Floats, clusters: Ints | None = None) -> list[Estimate]:
    """The mean of each row of (statistics, texts), leaving out NaN."""
    return bootstrap_ratios(np.nan_to_num(values), (~np.isnan(values)).astype(float), clusters)


def mean_difference_test(first: Floats, second: Floats) -> float:
    """The two-sided p-value of an unpaired permutation test; exact for small groups."""
    if min(len(first), len(second)) < 2:
        return math.nan
    return _permutation_p(
        (first, second), lambda a, b, axis: a.mean(axis=axis) - b.mean(axis=axis), "independent"
    )


def rank_correlation_test(x: Floats, y: Floats) -> tuple[float, float]:
    """Spearman's correlation and its two-sided permutation p-value."""
    from scipy.stats import rankdata, zscore  # slow to import

    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan, math.nan
    a, b = zscore(rankdata(x)), zscore(rankdata(y))
    p = _permutation_p((a,), lambda a, axis: (a * b).mean(axis=axis), "pairings")
    return float((a * b).mean()), p


def _permutation_p(
    samples: tuple[Floats, ...], statistic: Callable[..., Floats], kind: str
) -> float:
    from scipy.stats import permutation_test

    result = permutation_test(
        samples,
        statistic,
        permutation_type=kind,
        vectorized=True,
        n_resamples=PERMUTATIONS,
        batch=max(1, _CELLS // sum(map(len, samples))),
        rng=0,
    )
    return float(result.pvalue)
