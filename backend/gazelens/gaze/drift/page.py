"""The lines of text on one screen, found from the boxes of its areas."""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Spans
from gazelens.gaze.trials import Layout


@dataclass(frozen=True, eq=False)
class Page:
    """The areas of one screen that have a box, in the order of the text. Sizes are in pixels."""

    spans: Spans
    boxes: Floats
    line: Ints  # of each area, an index into `centres`
    centres: Floats  # the middle of each line, from top to bottom
    spacing: float  # from one line to the next
    character: float  # the width of one
    direction: int  # 1 where the text runs from left to right, -1 from right to left


def page_of(layout: Layout | None, screen: int = 0) -> Page | None:
    """The lines of one screen of a layout; None if no area on it has a box."""
    if layout is None or layout.boxes is None or not len(layout.spans):
        return None
    boxes = layout.boxes.astype(float)
    # Sources of right-to-left text may give the sides in the order of reading.
    boxes = np.hstack(
        [np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])]
    )
    usable = np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    usable &= layout.spans[:, 1] > layout.spans[:, 0]
    usable &= (0 if layout.screen is None else layout.screen) == screen
    if not usable.any():
        return None
    order = np.argsort(layout.spans[usable, 0], kind="stable")
    spans, boxes = layout.spans[usable][order], boxes[usable][order]
    line, centres = _lines(boxes)
    advance = _advance(spans, boxes, line)
    if len(centres) > 1:
        spacing = float(np.median(np.diff(centres)))
    else:  # a single line has none; four characters is that of a double-spaced page
        spacing = max(4 * abs(advance), float(np.median(boxes[:, 3] - boxes[:, 1])))
    direction = -1 if advance < 0 else 1
    return Page(spans, boxes, line, centres, spacing, abs(advance), direction)


def _lines(boxes: Floats) -> tuple[Ints, Floats]:
    """Each box's line, and the lines' centres.

    A line is a box of full height, its seed, and every box whose middle is level with it.
    """
    top, bottom = boxes[:, 1], boxes[:, 3]
    middle, height = (top + bottom) / 2, bottom - top
    # Neither a tight box around a comma nor one around a whole paragraph should seed a line.
    full_height = np.quantile(height, 0.75, method="nearest")
    line = np.full(len(boxes), -1)
    centres: list[float] = []
    for seed in np.argsort(np.abs(height - full_height), kind="stable"):
        if line[seed] < 0:
            level = (line < 0) & (middle > top[seed]) & (middle < bottom[seed])
            level[seed] = True
            line[level] = len(centres)
            centres.append(float(np.median(middle[level])))
    distinct, rank = np.unique(centres, return_inverse=True)
    return rank[line], distinct


def _advance(spans: Spans, boxes: Floats, line: Ints) -> float:
    """Pixels to the right per character. Box widths would count padding and overlap."""
    pixels = np.diff(boxes[:, [0, 2]].mean(axis=1))
    characters = np.diff(spans.mean(axis=1))
    neighbours = (np.diff(line) == 0) & (characters > 0) & (pixels != 0)
    if not neighbours.any():
        return float(np.median((boxes[:, 2] - boxes[:, 0]) / (spans[:, 1] - spans[:, 0])))
    steps = pixels[neighbours] / characters[neighbours]
    return float(np.copysign(np.median(np.abs(steps)), np.sign(steps).sum()))
