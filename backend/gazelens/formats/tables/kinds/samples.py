"""One row per raw gaze sample, of one eye or with columns for each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.contents import Contents
from gazelens.formats.tables.columns import units
from gazelens.formats.tables.columns.messages import sample_messages
from gazelens.formats.tables.columns.numbers import parse_bool, parse_number
from gazelens.formats.tables.columns.positions import in_pixels, read_positions
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.kinds.trials import PAUSE_MS, Trials, cut
from gazelens.gaze.detection import plausible_scale
from gazelens.gaze.trials import Samples

_JITTER_MS = 100  # a clock that steps back by less has not started again
_SLOWEST_STEP_MS = 150


class Gaze(NamedTuple):
    """One eye's samples, (rows,) each. Positions are pixels, and NaN where the gaze was lost."""

    x: Floats
    y: Floats
    pupil: Floats | None


def read_samples(table: Table) -> Contents:
    """A recording for each trial, with one eye's samples: times in ms and positions in pixels."""
    table.require("time")
    table.require("x", "left_x", "right_x")
    eyes = _gaze_by_eye(table)
    time = table.numbers("time")
    table.report_dropped(np.isnan(time), "samples without a time")
    trials = Trials(table, ~np.isnan(time))
    steps = np.concatenate([np.diff(np.unique(time[rows])) for rows in trials.groups()])
    unit = units.detect_time_unit(table, "time", steps, units.SAMPLE_STEP_RANGE)
    time = units.in_ms(time, unit)
    step_ms = units.positive_median(units.in_ms(steps, unit))
    if step_ms is not None and step_ms > _SLOWEST_STEP_MS:
        table.warn("there are under 7 samples a second. If its rows are fixations, give --kind.")
    trial_rows = trials.split(
        lambda rows: _split_by_clock(trials, time, rows),
        "where the time starts again",
        lambda rows: np.diff(time[rows]) > PAUSE_MS,
    )
    recordings = []
    for trial, recording in zip(trial_rows, trials.recordings(trial_rows), strict=True):
        rows = trial.rows
        eye = _tracked_eye(eyes, rows)
        x, y, pupil = eyes[eye]
        samples = Samples(time[rows], x[rows], y[rows], None if pupil is None else pupil[rows])
        stimulus = trials.stimulus(rows, None)
        recording = replace(recording, messages=sample_messages(table, rows, time))
        recordings.append(
            replace(recording, stimulus=stimulus, samples=samples, eye=eye or trial.eye)
        )
    resolution = _resolution(table)
    table.report_unused()
    contents = table.contents("sample-table")
    return replace(contents, recordings=recordings, pixels_per_degree=resolution)


def _tracked_eye(eyes: dict[str | None, Gaze], rows: Ints) -> str | None:
    """The first eye that has any position in these rows, else the first of all."""
    for eye, gaze in eyes.items():
        if not np.isnan(gaze.x[rows]).all():
            return eye
    return next(iter(eyes))


def _resolution(table: Table) -> float | None:
    """Data Viewer's sample report can give the pixels per degree."""
    names = [name for name in table.grid.columns if name.upper() == "RESOLUTION_X"]
    if not names:
        return None
    column = table.grid.columns[names[0]]
    table.stored_columns.add(column.name)
    mark = table.decimal_mark(column) or "."
    values = np.array(
        [parse_number(cell, mark) for cell in column.distinct.to_pylist()], dtype=float
    )
    return plausible_scale(units.positive_median(values[column.codes]) or 0)


def _gaze_by_eye(table: Table) -> dict[str | None, Gaze]:
    """The preferred eye first. A column for no particular eye is used unless one is asked for."""
    sides = [side for side in ("right", "left") if f"{side}_x" in table]
    if "x" in table and table.hints.eye not in sides:
        return {None: _read_gaze(table, "")}
    eyes = {side: _read_gaze(table, f"{side}_") for side in sides}
    valid = {side: int((~np.isnan(gaze.x)).sum()) for side, gaze in eyes.items()}
    ranked = sorted(sides, key=lambda side: (side != table.hints.eye, -valid[side]))
    if len(sides) > 1 and all(valid.values()) and not table.hints.eye:
        table.warn(f"it has both eyes. Where a trial has two, only the {ranked[0]} is read.")
    return {side: eyes[side] for side in ranked}


def _read_gaze(table: Table, prefix: str) -> Gaze:
    table.require(f"{prefix}y")
    x, y = read_positions(table, f"{prefix}x", f"{prefix}y")
    # Trackers write 0, 0 or a huge number for a lost sample.
    marked = ((x == 0) & (y == 0)) | (np.abs(x) > 30_000) | (np.abs(y) > 30_000)
    if "valid" in table:
        marked |= table["valid"].where(lambda cell: parse_bool(cell) is False)
    table.grid.notes["samples marked as lost"] += int(marked.sum())
    lost = marked | np.isnan(x) | np.isnan(y)
    x, y = in_pixels(table, f"{prefix}x", np.where(lost, np.nan, x), np.where(lost, np.nan, y))
    return Gaze(x, y, table.optional_numbers(f"{prefix}pupil"))


def _split_by_clock(trials: Trials, time: Floats, rows: Ints) -> list[Ints]:
    parts = cut(rows, np.diff(time[rows]) < -_JITTER_MS)
    if len(parts) > 3 and len(rows) < 10 * len(parts):
        if len(np.unique(time[rows])) < len(rows):
            problem = "its samples are out of order, so trials cannot be told apart"
            raise trials.table.unclear(problem, "Name the columns of the reader and the trial")
        parts = [rows]
    return [part[np.argsort(time[part], kind="stable")] for part in parts]
