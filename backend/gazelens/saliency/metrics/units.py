"""Maps over units of several words, and averages of correlations (Ikhwantri 2024, 4.6)."""

import math

import numpy as np

from gazelens.arrays import Floats, Ints, divide
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Pair, PerText
from gazelens.stats.intervals import Estimate, mean_estimates

# The z of a perfect correlation, which a text of three sentences often has, would be infinite.
MAX_CORRELATION = 0.999


def unit_means(values: Floats, units: Ints) -> Floats:
    """(..., words) to (..., units): each unit's mean over those of its words that have a value.
    `units` numbers each word's unit, in rising order."""
    if not len(units):
        return values
    known, starts = ~np.isnan(values), np.flatnonzero(np.diff(units, prepend=-1))
    totals = np.add.reduceat(np.where(known, values, 0.0), starts, axis=-1)
    means = divide(totals, np.add.reduceat(known, starts, axis=-1, dtype=int))
    # Equal means of different lengths must stay ties, whatever the rounding of their sums.
    fractions, exponents = np.frexp(means)
    rounded: Floats = np.ldexp(np.round(fractions, 12), exponents)
    return rounded


def row_correlations(first: Floats, second: Floats) -> PerText:
    """Spearman's correlation for each row of two matrices of one shape."""
    rows = Rows(np.full(len(first), first.shape[1]))
    return Pair(rows, first.ravel(), second.ravel()).spearman()


def to_z(correlations: Floats) -> Floats:
    """Fisher's z, after clipping the correlations just short of ±1."""
    z: Floats = np.arctanh(np.clip(correlations, -MAX_CORRELATION, MAX_CORRELATION))
    return z


def fisher_means(correlations: Floats, groups: Ints, size: int) -> Floats:
    """The mean of each of `size` groups by Fisher's z, leaving out NaN."""
    known = ~np.isnan(correlations)
    totals = np.bincount(groups[known], to_z(correlations[known]), size).astype(float)
    means: Floats = np.tanh(divide(totals, np.bincount(groups[known], minlength=size)))
    return means


def fisher_mean(correlations: Floats) -> float:
    """The mean of correlations by Fisher's z, leaving out NaN. NaN if there are none."""
    return float(fisher_means(correlations, np.zeros(len(correlations), dtype=int), 1)[0])


def fisher_estimates(correlations: Floats, clusters: Ints) -> list[Estimate]:
    """The mean correlation of each row of (statistics, texts). Means and intervals are found in
    Fisher's z, and turned back."""
    return [
        Estimate(math.tanh(z.mean), math.tanh(z.low), math.tanh(z.high), z.texts)
        for z in mean_estimates(to_z(correlations), clusters)
    ]
