"""Means, ratios and paired differences over texts, with their intervals and tests.

`clusters` has a number for each item. Items with the same one, such as two questions on one text,
count as one unit. For crossed factors, such as texts and writers, it is (2, items).
The method is in `student.py`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.stats.corrections import ALPHA
from gazelens.stats.student import Bounds, Uncertainty, of_ratio

RATE: Bounds = (0.0, 1.0)  # of accuracy and the like
RATE_DIFFERENCE: Bounds = (-1.0, 1.0)


@dataclass(frozen=True)
class Estimate:
    """A mean with its interval. NaN where undefined."""

    mean: float
    low: float
    high: float
    texts: int  # the items that have a value
    units: int = 0  # the independent ones among them

    @classmethod
    def of(cls, uncertainty: Uncertainty, items: int, alpha: float) -> "Estimate":
        return cls(uncertainty.estimate, *uncertainty.limits(alpha), items, uncertainty.units)

    @property
    def defined(self) -> bool:
        return not math.isnan(self.mean)


class PairedTestColumns(TypedDict):
    """A `PairedTest` as part of a table's row."""

    difference: float
    low: float
    high: float
    p: float
    items: int
    texts: int


@dataclass(frozen=True)
class PairedTest:
    """A difference with its interval and two-sided p-value. NaN where undefined.

    The interval leaves out 0 exactly when p is below its alpha.
    """

    difference: float
    low: float
    high: float
    p: float
    items: int
    texts: int  # the independent units among the items

    @classmethod
    def of(cls, uncertainty: Uncertainty, items: int, alpha: float) -> "PairedTest":
        low, high = uncertainty.limits(alpha)
        return cls(uncertainty.estimate, low, high, uncertainty.p(), items, uncertainty.units)

    def columns(self) -> PairedTestColumns:
        return {
            "difference": self.difference,
            "low": self.low,
            "high": self.high,
            "p": self.p,
            "items": self.items,
            "texts": self.texts,
        }


def mean_estimates(
    values: Floats, clusters: Ints | None = None, alpha: float = ALPHA, bounds: Bounds | None = None
) -> list[Estimate]:
    """The mean of each row of (statistics, items), leaving out NaN.

    Give `bounds` where values can pile up at them, as right and wrong answers do. The interval then
    allows for an outcome that the sample happens to lack, and stays within them.
    """
    return [
        Estimate.of(*_mean(row, clusters, bounds or _evident_bounds(row, RATE)), alpha)
        for row in values
    ]


def ratio_estimates(
    totals: Floats,
    counts: Floats,
    clusters: Ints | None = None,
    alpha: float = ALPHA,
    bounds: Bounds | None = None,
) -> list[Estimate]:
    """For each row of (statistics, items): sum(totals) / sum(counts)."""
    rows = zip(totals, counts, strict=True)
    return [Estimate.of(*_ratio(*row, clusters, bounds), alpha) for row in rows]


def paired_difference_tests(
    differences: Floats,
    clusters: Ints | None = None,
    alpha: float = ALPHA,
    bounds: Bounds | None = None,
) -> list[PairedTest]:
    """Whether the mean of each row of (tests, items) is 0, leaving out NaN."""
    return [
        PairedTest.of(*_mean(row, clusters, bounds or _evident_bounds(row, RATE_DIFFERENCE)), alpha)
        for row in differences
    ]


def _evident_bounds(values: Floats, if_none_negative: Bounds) -> Bounds | None:
    """Values that are all 0, 1 or -1, and not all the same, are outcomes or their differences."""
    values = values[~np.isnan(values)]
    if not np.isin(values, (-1, 0, 1)).all() or len(np.unique(values)) < 2:
        return None
    return RATE_DIFFERENCE if values.min() < 0 else if_none_negative


def _mean(values: Floats, clusters: Ints | None, bounds: Bounds | None) -> tuple[Uncertainty, int]:
    known = ~np.isnan(values)
    return _ratio(np.where(known, values, 0).astype(float), known.astype(float), clusters, bounds)


def _ratio(
    totals: Floats, counts: Floats, clusters: Ints | None, bounds: Bounds | None
) -> tuple[Uncertainty, int]:
    """The ratio's uncertainty, and the number of items that count."""
    items = int(np.count_nonzero(counts))
    if clusters is None:
        return replace(of_ratio(totals, counts), bounds=bounds), items
    factors = [
        (np.bincount(factor, totals).astype(float), np.bincount(factor, counts).astype(float))
        for factor in np.atleast_2d(clusters)
    ]
    factors.sort(key=lambda sums: -np.count_nonzero(sums[1]))  # the most levels first
    uncertainty = replace(of_ratio(*factors[0]), bounds=bounds)
    if len(factors) > 1:
        # The factor with fewer levels widens the interval, unless it has one and so no variance.
        crossed = of_ratio(*factors[1], min_units=2)
        if crossed.standard_error > 0:
            uncertainty = uncertainty.crossed_with(crossed.standard_error, crossed.df)
    return uncertainty, items
