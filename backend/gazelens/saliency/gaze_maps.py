"""The maps of gaze measures: for each trial, for each reader, and the mean over readers.

`Maps.get` leads here.
"""

from typing import TYPE_CHECKING, get_args

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.errors import GazelensError
from gazelens.gaze.measures import (
    FIXATED,
    MEASURES,
    Skipped,
    is_imported,
    measure_named,
    with_skipped,
)
from gazelens.gaze.writing import Phase, phase_measures
from gazelens.ragged import Rows
from gazelens.saliency.gaze_titles import gaze_title
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.saliency.saliency_map import SaliencyMap, join_values
from gazelens.saliency.sources import Source
from gazelens.saliency.trial_filter import TrialFilter
from gazelens.store.corpora.trials import load_trials

if TYPE_CHECKING:
    from gazelens.saliency.maps import Maps


def gaze_map(maps: "Maps", source: Source) -> SaliencyMap:
    """For each word, the measure's mean over readers. NaN where no reader has a value."""
    values = maps.by_parts(source, lambda part: part.reader_maps(source).mean())
    title, unit = gaze_title(maps.corpus, source), measure_named(source.name).unit
    return SaliencyMap(source, title, unit, values, signed=bool((values < 0).any()))


def trial_mask(part: "Maps", source: Source) -> Mask:
    """Which of `part.trials` pass the source's filters and have its measure."""
    trial_filter = TrialFilter.of(part.corpus, source)
    admitted = part.cached(trial_filter, lambda: trial_filter.admits(part.trials))
    return admitted & part.trial_measures.have(source.name)


def values_by_trial(part: "Maps", source: Source, skipped: Skipped) -> tuple[Rows, Floats]:
    """The lengths of the source's trials, and the measure for their words, end to end."""
    selected, measures = trial_mask(part, source), part.trial_measures
    fixated = part.cached(FIXATED, lambda: measures.flat(FIXATED))
    values = measures.flat(source.name)
    skipping: Floats | float = 1.0
    if phase := source.one_of("phase", get_args(Phase), None):
        if is_imported(source.name):
            raise GazelensError(f"In {source}, the measure is of whole trials. Drop the phase.")
        by_trial = part.cached(phase, lambda: _measures_in_phase(part, phase))
        fixated = join_values([in_phase[FIXATED] for in_phase in by_trial])
        values = join_values([in_phase[source.name] for in_phase in by_trial])
    elif measure_named(source.name).first_pass:
        has_flag = measures.have("skipping")[measures.rows.row]
        skipping = np.where(has_flag, measures.flat("skipping"), 1.0)
    values = with_skipped(source.name, values, fixated, skipped, skipping)
    return Rows(measures.rows.lengths[selected]), values[selected[measures.rows.row]]


def _measures_in_phase(part: "Maps", phase: Phase) -> list[dict[str, Floats]]:
    """Each trial's measures before or from its first keystroke; NaN for one without keys."""
    texts, by_trial = {item.key: item.text for item in part.items}, []
    for trial in load_trials(part.session, part.corpus.id, list(texts), raw=True):
        text = texts[trial.item]
        unknown = dict.fromkeys((FIXATED, *MEASURES), np.full(len(text), np.nan))
        by_trial.append(phase_measures(trial, text.spans, phase) or unknown)
    return by_trial


def values_by_reader(part: "Maps", source: Source) -> ReaderMaps:
    """A map for each pair of an item and a reader, from the source's trials."""
    numbers = part.cached("items and readers of trials", lambda: _item_and_reader_numbers(part))
    item, reader = numbers[trial_mask(part, source)].T
    skipped: Skipped = source.one_of("skipped", get_args(Skipped), "zero")
    _, values = values_by_trial(part, source, skipped)
    return ReaderMaps.of_trials(part.rows, item, reader, values)


def _item_and_reader_numbers(part: "Maps") -> Ints:
    """(trials, 2)"""
    items = {key: number for number, key in enumerate(part.outline.keys)}
    readers = {key: number for number, key in enumerate(part.corpus.readers)}
    pairs = [(items[trial.item], readers[trial.reader]) for trial in part.trials]
    return np.array(pairs, dtype=int).reshape(-1, 2)
