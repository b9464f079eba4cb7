"""One value for each trial: a measure of a region, or its mean per word of the text."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gazelens.features.experiments.compute import Region, following, measure_region
from gazelens.gaze.measures import FIXATED, Skipped, is_imported, measure_named, with_skipped
from gazelens.saliency.cache import Compressed
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.store.corpora.trials import load_trials
from gazelens.text.words import Item

Measured = Mapping[str, Mapping[str, float]]  # by trial id, then by measure


@dataclass(frozen=True)
class Place:
    """A named region, or with `spillover` that many words after it."""

    region: str
    spillover: int = 0

    def within(self, item: Item) -> Region | None:
        own = item.regions.get(self.region)
        return following(own, self.spillover, len(item.text)) if own and self.spillover else own

    @property
    def title(self) -> str:
        words = "word" if self.spillover == 1 else f"{self.spillover} words"
        return f"the {words} after {self.region}" if self.spillover else f"the region {self.region}"


def region_names(maps: Maps) -> list[str]:
    names = (name for part in maps.parts() for item in part.items for name in item.regions)
    return maps.cached("region names", lambda: list(dict.fromkeys(names)))


def measure_place(part: Maps, place: Place) -> Measured:
    """For every trial whose item has the place."""

    def compute() -> Compressed[Measured]:
        found = {
            item.key: (item.text.spans, region)
            for item in part.items
            if (region := place.within(item))
        }
        trials = load_trials(part.session, part.corpus.id, list(found), raw=True)
        return Compressed({t.id: measure_region(t, *found[t.item]) for t in trials})

    keys = part.outline.keys
    return part.shared((part.corpus.revision, place, *keys[:1], len(keys)), compute).open()


def region_value(
    measures: Mapping[str, float] | None, name: str, skipped: Skipped
) -> tuple[float, str]:
    """The value, or NaN and the reason why there is none."""
    if measures is None:
        return math.nan, "the item has no such region"
    if not measures:
        return math.nan, "nothing is known of a word of the region"
    if name not in measures and not is_imported(name):
        return math.nan, "this measure of a region needs fixations, and the trial has none"
    given, fixated = np.array(measures.get(name, math.nan)), np.array(measures[FIXATED])
    value = float(with_skipped(name, given, fixated, skipped, measures.get("skipping", 1.0)))
    if not math.isnan(value):
        return value, ""
    if not measures[FIXATED]:
        return value, "the region was skipped"
    if is_imported(name):
        return value, "a word of the region has no value"
    if measure_named(name).first_pass:
        return value, "the region was skipped in the first pass"
    return value, "the measure is undefined for the way the region was read"


def text_values(part: Maps, source: Source, skipped: Skipped) -> list[tuple[float, str]]:
    """For each selected trial, its mean per word, or NaN and the reason why there is none."""
    rows, values = part.trial_maps(source, skipped)
    known = ~np.isnan(values)
    rows, values = rows.keeping(known), values[known]
    means = np.full(len(rows), np.nan)
    # Trials of one length are a matrix, whose rows NumPy sums as it would each by itself.
    for length in np.unique(rows.lengths[rows.lengths > 0]):
        alike = rows.lengths == length
        means[alike] = values[rows.starts[alike, None] + np.arange(length)].mean(axis=1)
    return [(mean, "no word has a value" * math.isnan(mean)) for mean in means.tolist()]
