"""Integrate gradients along a path from 0 to 1, with points only where they are needed.

A Transformer's target often makes nearly all of its change in a twentieth of the path, so a fixed
rule spends most points where nothing happens. Here a cubic spline through all points is
integrated, and an interval is halved while either of two errors on it is too large:

- the spline's integral differs from the trapezoid's, which shows a bend in any token's gradient;
- the integral misses the change of the target, which shows a peak that lies between two points.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from gazelens.arrays import Floats

FIRST_STEPS = 9
MOST_STEPS = 200

# Both were chosen on DistilBERT and sentences of SST's development set that are not in ZuCo.
_INTERVAL_TOLERANCE = 0.02  # of the norm of the whole integral
_COMPLETENESS_TOLERANCE = 0.02  # of the target's change; pages flag a text from 0.05
_ROUNDING = 1e-5  # of a target in single precision


@dataclass(frozen=True, eq=False)
class Point:
    target: float
    slopes: Floats  # each token's share of the target's derivative along the path
    vectors: Floats  # what is integrated: (tokens, any)


@dataclass(frozen=True, eq=False)
class Integral:
    vectors: Floats
    total: float  # the integral of all slopes, which should equal `change`
    change: float
    steps: int


class Quadrature:
    """Put a point into `points` for each place that is `wanted`, until none is."""

    def __init__(self, first_steps: int = FIRST_STEPS) -> None:
        self.first_steps = first_steps
        self.points: dict[float, Point] = {}

    def wanted(self) -> list[float]:
        if not self.points:
            return [step / (self.first_steps - 1) for step in range(self.first_steps)]
        places, targets, slopes, vectors = self._columns()
        if not np.isfinite(targets).all() or not np.isfinite(vectors).all():
            return []
        spline = _spline_weights(places)
        ends = np.eye(len(places))
        trapezoid = (ends[:-1] + ends[1:]) * np.diff(places)[:, None] / 2
        bends = np.linalg.norm((spline - trapezoid).astype(vectors.dtype) @ vectors, axis=1)
        size = np.linalg.norm(spline.sum(axis=0).astype(vectors.dtype) @ vectors)
        misses = spline @ slopes.sum(axis=1) - np.diff(targets)
        allowed = _INTERVAL_TOLERANCE * np.linalg.norm(spline.sum(axis=0) @ slopes)
        noise = _ROUNDING * max(1, np.abs(targets).max())
        excess = np.maximum(
            bends / (_INTERVAL_TOLERANCE * size + 1e-30), np.abs(misses) / (allowed + noise)
        )
        # The worst first: halving them changes the spline on their neighbours too.
        limit = max(1, 0.3 * excess.max())
        if excess.max() <= 1:
            # Without a floor, a target that ends where it began would take every step.
            change = abs(targets[-1] - targets[0])
            if abs(misses.sum()) <= max(_COMPLETENESS_TOLERANCE * change, allowed / 10) + noise:
                return []
            excess = np.abs(misses)
            limit = 0.7 * excess.max()
        worst = np.argsort(-excess, kind="stable")[: MOST_STEPS - len(places)]
        worst = worst[(excess[worst] > limit) & (np.diff(places)[worst] > 2**-20)]
        return [float(places[n] + places[n + 1]) / 2 for n in worst]

    def integral(self) -> Integral:
        places, targets, slopes, vectors = self._columns()
        weights = _spline_weights(places).sum(axis=0)
        return Integral(
            (weights.astype(vectors.dtype) @ vectors).reshape(self.points[0].vectors.shape),
            float(weights @ slopes.sum(axis=1)),
            float(targets[-1] - targets[0]),
            len(places),
        )

    def _columns(self) -> tuple[Floats, Floats, Floats, Floats]:
        places = sorted(self.points)
        points = [self.points[place] for place in places]
        return (
            np.array(places),
            np.array([point.target for point in points]),
            np.array([point.slopes for point in points], dtype=np.float64),
            np.array([point.vectors.ravel() for point in points]),
        )


def _spline_weights(places: Floats) -> Floats:
    """(intervals, points): each point's weight in the integral over each interval."""
    spline = CubicSpline(places, np.eye(len(places)), bc_type="natural")
    weights: Floats = np.diff(spline.antiderivative()(places), axis=0)
    return weights
