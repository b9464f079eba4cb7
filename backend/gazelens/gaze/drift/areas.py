"""From a position on a page to the one area under it."""

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.page import Page
from gazelens.gaze.trials import OFF_TEXT

# A gap is a space if it is this narrow and leaves no room in the text for a word without an area.
SPACE_WIDTHS = 3
SPACE_CHARACTERS = 2


def offsets_at(x: Floats, y: Floats, lines: Ints, page: Page) -> Ints:
    """The start of the area under each fixation, or OFF_TEXT.

    Where `lines` is 0 or more, it names the line and y is ignored. A box holds its left and top
    edges only. Where boxes overlap, the nearer line wins, and on a line the later area.
    """
    offsets = np.full(len(x), OFF_TEXT)
    nearest = np.full(len(x), np.inf)
    for line, centre in enumerate(page.centres):
        spans = page.spans[page.line == line]
        left, top, right, bottom = _with_spaces(page, line).T
        on_line = np.where(
            lines[:, None] < 0, (y[:, None] >= top) & (y[:, None] < bottom), lines[:, None] == line
        )
        inside = on_line & (x[:, None] >= left) & (x[:, None] < right)
        distance = np.where(lines < 0, np.abs(y - centre), 0)
        better = inside.any(axis=1) & (distance <= nearest)
        offsets[better] = np.where(inside[better], spans[:, 0], OFF_TEXT).max(axis=1)
        nearest[better] = distance[better]
    return offsets


def _with_spaces(page: Page, line: int) -> Floats:
    """A line's boxes, each widened over the space that comes before it in the text."""
    spans, boxes = page.spans[page.line == line], page.boxes[page.line == line]
    order = np.argsort(boxes[:, 0], kind="stable")
    west, east = order[:-1], order[1:]  # the boxes on either side of each gap
    start, end = np.maximum.accumulate(boxes[west, 2]), boxes[east, 0]
    between = np.maximum(spans[east, 0] - spans[west, 1], spans[west, 0] - spans[east, 1])
    space = (end > start) & (end - start <= SPACE_WIDTHS * page.character)
    space &= between <= SPACE_CHARACTERS
    rightward = spans[east, 0] > spans[west, 0]
    widened: Floats = boxes.copy()
    widened[east[space & rightward], 0] = start[space & rightward]
    widened[west[space & ~rightward], 2] = end[space & ~rightward]
    return widened
