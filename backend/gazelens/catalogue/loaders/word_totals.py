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
    """One trial's measures, (words,) each, or None if no word was fixated.

    `counts` and `times` (ms) are (areas,), and 0 for an area that was not fixated. A word's areas
    are added up, and a word without one is NaN. What is dropped is noted in `dataset`.
    """
    word_of_area, word_count = place_labels(tuple(labels), item.text), len(item.text)
    placed = word_of_area >= 0
    if not counts[placed].any():
        dataset.notes["trials dropped as lost recordings (no fixation on any word)"] += 1
        return None
    if strays := [labels[area] for area in np.flatnonzero(~placed).tolist()]:
        known = dataset.stray_labels.setdefault(item.key, [])
        known += [label for label in strays if label not in known]
    areas_per_word = np.bincount(word_of_area[placed], minlength=word_count)
    dataset.notes["word values dropped because their label fits no word"] += len(strays)
    dataset.notes["word values added up from several areas"] += int((areas_per_word > 1).sum())
    return from_zero_filled(
        {
            name: np.where(
                areas_per_word > 0,
                np.bincount(word_of_area[placed], values[placed], word_count),
                np.nan,
            )
            for name, values in (("fixation_count", counts), ("total_time", times))
        }
    )
