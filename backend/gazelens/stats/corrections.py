"""The significance level, and the correction for a family of tests."""

import numpy as np

from gazelens.arrays import Floats

ALPHA = 0.05


def holm(p: Floats) -> Floats:
    """Holm's (1979) adjusted p-values. An undefined test stays NaN and does not count."""
    n_tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:n_tests]  # NaN sorts last
    multiplied = p[order] * np.arange(n_tests, 0, -1)
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(multiplied), 1)
    return adjusted
