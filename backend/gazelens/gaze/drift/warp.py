"""Line assignment by dynamic time warping of the fixations onto the words."""

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.scanpath import Scanpath


def warp(path: Scanpath) -> Ints:
    """Each fixation takes the line of most of the words matched to it (Carr et al. 2022).

    Assumes one reading from the first word to the last: a return to an earlier line is lost.
    """
    costs = _costs(path)
    matches = np.zeros((len(path.x), len(path.centres)), dtype=int)
    fixation, word = len(path.x), len(path.word_x)
    while fixation and word:
        matches[fixation - 1, path.word_line[word - 1]] += 1
        steps = ((fixation - 1, word - 1), (fixation - 1, word), (fixation, word - 1))
        fixation, word = min(steps, key=lambda step: float(costs[step]))
    lines: Ints = matches.argmax(axis=1)
    return lines


def _costs(path: Scanpath) -> Floats:
    """At [i, j], the least summed distance of a match of the first i fixations and j words."""
    word_y = path.centres[path.word_line]
    costs = np.full((len(path.x) + 1, len(word_y) + 1), np.inf)
    costs[0, 0] = 0
    for row, (x, y) in enumerate(zip(path.x, path.y, strict=True)):
        distance = np.hypot(path.word_x - x, word_y - y)
        entered = np.minimum(costs[row, :-1], costs[row, 1:]) + distance
        # Steps along a row add up distances, so one running minimum does the whole row.
        cumulative = np.cumsum(distance)
        costs[row + 1, 1:] = cumulative + np.minimum.accumulate(entered - cumulative)
    return costs
