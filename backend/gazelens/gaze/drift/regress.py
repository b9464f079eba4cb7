"""Line assignment by fitting the lines of text to the cloud of fixations."""

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.scanpath import Scanpath

# Slope, offset and standard deviation, as in FixAlign.
LOWER_BOUNDS = np.array([-0.1, -50.0, 1.0])
UPPER_BOUNDS = np.array([0.1, 50.0, 20.0])


def regress(path: Scanpath) -> Ints:
    """All lines share the most likely slope and offset (Carr et al. 2022, after Cohen 2013).

    Ignores the order of fixations. A poor fit can move a whole trial by one line.
    """
    from scipy.optimize import minimize
    from scipy.special import ndtr

    def detrended(unbounded: Floats) -> tuple[Floats, float]:
        """The heights without slope and offset, and their standard deviation about a line."""
        slope, offset, deviation = LOWER_BOUNDS + (UPPER_BOUNDS - LOWER_BOUNDS) * ndtr(unbounded)
        return path.y - slope * path.x - offset, deviation

    def negative_log_likelihood(unbounded: Floats) -> float:
        y, deviation = detrended(unbounded)
        z = (y - path.centres[path.nearest_line(y)]) / deviation
        return float(np.sum(z**2 / 2 + np.log(deviation)))

    # There are many local minima, so the optimiser matters: this is the published evaluation's.
    best = minimize(negative_log_likelihood, np.zeros(3), method="powell")
    return path.nearest_line(detrended(best.x)[0])
