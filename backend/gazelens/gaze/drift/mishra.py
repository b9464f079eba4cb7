"""Correction in the manner of Mishra, Carl and Bhattacharyya (2012)."""

import numpy as np

from gazelens.arrays import Ints
from gazelens.gaze.drift.scanpath import Scanpath

MAX_JUMP_LENGTH = 2  # fixations


def mishra(path: Scanpath) -> Ints:
    """Keeps the gaze on the line of the previous fixation, then undoes brief vertical jumps.

    This follows the one-sentence summary in Ikhwantri (2024, section 4.3.2), not the
    original paper. The thresholds are ours: the line is kept until a run ends, as in `chain`.
    A true glance at another line is undone too.
    """
    runs = path.runs()
    first = np.unique(runs, return_index=True)[1]
    return _without_jumps(path.nearest_line(path.y[first])[runs])


def _without_jumps(lines: Ints) -> Ints:
    """A brief visit to another line, between two longer stays on one line, joins that line."""
    starts = np.flatnonzero(np.diff(lines, prepend=-1))
    visited, lengths = lines[starts], np.diff(starts, append=len(lines))
    enclosed = (visited[:-2] == visited[2:]) & (lengths[:-2] + lengths[2:] > 2 * lengths[1:-1])
    jumps = np.flatnonzero(enclosed & (lengths[1:-1] <= MAX_JUMP_LENGTH)) + 1
    for jump in jumps:
        if visited[jump - 1] == visited[jump + 1]:  # not if the visit before was just undone
            visited[jump] = visited[jump - 1]
    return np.repeat(visited, lengths)
