"""Trials from published totals per labelled area, whose areas are not quite the text's words."""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.gaze.measures import from_zero_filled
from gazelens.importing.dataset import Dataset
from gazelens.text.locating import place_labels
from gazelens.text.words import Item


def word_totals(
    dataset: Dataset, item: Item, labels: Sequence[str], counts: Floats, times: Floats
) -> dict[str, Floats] | None:
    """A word's areas are added up, and a word without one has no value. None for a lost trial.

    `counts` and `times` are 0 for an area that was not fixated.
    """
    word, size = place_labels(tuple(labels), item.text), len(item.text)
    placed = word >= 0
    if not counts[placed].any():
        dataset.notes["trials dropped as lost recordings (no fixation on any word)"] += 1
        return None
    if strays := [labels[area] for area in np.flatnonzero(~placed).tolist()]:
        known = dataset.stray_labels.setdefault(item.key, [])
        known += [label for label in strays if label not in known]
    areas = np.bincount(word[placed], minlength=size)
    dataset.notes["word values dropped because their label fits no word"] += len(strays)
    dataset.notes["word values added up from several areas"] += int((areas > 1).sum())
    return from_zero_filled(
        {
            name: np.where(areas > 0, np.bincount(word[placed], values[placed], size), np.nan)
            for name, values in (("fixation_count", counts), ("total_time", times))
        }
    )
