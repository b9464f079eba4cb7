"""Fixations and text at the scale for which the methods' parameters were published.

Carr et al. give them in pixels of a page with lines 64 apart and characters 16 wide. Every
page is stretched to that, so half a line is 32 and a long saccade 192 on any screen.
"""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.gaze.drift.page import Page

LINE = 64.0
CHARACTER = 16.0
LONG_SACCADE = 192.0
MAX_DISTANCE = 100.0  # Carr et al. correct no fixation that is further from the text
WORD_CHARACTERS = 6


@dataclass(frozen=True, eq=False)
class Scanpath:
    """What a method gets: at least one fixation, all near the text."""

    x: Floats
    y: Floats
    centres: Floats  # of the lines, from top to bottom
    word_x: Floats  # the middle of each word, in the order of reading
    word_line: Ints
    direction: int

    def nearest_line(self, y: Floats) -> Ints:
        """For each height, an index into `centres`."""
        lines: Ints = np.abs(y[:, None] - self.centres).argmin(axis=1)
        return lines

    def runs(self) -> Ints:
        """Each fixation's run, from 0. A long saccade or a step of over half a line ends one."""
        breaks = (np.abs(np.diff(self.x)) > LONG_SACCADE) | (np.abs(np.diff(self.y)) > LINE / 2)
        return np.concatenate([[0], np.cumsum(breaks)])


def group_means(values: Floats, groups: Ints) -> Floats:
    """The mean of each group. Groups are numbered from 0, and none is empty."""
    return np.bincount(groups, values) / np.bincount(groups)


def scaled(x: Floats, y: Floats, page: Page) -> Scanpath:
    """Fixations and their page, from the screen's pixels to the published scale."""
    x_scale, y_scale = CHARACTER / page.character, LINE / page.spacing
    word_x, word_line = _words(page)
    return Scanpath(
        x * x_scale,
        y * y_scale,
        page.centres * y_scale,
        word_x * x_scale,
        word_line,
        page.direction,
    )


def near_text(x: Floats, y: Floats, page: Page) -> Mask:
    """The fixations that have a position and may be meant for some line."""
    near = np.zeros(len(x), dtype=bool)
    for line in range(len(page.centres)):
        left, top, right, bottom = page.boxes[page.line == line].T
        dx = np.abs(x - x.clip(left.min(), right.max())) * CHARACTER / page.character
        dy = np.abs(y - y.clip(top.min(), bottom.max())) * LINE / page.spacing
        near |= np.hypot(dx, dy) <= MAX_DISTANCE
    return near


def _words(page: Page) -> tuple[Floats, Ints]:
    """Each word's x and line. Areas of single characters are grouped to a word's usual length."""
    middle = page.boxes[:, [0, 2]].mean(axis=1)
    if np.median(page.spans[:, 1] - page.spans[:, 0]) > 1:
        return middle, page.line
    changes = (np.diff(page.line) != 0) | (np.diff(page.spans[:, 0] // WORD_CHARACTERS) != 0)
    begins = np.concatenate([[True], changes])
    return group_means(middle, np.cumsum(begins) - 1), page.line[begins]
