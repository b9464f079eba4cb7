"""Tests of association between two variables of the same items.

A cluster's items count as one unit, which SciPy's `ttest_ind` and `spearmanr` do not allow for.
"""

import math
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import PairedTest
from gazelens.stats.minimum import MIN_UNITS
from gazelens.stats.student import from_influences, ratio_influences


def group_difference_test(values: Floats, in_first: Mask, clusters: Ints) -> PairedTest:
    """The mean of the items `in_first` minus that of the others. A cluster may have both kinds.

    `texts` is the number of clusters in the smaller group, which decides whether there is a test.
    """
    groups = (in_first, ~in_first)
    counts = np.array([np.bincount(clusters, members) for members in groups], dtype=float)
    totals = np.array(
        [np.bincount(clusters, np.where(members, values, 0)) for members in groups], dtype=float
    )
    means, influences = ratio_influences(totals, counts)
    difference = float(means[0] - means[1])
    first = from_influences(means[0], influences[0], counts[0])
    second = from_influences(means[1], influences[1], counts[1])
    units = min(first.units, second.units)
    if units < MIN_UNITS:
        return PairedTest(difference, math.nan, math.nan, math.nan, len(values), units)
    uncertainty = from_influences(difference, influences[0] - influences[1], counts.sum(axis=0))
    # Welch's degrees of freedom would overrate a small group whose variance is low by chance.
    uncertainty = replace(uncertainty, units=units, df=min(first.df, second.df))
    return PairedTest.of(uncertainty, len(values), ALPHA)


def rank_correlation_test(x: Floats, y: Floats, clusters: Ints) -> tuple[float, float]:
    """Spearman's correlation, and the two-sided p-value of the covariance of the ranks.

    Both are NaN for fewer than three items, or if either variable is constant.
    """
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan, math.nan
    products = _standardised_ranks(x) * _standardised_ranks(y)
    correlation = float(products.mean())
    sizes = np.bincount(clusters).astype(float)
    _, influences = ratio_influences(np.bincount(clusters, products).astype(float), sizes)
    return correlation, from_influences(correlation, influences, sizes).p()


def _standardised_ranks(values: Floats) -> Floats:
    from scipy.stats import rankdata  # slow to import

    ranks = rankdata(values)
    scores: Floats = (ranks - ranks.mean()) / ranks.std()
    return scores
