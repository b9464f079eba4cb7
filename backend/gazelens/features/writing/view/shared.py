"""What the views of writing have in common: correlating steps, and picking the closest source."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import row_correlations, unit_means
from gazelens.saliency.sources import Source
from gazelens.saliency.writings import WritingChoices
from gazelens.tables import AnyRow
from gazelens.text.units import UNIT_TITLES, Unit

Row = TypeVar("Row", bound=AnyRow)


class ReferenceColumns(TypedDict):
    """The gaze that a row's source was compared with."""

    reference: str
    reference_title: str


class AnalysisFacts(TypedDict):
    """The facts that the macroscopic and the microscopic analysis both have."""

    reference: str  # its title
    units: list[Unit]
    edus_from: list[str]  # who made the discourse units; empty if there are none
    has_runs: bool


def available_units(edu_origins: Sequence[str]) -> list[Unit]:
    """Words and sentences, and discourse units if somebody has made them."""
    return [unit for unit in UNIT_TITLES if unit != "edu" or edu_origins]


def compared_steps(maps: Maps, source: Source, values: Floats, choices: WritingChoices) -> Floats:
    """A matrix as it is compared with gaze: without its signs, unless the user keeps them."""
    signed = source.kind == "run" and maps.run(source.name).signed
    return np.abs(values) if signed and choices.sign == "absolute" else values


def step_correlations(values: Floats, gaze: Floats, units: Ints) -> Floats:
    """Spearman's correlation at each step of two (steps, source words) matrices.

    `units` numbers each word's unit, whose value is the mean over the words that both matrices
    have. NaN where either row ranks nothing.
    """
    missing = np.isnan(values + gaze)
    value_means = unit_means(np.where(missing, np.nan, values), units)
    gaze_means = unit_means(np.where(missing, np.nan, gaze), units)
    return row_correlations(value_means, gaze_means).values


def without_controls(maps: Maps, scores: Sequence[Row]) -> list[Row]:
    """Without the rows of runs with random weights, which a finding never calls the closest."""
    controls = {f"run:{run.id}" for run in maps.runs if run.is_control}
    return [row for row in scores if row["source"].partition(",")[0] not in controls]


def closest_row(scores: Sequence[Row], kind: str) -> Row | None:
    """The row of that kind whose mean is closest to the reference; None if none is defined."""
    defined = [row for row in scores if row["kind"] == kind and not np.isnan(row["mean"])]
    return max(defined, key=lambda row: row.get("direction", 1) * row["mean"], default=None)
