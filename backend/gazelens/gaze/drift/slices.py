"""Line assignment by growing slices of the scanpath, one line at a time."""

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.scanpath import LINE, Scanpath, group_means

SAME_LINE = 32.0
NEXT_LINE = 90.0
PARAGRAPH_GAP = 1.25 * LINE


def slice_lines(path: Scanpath) -> Ints:
    """Slice (Glandorf and Schroeder 2021), with the thresholds used for Carr et al.'s data.

    The longest run starts a slice. Runs level with the outermost slice join it, and those
    about a line beyond start the next. Heights are compared at the same x, so lines may bend.
    Our additions: slices grow across skipped and blank lines, and if there are fewer slices
    than lines they are placed where they fit best.
    """
    slices = _Slices(path)
    while slices.unassigned_runs().size:
        grew_up, grew_down = slices.grow(-1), slices.grow(1)
        if not (grew_up or grew_down):
            break
    slices.assign_remaining()
    numbers = slices.of_run[slices.runs].astype(int)
    even = np.all(np.diff(path.centres) < PARAGRAPH_GAP)
    return _on_even_lines(numbers, path) if even else _on_uneven_lines(numbers, path)


class _Slices:
    """Slices are numbered downward, with 0 for the first one found."""

    def __init__(self, path: Scanpath) -> None:
        self.path, self.runs = path, path.runs()
        first, lengths = np.unique(self.runs, return_index=True, return_counts=True)[1:]
        progress = (path.x[first + lengths - 1] - path.x[first]) * path.direction
        self.of_run = np.full(len(first), np.nan)
        self.of_run[progress.argmax()] = 0
        self.outermost = {-1: 0, 1: 0}
        self.expected: dict[int, tuple[Floats, Floats]] = {}  # stands in for a skipped line

    def unassigned_runs(self) -> Ints:
        return np.flatnonzero(np.isnan(self.of_run))

    def grow(self, side: int) -> bool:
        """Adds one slice above (-1) or below (1). Says whether any run was there or further."""
        edge, runs = self.outermost[side], self.unassigned_runs()
        x, y = self._points(edge)
        beyond = self._distances_below(edge)[runs] * side
        same = np.abs(beyond) < SAME_LINE
        following = (beyond >= SAME_LINE) & (beyond < NEXT_LINE)
        self.of_run[runs[same]] = edge
        self.of_run[runs[following]] = edge + side
        self.expected[edge + side] = x.mean(keepdims=True), y.mean(keepdims=True) + side * LINE
        self.outermost[side] += side
        return bool(np.any(beyond > -SAME_LINE))

    def assign_remaining(self) -> None:
        """Each run that is left joins the slice that it is closest to."""
        runs = self.unassigned_runs()
        numbers = np.arange(self.outermost[-1], self.outermost[1] + 1)
        distances = np.abs([self._distances_below(int(number))[runs] for number in numbers])
        self.of_run[runs] = numbers[distances.argmin(axis=0)]

    def _points(self, number: int) -> tuple[Floats, Floats]:
        members = self.of_run[self.runs] == number
        if not members.any():
            return self.expected[number]
        return self.path.x[members], self.path.y[members]

    def _distances_below(self, number: int) -> Floats:
        """How far each run is below a slice, each fixation against the one nearest in x."""
        x, y = self._points(number)
        nearest = np.abs(self.path.x[:, None] - x).argmin(axis=1)
        return group_means(self.path.y - y[nearest], self.runs)


def _on_even_lines(slices: Ints, path: Scanpath) -> Ints:
    """Slices keep their distances, so an empty one is a line that was skipped."""
    slices = _folded(slices, len(path.centres))
    shifts = range(len(path.centres) - slices.max())
    best = min(shifts, key=lambda by: float(np.abs(path.y - path.centres[slices + by]).sum()))
    return slices + best


def _on_uneven_lines(slices: Ints, path: Scanpath) -> Ints:
    """An empty slice may be the gap between paragraphs, so slices keep only their order."""
    from scipy.optimize import linear_sum_assignment

    slices = _folded(np.unique(slices, return_inverse=True)[1], len(path.centres))
    distances = group_means(path.y, slices)[:, None] - path.centres
    lines: Ints = np.sort(linear_sum_assignment(distances**2)[1])
    return lines[slices]


def _folded(slices: Ints, lines: int) -> Ints:
    """Folds the thinner outer slice inward until the slices fit, and numbers them from 0."""
    while np.ptp(slices) >= lines:
        top, bottom = slices.min(), slices.max()
        if np.sum(slices == top) < np.sum(slices == bottom):
            slices = np.maximum(slices, top + 1)
        else:
            slices = np.minimum(slices, bottom - 1)
    return slices - int(slices.min())
