"""The order in which word boxes are read, where nothing but their places says it."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from gazelens.arrays import Floats, Ints


def reading_order(boxes: Floats, labels: Sequence[str]) -> Ints:
    """(n,): the indices of one screen's boxes, line by line and in the direction of the script.

    `boxes` is (n, 4): left, top, right, bottom. Columns of text that are in order stay so.
    """
    directions = np.array([_direction(label) for label in labels])
    as_listed = np.arange(len(boxes))

    def lines_of(indices: Ints) -> list[Ints]:
        return [_order_line(line, boxes, directions) for line in _group_into_lines(indices, boxes)]

    def is_in_order(column: Ints) -> bool:
        return np.array_equal(np.concatenate(lines_of(column)), column)

    lines = lines_of(as_listed)
    if any(_has_overlap(boxes[line]) for line in lines):  # they are of several screens
        return as_listed
    if (boxes < 0).any() and np.array_equal(np.concatenate(lines[::-1]), as_listed):
        return as_listed  # y grows upwards
    is_vertical = all(len(label) == 1 for label in labels)  # as Japanese may be
    columns = np.split(as_listed, _column_starts(boxes, is_vertical))
    if len(columns) > 1 and all(map(is_in_order, columns)):
        return as_listed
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
    gap_to_right = np.minimum.accumulate(left[::-1])[::-1][1:] - np.maximum.accumulate(right)[:-1]
    gap_to_left = np.minimum.accumulate(left)[:-1] - np.maximum.accumulate(right[::-1])[::-1][1:]
    gutter = np.median(bottom - top) / 2
    is_beyond_gutter = (gap_to_right > gutter) | (gap_to_left >= (0 if is_vertical else gutter))
    return np.flatnonzero(rises & is_beyond_gutter) + 1


def _group_into_lines(column: Ints, boxes: Floats) -> list[Ints]:
    """From the top down. A box is on the line above while its middle is."""
    middles = (boxes[:, 1] + boxes[:, 3]) / 2
    lines: list[list[int]] = []
    line_bottom = -np.inf
    for box in column[np.argsort(middles[column], kind="stable")].tolist():
        if middles[box] > line_bottom:
            lines.append([])
            line_bottom = boxes[box, 3]
        lines[-1].append(box)
        if boxes[box, 1] < middles[lines[-1][0]]:
            line_bottom = max(line_bottom, boxes[box, 3])
    return [np.array(line) for line in lines]


def _order_line(line: Ints, boxes: Floats, directions: Ints) -> Ints:
    """A run of words in the other script, such as English within Hebrew, goes its own way."""
    main_direction = -1 if directions.sum() < 0 else 1
    by_position = line[np.lexsort((line, main_direction * boxes[line, 0]))].tolist()
    ordered: list[int] = []
    for is_opposite, run in groupby(by_position, lambda box: directions[box] == -main_direction):
        words = list(run)
        ordered += words[::-1] if is_opposite else words
    return np.array(ordered)


def _has_overlap(line: Floats) -> bool:
    """Whether two neighbouring boxes of a line share more than half of the wider one."""
    left, right = line[np.argsort(line[:, 0])][:, [0, 2]].T
    shared = np.minimum(right[:-1], right[1:]) - left[1:]
    return bool((shared > np.maximum(right[:-1] - left[:-1], right[1:] - left[1:]) / 2).any())
