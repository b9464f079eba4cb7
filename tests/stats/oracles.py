"""The formulas of docs/reference/statistics.md from SciPy's parts, for units of one item each."""

import numpy as np
from scipy import optimize, stats


def widened_t_interval(values, alpha=0.05):
    n = len(values)
    t, skew = stats.t.isf(alpha / 2, n - 1), stats.skew(values, bias=False) / 6 / np.sqrt(n)
    margins = [side * (t + max(side * skew, 0.5 / n) * (2 * t**2 + 1)) for side in (-1, 1)]
    return np.mean(values) + stats.sem(values) * np.array(margins)


def widened_t_p(values):
    """The level at which the interval reaches 0."""

    def nearer_limit(log_alpha):
        return widened_t_interval(values, np.exp(log_alpha))[int(np.mean(values) < 0)]

    return np.exp(optimize.brentq(nearer_limit, -100, 0))
