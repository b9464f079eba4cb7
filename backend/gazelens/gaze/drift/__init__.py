"""Vertical drift correction: which line of text each fixation belongs to.

The methods follow Carr, Pescuma, Furlan, Ktori and Crepaldi (2022), "Algorithms for the
automated correction of vertical drift in eye-tracking data", Behavior Research Methods 54,
whose reference code (https://github.com/jwcarr/drift) is CC BY 4.0. All are deterministic.
"""

from collections.abc import Callable
from typing import Final

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.gaze.drift.cluster import cluster
from gazelens.gaze.drift.mishra import mishra
from gazelens.gaze.drift.nearest import attach, chain
from gazelens.gaze.drift.page import Page
from gazelens.gaze.drift.regress import regress
from gazelens.gaze.drift.scanpath import Scanpath, near_text, scaled
from gazelens.gaze.drift.slices import slice_lines
from gazelens.gaze.drift.vote import vote
from gazelens.gaze.drift.warp import warp

NO_LINE = -1
DEFAULT: Final = "slice"  # the best mean accuracy and the best worst trial

_TITLES_AND_METHODS: dict[str, tuple[str, Callable[[Scanpath], Ints]]] = {
    "mishra": ("Mishra: stay on the line, undo brief jumps", mishra),
    "attach": ("Attach: the nearest line", attach),
    "chain": ("Chain: the line nearest to a run of fixations", chain),
    "cluster": ("Cluster: one group of heights per line", cluster),
    "regress": ("Regress: lines with a fitted slope and offset", regress),
    "warp": ("Warp: match fixations to words in reading order", warp),
    "slice": ("Slice: grow lines outward from the longest run", slice_lines),
    "vote": ("Vote: the majority of five methods", vote),
}
METHODS = {name: title for name, (title, _) in _TITLES_AND_METHODS.items()}


def assign_lines(x: Floats, y: Floats, page: Page, method: str = DEFAULT) -> Ints:
    """The line of each fixation, from 0 at the top. Fixations are in the order of time.

    x and y are in pixels, and `method` is one of METHODS. A fixation without a position, or far
    from all text, gets NO_LINE and does not affect the others.
    """
    lines = np.full(len(x), NO_LINE)
    near = near_text(x, y, page)
    if near.any():
        # Too few fixations to have visited every line leave no pattern to go by.
        has_pattern = 1 < len(page.centres) <= near.sum()
        _, correct = _TITLES_AND_METHODS[method if has_pattern else "attach"]
        lines[near] = correct(scaled(x[near], y[near], page))
    return lines
