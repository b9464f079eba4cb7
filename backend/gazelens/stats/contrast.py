"""The difference between two levels of a factor, with readers or items as the unit."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gazelens.arrays import Floats, Ints, divide
from gazelens.stats.corrections import ALPHA
from gazelens.stats.minimum import MIN_UNITS


@dataclass(frozen=True)
class Contrast:
    """The second level minus the first, with its 95% interval and t test. NaN where undefined."""

    test: Literal["paired", "Welch"]
    n_first: int  # units with a value at the first level
    n_second: int
    left_out: int  # units
    mean_first: float
    mean_second: float
    difference: float
    low: float = math.nan
    high: float = math.nan
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan
    undefined_because: str = ""


def contrast(unit: Ints, level: Ints, values: Floats) -> Contrast:
    """A t test of the units' means, from each trial's unit, level (0 or 1) and value (or NaN).

    The design decides the test, not which values are missing: it is paired if at least half of
    the units have trials at both levels. Welch's (1947) test needs independent samples, so it
    leaves out any unit that is in both.
    """
    units, unit_index = np.unique(unit, return_inverse=True)
    cell, n_cells, known = 2 * unit_index + level, 2 * len(units), ~np.isnan(values)
    totals = np.bincount(cell[known], values[known], n_cells).astype(np.float64)
    means = divide(totals, np.bincount(cell[known], minlength=n_cells)).reshape(-1, 2)
    at_both_levels = (np.bincount(cell, minlength=n_cells).reshape(-1, 2) > 0).all(axis=1)
    if at_both_levels.any() and 2 * at_both_levels.sum() >= len(units):
        first, second = means[~np.isnan(means).any(axis=1)].T
        return _t_test("paired", first, second, left_out=len(units) - len(first))
    first, second = (column[~np.isnan(column)] for column in means[~at_both_levels].T)
    return _t_test("Welch", first, second, left_out=len(units) - len(first) - len(second))


def min_f(by_readers: Contrast, by_items: Contrast) -> tuple[float, float, float]:
    """Clark's (1973) min F', its denominator degrees of freedom and its p-value.

    F1 and F2 each ignore one random factor, so both are significant together too often.
    All three are NaN if either test is undefined.
    """
    from scipy.special import fdtrc  # slow to import

    if math.isnan(by_readers.t + by_items.t):
        return math.nan, math.nan, math.nan
    if by_readers.t * by_items.t <= 0:  # they disagree on the direction
        return 0.0, min(by_readers.df, by_items.df), 1.0
    f1, f2 = by_readers.t**2, by_items.t**2
    f = f1 * f2 / (f1 + f2)
    df = (f1 + f2) ** 2 / (f1**2 / by_items.df + f2**2 / by_readers.df)
    return f, df, float(fdtrc(1, df, f))


def _t_test(
    test: Literal["paired", "Welch"], first: Floats, second: Floats, left_out: int
) -> Contrast:
    from scipy.stats import ttest_ind, ttest_rel  # slow to import

    mean_first, mean_second = _mean(first), _mean(second)
    untested = Contrast(
        test, len(first), len(second), left_out, mean_first, mean_second, mean_second - mean_first
    )
    if min(len(first), len(second)) < MIN_UNITS:
        where = "both levels" if test == "paired" else "one of the levels"
        reason = f"fewer than {MIN_UNITS} have a value at {where}"
        return replace(untested, undefined_because=reason)
    # SciPy would take rounding error for variance, and give an enormous t.
    samples = [second - first] if test == "paired" else [first, second]
    standard_error = math.sqrt(sum(sample.var(ddof=1) / len(sample) for sample in samples))
    if standard_error <= 1e-12 * max(abs(mean_first), abs(mean_second)):
        return replace(untested, undefined_because="they do not vary")
    with warnings.catch_warnings():
        # One level may be constant, as when every reader skips a word. The other's variance holds.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        if test == "paired":
            result = ttest_rel(second, first)
        else:
            result = ttest_ind(second, first, equal_var=False)
    low, high = result.confidence_interval(1 - ALPHA)
    return replace(
        untested,
        low=float(low),
        high=float(high),
        t=float(result.statistic),
        df=int(result.df) if test == "paired" else float(result.df),
        p=float(result.pvalue),
    )


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else math.nan
