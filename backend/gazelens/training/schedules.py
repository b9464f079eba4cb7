"""Learning-rate schedules. Each gives the share of the peak rate at a step, counted from 0."""

import math
from collections.abc import Callable

Schedule = Callable[[int, int], float]  # of the step, and the number of all steps

# The shares of all steps over which the rate rises.
_LINEAR_WARM_UP = 0.06
_COSINE_WARM_UP = 0.1


def linear_schedule(step: int, steps: int) -> float:
    """A linear warm-up, then a linear fall to a tenth."""
    done = (step + 1) / steps
    return min(done / _LINEAR_WARM_UP, 1 - 0.9 * done)


def cosine_schedule(step: int, steps: int) -> float:
    """A linear warm-up, then a fall to 0 along half a cosine, as in Kiegeland et al. (2024)."""
    done = (step + 0.5) / steps
    falling = (1 + math.cos(math.pi * max(0, done - _COSINE_WARM_UP) / (1 - _COSINE_WARM_UP))) / 2
    return min(done / _COSINE_WARM_UP, falling)
