"""For each text that a person wrote, how well runs and baselines follow their gaze step by step.

`micro` averages these correlations over writings.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.features.writing.view.shared import (
    compared_steps,
    step_correlations,
)
from gazelens.gaze.trials import Trial
from gazelens.gaze.writing import SEGMENTATION_TITLES, Segmentation
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import fisher_mean
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.units import segmentations
from gazelens.saliency.writings import (
    STEP_BASELINES,
    Before,
    WritingChoices,
    baseline_matrix,
    step_matrices,
    trial_matrix,
    writing_trials,
)
from gazelens.tables import Statistic
from gazelens.text.units import Unit
from gazelens.text.words import Item


class StepCounts(TypedDict):
    """The steps that have a correlation, and those left out, by reason."""

    steps: int
    steps_without_fixation: int
    steps_without_keys: int
    steps_undefined: int  # a map ranks nothing


class WritingColumns(StepCounts):
    """A source against the gaze of one writing, under one segmentation and at one unit."""

    trial: str
    text_id: str
    item_id: str
    reader: str
    source: str
    segmentation: Segmentation
    unit: Unit
    spearman: Statistic  # the mean over steps, by Fisher's z


def correlate_writings(
    maps: Maps, gaze: Source, runs: Sequence[Source], units: Sequence[Unit], choices: WritingChoices
) -> Iterator[WritingColumns]:
    """Each of `runs` and each baseline against the gaze of each trial that `gaze` admits.

    The first of `runs` decides which writings and words count, for the baselines too.
    """
    for part in maps.parts():
        items = {item.key: item for item in part.items}
        unit_numbers = {unit: segmentations(part, unit) for unit in units}
        run_matrices = {run: _matrices_by_author(part, run) for run in runs}
        for trial in writing_trials(part, gaze):
            if runs and trial.id not in run_matrices[runs[0]]:
                continue
            item = items[trial.item]
            matrices = {
                run: compared_steps(part, run, by_author[trial.id], choices)
                for run, by_author in run_matrices.items()
                if trial.id in by_author
            }
            # NaN where the first run has no value, and 0 elsewhere.
            unread = 0 * matrices[runs[0]] if runs else 0
            for name in STEP_BASELINES:
                matrices[baseline(name)] = baseline_matrix(name, item, trial.written or "") + unread
            item_units = {
                unit: by_item[item.key]
                for unit, by_item in unit_numbers.items()
                if item.key in by_item
            }
            yield from _correlate_trial(trial, item, matrices, item_units, choices.before)


def _matrices_by_author(part: Maps, run: Source) -> dict[str, Floats]:
    return {written.author: values for written, values in step_matrices(part, run)}


def _correlate_trial(
    trial: Trial,
    item: Item,
    matrices: Mapping[Source, Floats],
    unit_numbers: Mapping[Unit, Ints],
    before: Before,
) -> Iterator[WritingColumns]:
    for segmentation in SEGMENTATION_TITLES:
        counts = trial_matrix(trial, item, segmentation, before)
        if counts is None:
            continue
        no_keys = np.isnan(counts).all(axis=1)
        no_fixation = ~no_keys & (np.nansum(counts, axis=1) == 0)
        for unit, numbers in unit_numbers.items():
            for source, values in matrices.items():
                correlations = step_correlations(values, counts, numbers)
                undefined = np.isnan(correlations)
                yield {
                    "trial": trial.id,
                    "text_id": item.text.key,
                    "item_id": item.key,
                    "reader": trial.reader,
                    "source": str(source),
                    "segmentation": segmentation,
                    "unit": unit,
                    "spearman": fisher_mean(correlations),
                    "steps": int((~undefined).sum()),
                    "steps_without_fixation": int(no_fixation.sum()),
                    "steps_without_keys": int(no_keys.sum()),
                    "steps_undefined": int((undefined & ~no_fixation & ~no_keys).sum()),
                }
