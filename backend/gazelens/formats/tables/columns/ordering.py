"""The order in which word boxes are read, where nothing but their places says it."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from gazelens.arrays import Floats, Ints


def reading_order(boxes: Floats, labels: Sequence[str]) -> Ints:
    """Of one screen: line by line, and along the script. Columns that are in order stay so."""
    directions = np.array([_direction(label) for label in labels])
    given = np.arange(len(boxes))

    def lines_of(part: Ints) -> list[Ints]:
        return [_along(line, boxes, directions) for line in _lines(part, boxes)]

    lines = lines_of(given)
    if any(_overlap(boxes[line]) for line in lines):  # they are of several screens
        return given
    if (boxes < 0).any() and np.array_equal(np.concatenate(lines[::-1]), given):  # y grows upwards
        return given
    is_vertical = all(len(label) == 1 for label in labels)  # as Japanese may be
    columns = np.split(given, _column_starts(boxes, is_vertical))
    if len(columns) > 1 and all((np.concatenate(lines_of(each)) == each).all() for each in columns):
        return given
    return np.concatenate(lines)


def _direction(label: str) -> int:
    """1 for left to right, -1 for right to left, and 0 for digits and marks."""
    for kind in map(unicodedata.bidirectional, label):
        if kind in ("L", "R", "AL"):
            return 1 if kind == "L" else -1
    return 0


def _column_starts(boxes: Floats, is_vertical: bool) -> Ints:
    """Where the boxes go up again, and all that follow lie beyond a gutter."""
    left, top, right, bottom = boxes.T
    rises = bottom[1:] <= (top[:-1] + bottom[:-1]) / 2
    onwards = np.minimum.accumulate(left[::-1])[::-1][1:] - np.maximum.accumulate(right)[:-1]
    back = np.minimum.accumulate(left)[:-1] - np.maximum.accumulate(right[::-1])[::-1][1:]
    gutter = np.median(bottom - top) / 2
    is_apart = (onwards > gutter) | (back >= (0 if is_vertical else gutter))
    return np.flatnonzero(rises & is_apart) + 1


def _lines(column: Ints, boxes: Floats) -> list[Ints]:
    """From the top down. A box is on the line above while its middle is."""
    middles = (boxes[:, 1] + boxes[:, 3]) / 2
    lines: list[list[int]] = []
    floor = -np.inf
    for box in column[np.argsort(middles[column], kind="stable")].tolist():
        if middles[box] > floor:
            lines.append([])
            floor = boxes[box, 3]
        lines[-1].append(box)
        floor = max(floor, boxes[box, 3]) if boxes[box, 1] < middles[lines[-1][0]] else floor
    return [np.array(line) for line in lines]


def _along(line: Ints, boxes: Floats, directions: Ints) -> Ints:
    """A run of words in the other script, such as English within Hebrew, goes its own way."""
    usual = -1 if directions.sum() < 0 else 1
    ordered = line[np.lexsort((line, usual * boxes[line, 0]))].tolist()
    runs = groupby(ordered, lambda box: directions[box] == -usual)
    return np.concatenate([list(run)[:: -1 if is_other else 1] for is_other, run in runs])


def _overlap(line: Floats) -> bool:
    left, right = line[np.argsort(line[:, 0])][:, [0, 2]].T
    shared = np.minimum(right[:-1], right[1:]) - left[1:]
    return bool((shared > np.maximum(right[:-1] - left[:-1], right[1:] - left[1:]) / 2).any())
