"""Reading measures of a region: several words that count as one."""

import math

import numpy as np

from gazelens.arrays import Spans
from gazelens.gaze.measures import FIXATED, imported_measures, measure_words, with_skipped
from gazelens.gaze.trials import Layout, Trial

Region = tuple[int, int]  # its first and last word, from 0


def following(region: Region, words: int, length: int) -> Region | None:
    """The next words after a region, as far as a text of this length has them."""
    first = region[1] + 1
    return (first, min(first + words, length) - 1) if first < length else None


def measure_region(trial: Trial, words: Spans, region: Region) -> dict[str, float]:
    """The measures that the trial can tell: none if nothing is known of one of the words.

    Moving between its words does not leave a region, so word measures do not add up to it. An
    imported measure is the mean of its words.
    """
    first, last = region
    imported = {
        name: float(values[first : last + 1].mean())
        for name, values in imported_measures(trial.measures).items()
    }
    if not trial.has_words or np.isnan(trial.measures[FIXATED][first : last + 1]).any():
        return {FIXATED: math.nan, **imported} if imported else {}
    fixations = trial.cleaned
    if fixations is None:
        return _from_words(trial, first, last) | imported
    units = np.vstack([words[:first], [[words[first, 0], words[last, 1]]], words[last + 1 :]])
    measures = measure_words(fixations, Layout(units), units)
    return {name: float(values[first]) for name, values in measures.items()} | imported


def _from_words(trial: Trial, first: int, last: int) -> dict[str, float]:
    own = {name: values[first : last + 1] for name, values in trial.measures.items()}
    if first == last:
        return {name: float(values[0]) for name, values in own.items()}
    found = {FIXATED: float(own[FIXATED].max())}
    for name in own.keys() & {"fixation_count", "total_time"}:
        found[name] = float(with_skipped(name, own[name], own[FIXATED], "zero").sum())
    if "total_time" in found and not found[FIXATED]:
        found["total_time"] = math.nan
    return found
