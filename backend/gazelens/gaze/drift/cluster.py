"""Line assignment by k-means on the heights of the fixations."""

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.nearest import attach
from gazelens.gaze.drift.scanpath import Scanpath


def cluster(path: Scanpath) -> Ints:
    """As many clusters as lines, matched in order (Carr et al. 2022, after popEye).

    Assumes that every line was read. In one dimension the best clustering can be found
    exactly, so the random restarts of the original are not needed.
    """
    # Whole pixels bound the work by the page's height, however long the trial is.
    heights, index, counts = np.unique(path.y.round(), return_inverse=True, return_counts=True)
    if len(heights) < len(path.centres):
        return attach(path)
    starts = _best_starts(_sums_of_squares(heights - heights.mean(), counts), len(path.centres))
    return np.searchsorted(starts, index, side="right") - 1


def _sums_of_squares(heights: Floats, counts: Ints) -> Floats:
    """At [i, j], the sum of squares within a cluster of heights[i:j]; infinite if it is empty."""

    def range_sums(power: int) -> Floats:
        cumulative: Floats = np.concatenate([[0], np.cumsum(counts * heights**power)])
        return cumulative - cumulative[:, None]

    size, total, squares = range_sums(0), range_sums(1), range_sums(2)
    return np.where(size > 0, squares - total**2 / np.maximum(size, 1), np.inf)


def _best_starts(costs: Floats, clusters: int) -> list[int]:
    """Where each cluster starts, by dynamic programming over the number of clusters."""
    min_cost, choices = costs[0], []
    for _ in range(clusters - 1):
        options = min_cost[:, None] + costs
        choices.append(options.argmin(axis=0))
        min_cost = options.min(axis=0)
    edges = [len(costs) - 1]
    for choice in reversed(choices):
        edges.append(int(choice[edges[-1]]))
    return [0, *edges[:0:-1]]
