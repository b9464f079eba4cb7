"""One row per fixation, as in Data Viewer's fixation report."""

import re
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.formats.contents import NO_AREA, Areas, Contents
from gazelens.formats.tables.columns import units
from gazelens.formats.tables.columns.boxes import complete_boxes, row_boxes, row_screens, screens_of
from gazelens.formats.tables.columns.messages import fixation_messages
from gazelens.formats.tables.columns.positions import in_pixels, read_positions
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.tables.kinds.trials import (
    PAUSE_MS,
    Restarts,
    TrialRows,
    Trials,
    cut,
    is_fragmented,
    neighbouring_rows,
)
from gazelens.gaze.trials import OFF_TEXT, Fixations
from gazelens.text.areas import spelling

_LABELLED_START = re.compile(r"Fixation: (\S+) ms")
_LINE_PIXELS = 20
_FIRST_OF_LIST = re.compile(r"\[\s*(\d*).*")


def read_fixations(table: Table) -> Contents:
    """A recording for each trial, with times in ms and positions in pixels from the top left.

    A stimulus has only the areas that were fixated.
    """
    table.require("duration", "end")
    table.require("duration", "onset")
    table.require("area", "x")
    onset = _onsets(table)
    duration = table.numbers("duration") if "duration" in table else table.numbers("end") - onset
    keep = _usable_rows(table, duration)
    duration_role = "duration" if "duration" in table else "end"
    unit = units.detect_time_unit(table, duration_role, duration[keep], units.DURATION_RANGE)
    duration = units.in_ms(duration, unit)
    trials = Trials(table, keep)
    area = _area_ids(table) if "area" in table else None
    x = y = None
    if "x" in table:
        x, y = in_pixels(table, "x", *read_positions(table, "x", "y"))
    trial_rows = _split_into_trials(trials, onset, duration, _restarts(area, x, y))
    onset_ms = _onsets_in_ms(table, onset, duration, trial_rows, unit)
    _refuse_word_rows(table, area, trial_rows)
    optional = {"onset": onset_ms, "x": x, "y": y, "pupil": table.optional_numbers("pupil")}
    known = {
        name: values
        for name, values in optional.items()
        if values is not None and not np.isnan(values).all()
    }
    boxes, screens = row_boxes(table), row_screens(table)
    recordings = []
    for trial, recording in zip(trial_rows, trials.recordings(trial_rows), strict=True):
        rows = trial.rows
        fixations = Fixations(
            duration[rows],
            np.full(len(rows), OFF_TEXT, dtype=np.int32),
            screen=screens_of(screens, rows),
            area=None if area is None else area[rows],
            **{name: values[rows] for name, values in known.items()},
        )
        areas = None if area is None else _fixated_areas(table, rows, area, boxes, fixations.screen)
        stimulus = trials.stimulus(rows, areas, partial=True)
        recording = replace(recording, messages=fixation_messages(table, rows))
        recordings.append(replace(recording, stimulus=stimulus, fixations=fixations))
    table.report_unused()
    name = "dataviewer-fixations" if table.is_data_viewer else "fixation-table"
    return replace(table.contents(name), recordings=recordings)


def _onsets(table: Table) -> Floats:
    if "onset" not in table:
        return np.full(len(table), np.nan)
    column = table["onset"]
    if any(map(_LABELLED_START.match, column.sample)):
        column = column.mapped(_onset_in_label)
    return table.numbers("onset", column)


def _onset_in_label(cell: str) -> str:
    """Data Viewer's CURRENT_FIX_LABEL reads "Fixation: 40 ms"."""
    match = _LABELLED_START.search(cell)
    return match[1] if match else ""


def _usable_rows(table: Table, duration: Floats) -> Mask:
    keep = np.ones(len(table), dtype=bool)
    if "event" in table:
        keep = table["event"].where(lambda cell: "fix" in cell.lower())
        table.grid.notes["events other than fixations left out"] += int((~keep).sum())
    column = table["duration" if "duration" in table else "end"]
    cure = "Correct or empty the cell, or choose another column"
    table.refuse(keep & (duration < 0), column, "gives a negative duration", cure)
    table.report_dropped(keep & np.isnan(duration), "fixations without a duration")
    return keep & ~np.isnan(duration)


def _restarts(area: Ints | None, x: Floats | None, y: Floats | None) -> Restarts:
    """Without a clock, a reading begins again where the gaze goes far back in the text."""

    def goes_back(rows: Ints) -> Mask:
        if area is not None:
            return 2 * area[rows[1:]] < area[rows[:-1]]
        assert x is not None and y is not None
        next_line = np.diff(y[rows]) > _LINE_PIXELS
        return (np.diff(x[rows]) < 0) & ~next_line

    return goes_back


def _split_into_trials(
    trials: Trials, onset: Floats, duration: Floats, goes_back: Restarts
) -> list[TrialRows]:
    """By the fixations' numbers, else by their onsets, else by the order of the rows."""
    index = trials.table.optional_numbers("index")
    if index is not None and not np.isnan(index[trials.rows]).any():
        return _split_by_index(trials, index)
    if not np.isnan(onset[trials.rows]).any():
        return _split_by_onset(trials, onset, duration)
    return trials.split(trials.split_runs, "where a reader comes back to a text", goes_back)


def _split_by_index(trials: Trials, index: Floats) -> list[TrialRows]:
    def split(rows: Ints) -> list[Ints]:
        parts = cut(rows, np.diff(index[rows]) <= 0)
        if len(parts) == 1:
            return parts
        ordered = rows[np.argsort(index[rows], kind="stable")]
        if trials.have_ids and (np.diff(index[ordered]) > 0).all():
            return [ordered]  # one reading, whose rows were sorted by something else
        _refuse_fragments(trials.table, rows, parts)
        return parts

    return trials.split(split, "where the fixation number starts again")


def _split_by_onset(trials: Trials, onset: Floats, duration: Floats) -> list[TrialRows]:
    """`onset` is still in the table's unit, and `duration` in ms."""
    ms_per_unit = units.MILLISECONDS[trials.table.time_unit or "ms"]

    def pauses(rows: Ints) -> Mask:
        return np.diff(onset[rows]) * ms_per_unit - duration[rows[:-1]] > PAUSE_MS

    def split(rows: Ints) -> list[Ints]:
        # Equal onsets are repeated rows, which `_onsets_in_ms` reports.
        parts = cut(rows, np.diff(onset[rows]) < 0)
        if len(parts) == 1:  # but on one clock, a later session may reuse the trial's number
            return cut(rows, pauses(rows) & trials.comes_back(rows))
        ordered = rows[np.argsort(onset[rows], kind="stable")]
        steps_ms = np.diff(onset[ordered]) * ms_per_unit
        if trials.have_ids and (steps_ms > 0.5 * duration[ordered[:-1]]).all():
            return [ordered]  # one reading, whose rows were sorted by something else
        _refuse_fragments(trials.table, rows, parts)
        return parts

    return trials.split(split, "where the time starts again", pauses)


def _refuse_fragments(table: Table, rows: Ints, parts: list[Ints]) -> None:
    if is_fragmented(rows, parts):
        problem = "its fixations repeat or are out of order, so trials cannot be told apart"
        raise table.unclear(problem, "Name the columns of the reader, the trial and the eye")


def _onsets_in_ms(
    table: Table, onset: Floats, duration: Floats, trials: list[TrialRows], duration_unit: str
) -> Floats:
    """Start times may have another unit than durations: the next fixation follows the last."""
    if "onset" not in table:
        return onset
    before, after = neighbouring_rows(trials)
    ratios = (onset[after] - onset[before]) / np.maximum(duration[before], 1)
    ratios = ratios[~np.isnan(ratios)]
    stated = units.stated_unit(table, "onset") if "duration" in table else duration_unit
    onset_unit = stated or duration_unit
    if len(ratios) and not stated and not table.is_data_viewer:
        ratio = float(np.median(ratios))
        for candidate, scale in units.MILLISECONDS.items():
            if candidate != onset_unit and 0.9 < ratio * scale < 3:
                onset_unit = candidate
                name = table["onset"].name
                table.warn(
                    f"the times in {name!r} were taken to be {units.UNIT_NAMES[onset_unit]}."
                )
    if len(ratios) > 4 and np.mean(ratios * units.MILLISECONDS[onset_unit] < 0.5) > 0.3:
        problem = "many of its fixations overlap in time, as if rows were samples or two eyes'"
        raise table.unclear(problem, "Name the columns of the reader, trial and eye, or the --kind")
    return units.in_ms(onset, onset_unit)


def _area_ids(table: Table) -> Ints:
    ids = table.whole_numbers("area", table["area"].mapped(_first_of_list))
    ids = units.from_zero(table, ids, 0 if table.is_data_viewer else _index_base(table, ids))
    return np.where(ids >= 0, ids, NO_AREA).astype(np.int32)


def _first_of_list(cell: str) -> str:
    """Where areas overlap, Data Viewer lists all that hold the fixation: "[ 3, 4]"."""
    match = _FIRST_OF_LIST.match(cell)
    return match[1] if match else cell


def _index_base(table: Table, ids: Floats) -> int:
    """Nobody need have fixated the first word, and 0 may mean no word, so labels count most."""
    if "label" in table and "text" in table:
        votes = _label_matches(table, ids)
        if votes[0] != votes[1]:
            return int(votes[1] > votes[0])
    zero = ids == 0
    if zero.any() and "label" in table:
        nameless = table["label"].where(lambda cell: is_missing(cell) or cell.strip() == "0")
        return int(nameless[zero].mean() > 0.5)
    # Where no word has a mark of its own, 0 is a word.
    is_clear = zero.any() and not (ids >= 0).all()
    table.base_is_guessed = not (is_clear or "label" in table or table.hints.index_base is not None)
    return int(not zero.any())


def _label_matches(table: Table, ids: Floats) -> list[int]:
    """How many labels are the text's word of that number, if it counts from 0 and if from 1."""
    votes = [0, 0]
    for row in np.flatnonzero(ids >= 0)[:500].tolist():
        words, label = table["text"][row].split(), spelling(table["label"][row])
        for base in (0, 1):
            index = int(ids[row]) - base
            if 0 <= index < len(words) and spelling(words[index]) == label:
                votes[base] += 1
    return votes


def _refuse_word_rows(table: Table, area: Ints | None, trials: list[TrialRows]) -> None:
    """Nobody fixates every word once and in order: such a "duration" is a measure of words."""
    if area is None or table.hints.kind or {"x", "onset", "index"} & table.roles.keys():
        return
    steps = np.concatenate([np.diff(area[trial.rows]) for trial in trials])
    is_self_paced = "fix" not in table["duration"].name.lower() and (steps == 1).all()
    if len(steps) > (8 if is_self_paced else 20) and (steps > 0).all():
        problem = f"each word has one row, so {table['duration'].name!r} may be a word's time"
        cure = "Give --kind measures if it is, and --kind fixations if it is a fixation's"
        raise table.unclear(problem, cure)


def _fixated_areas(
    table: Table, rows: Ints, area: Ints, boxes: Floats | None, screens: Ints | None
) -> Areas | None:
    keys = area[rows, None] if screens is None else np.column_stack([screens, area[rows]])
    first = np.unique(keys, axis=0, return_index=True)[1]
    ids = area[rows][first]
    ids, first = ids[ids != NO_AREA], first[ids != NO_AREA]
    if not len(ids):
        return None
    labels = table["label"].cells(rows[first]) if "label" in table else [""] * len(ids)
    screen = None if screens is None else screens[first]
    return Areas(ids, labels, complete_boxes(table, boxes, rows[first]), screen)
