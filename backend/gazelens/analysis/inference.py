"""Bootstrap intervals and permutation tests. All are seeded: a page never changes on reload."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class PairedTest:
    """A mean difference with its 95% interval and two-sided p-value. NaN where undefined."""

    difference: float
    low: float
    high: float
    p: float
    items: int
    texts: int  # the independent units among the items

    def columns(self) -> dict[str, float]:
        return dict(vars(self))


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


def cautious_means(values: Floats, clusters: Ints) -> list[Estimate]:
    """With no interval from under five clusters, where it would be little more than their range.

    Studies of writing often have many people on one or two texts.
    """
    return [
        each
        if len(set(clusters[~np.isnan(row)])) >= 5
        else replace(each, low=math.nan, high=math.nan)
        for row, each in zip(values, bootstrap_means(values, clusters), strict=True)
    ]


def paired_difference_test(
    first: Floats, second: Floats, clusters: Ints | None = None
) -> PairedTest:
    """First minus second, on the items that have both, by a paired permutation test.

    Items with the same cluster number are swapped together. Exact for up to 13 clusters.
    """
    return paired_difference_tests((first - second)[None], clusters)[0]


def paired_difference_tests(differences: Floats, clusters: Ints | None = None) -> list[PairedTest]:
    """For each row of (tests, items). They share their draws, so a hundred cost about as much as
    one, where SciPy would draw again for each."""
    if not differences.size:
        return [PairedTest(math.nan, math.nan, math.nan, math.nan, 0, 0)] * len(differences)
    units = np.arange(differences.shape[1]) if clusters is None else clusters
    sums = np.array([np.bincount(units, row) for row in np.nan_to_num(differences)], dtype=float)
    present = np.array([np.bincount(units, row) > 0 for row in ~np.isnan(differences)])
    random = np.random.default_rng(0)
    block = max(1, _CELLS // sums.shape[1])
    extreme = np.zeros(len(sums), dtype=int)
    for start in range(0, PERMUTATIONS, block):
        shape = (min(block, PERMUTATIONS - start), sums.shape[1])
        extreme += _as_extreme(sums, random.integers(2, size=shape, dtype=np.int8))
    tests = []
    for row, mean in enumerate(bootstrap_means(differences, clusters)):
        texts, p = int(present[row].sum()), (int(extreme[row]) + 1) / (PERMUTATIONS + 1)
        if texts < 2:
            p = math.nan
        elif 2**texts <= PERMUTATIONS:
            every = np.arange(2**texts)[:, None] >> np.arange(texts) & 1
            p = int(_as_extreme(sums[row, present[row]][None], every)[0]) / len(every)
        tests.append(PairedTest(mean.mean, mean.low, mean.high, p, mean.texts, texts))
    return tests


def _as_extreme(sums: Floats, swaps: Ints) -> Ints:
    """For each row, how many swaps give a total at least as far from 0 as its own."""
    # The same total, added in another order, may differ in its last digits.
    observed = np.abs(sums.sum(axis=1)) - 1e-12 * np.abs(sums).sum(axis=1)
    found: Ints = (np.abs(sums @ (1.0 - 2.0 * swaps).T) >= observed[:, None]).sum(axis=1)
    return found


def holm(p: Floats) -> Floats:
    """Holm's (1979) adjusted p-values. An undefined test stays NaN and does not count."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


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
