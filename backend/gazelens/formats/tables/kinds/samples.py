"""One row per raw gaze sample, of one eye or with columns for each."""

from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.contents import Contents
from gazelens.formats.tables.columns import units
from gazelens.formats.tables.columns.messages import sample_messages
from gazelens.formats.tables.columns.numbers import number, truth
from gazelens.formats.tables.columns.positions import in_pixels, read_positions
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.kinds.trials import PAUSE_MS, Trials, cut
from gazelens.gaze.detection import plausible_scale
from gazelens.gaze.trials import Samples

_JITTER_MS = 100  # a clock that steps back by less has not started again
_SLOWEST_STEP_MS = 150
Gaze = tuple[Floats, Floats, Floats | None]


def read_samples(table: Table) -> Contents:
    table.require("time")
    table.require("x", "left_x", "right_x")
    eyes = _eyes(table)
    time = table.numbers("time")
    table.drop(np.isnan(time), "samples without a time")
    trials = Trials(table, ~np.isnan(time))
    steps = np.concatenate([np.diff(np.unique(time[rows])) for rows in trials.groups()])
    time = units.in_ms(time, units.settle_time_unit(table, "time", steps, units.SAMPLE_STEP_RANGE))
    if (units.usual(units.in_ms(steps, table.time_unit or "ms")) or 0) > _SLOWEST_STEP_MS:
        table.warn("there are under 7 samples a second. If its rows are fixations, give --kind.")
    found = trials.split(
        lambda rows: _split(trials, time, rows),
        "where the time starts again",
        lambda rows: np.diff(time[rows]) > PAUSE_MS,
    )
    recordings = []
    for trial, recording in zip(found, trials.recordings(found), strict=True):
        rows = trial.rows
        eye = next((e for e in eyes if not np.isnan(eyes[e][0][rows]).all()), next(iter(eyes)))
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


def _resolution(table: Table) -> float | None:
    """Data Viewer's sample report can give the pixels per degree."""
    named = (each for name, each in table.grid.columns.items() if name.upper() == "RESOLUTION_X")
    if (column := next(named, None)) is None:
        return None
    table.kept.add(column.name)
    cells = column.distinct.to_pylist()
    values = np.array([number(cell, table.decimal(column) or ".") for cell in cells], dtype=float)
    return plausible_scale(units.usual(values[column.codes]) or 0)


def _eyes(table: Table) -> dict[str | None, Gaze]:
    """The preferred eye first. A column for no particular eye is used unless one is asked for."""
    sides = [side for side in ("right", "left") if f"{side}_x" in table]
    if "x" in table and table.hints.eye not in sides:
        return {None: _gaze(table, "")}
    eyes = {side: _gaze(table, f"{side}_") for side in sides}
    valid = {side: int((~np.isnan(gaze[0])).sum()) for side, gaze in eyes.items()}
    ranked = sorted(sides, key=lambda side: (side != table.hints.eye, -valid[side]))
    if len(sides) > 1 and all(valid.values()) and not table.hints.eye:
        table.warn(f"it has both eyes. Where a trial has two, only the {ranked[0]} is read.")
    return {side: eyes[side] for side in ranked}


def _gaze(table: Table, prefix: str) -> Gaze:
    table.require(f"{prefix}y")
    x, y = read_positions(table, f"{prefix}x", f"{prefix}y")
    # Trackers write 0, 0 or a huge number for a lost sample.
    marked = ((x == 0) & (y == 0)) | (np.abs(x) > 30_000) | (np.abs(y) > 30_000)
    if "valid" in table:
        marked |= table["valid"].where(lambda cell: truth(cell) is False)
    table.grid.notes["samples marked as lost"] += int(marked.sum())
    lost = marked | np.isnan(x) | np.isnan(y)
    x, y = in_pixels(table, f"{prefix}x", np.where(lost, np.nan, x), np.where(lost, np.nan, y))
    return x, y, table.optional(f"{prefix}pupil")


def _split(trials: Trials, time: Floats, rows: Ints) -> list[Ints]:
    parts = cut(rows, np.diff(time[rows]) < -_JITTER_MS)
    if len(parts) > 3 and len(rows) < 10 * len(parts):
        if len(np.unique(time[rows])) < len(rows):
            problem = "its samples are out of order, so trials cannot be told apart"
            raise trials.table.unclear(problem, "Name the columns of the reader and the trial")
        parts = [rows]
    return [part[np.argsort(time[part], kind="stable")] for part in parts]
