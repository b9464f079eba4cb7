"""One row per fixation, as in Data Viewer's fixation report."""

import re
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.formats.contents import NO_AREA, Areas, Contents
from gazelens.formats.tables.columns import units
from gazelens.formats.tables.columns.boxes import row_boxes, row_screens, screens_of, whole_boxes
from gazelens.formats.tables.columns.messages import fixation_messages
from gazelens.formats.tables.columns.positions import in_pixels, read_positions
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.tables.kinds.trials import PAUSE_MS, Restarts, TrialRows, Trials, cut
from gazelens.gaze.trials import OFF_TEXT, Fixations
from gazelens.text.areas import spelling

_LABELLED_START = re.compile(r"Fixation: (\S+) ms")
_LINE_PIXELS = 20
_FIRST_OF_LIST = re.compile(r"\[\s*(\d*).*")


def read_fixations(table: Table) -> Contents:
    table.require("duration", "end")
    table.require("duration", "onset")
    table.require("area", "x")
    onset = _onsets(table)
    duration = table.numbers("duration") if "duration" in table else table.numbers("end") - onset
    keep = _usable(table, duration)
    timed_by = "duration" if "duration" in table else "end"
    unit = units.settle_time_unit(table, timed_by, duration[keep], units.DURATION_RANGE)
    duration = units.in_ms(duration, unit)
    trials = Trials(table, keep)
    area = _area_ids(table) if "area" in table else None
    x, y = in_pixels(table, "x", *read_positions(table, "x", "y")) if "x" in table else (None, None)
    found = _split(trials, onset, duration, _restarts(area, x, y))
    starts = _onsets_in_ms(table, onset, duration, found, unit)
    _refuse_word_rows(table, area, found)
    optional = {"onset": starts, "x": x, "y": y, "pupil": table.optional("pupil")}
    known = {name: v for name, v in optional.items() if v is not None and not np.isnan(v).all()}
    boxes, screens = row_boxes(table), row_screens(table)
    recordings = []
    for trial, recording in zip(found, trials.recordings(found), strict=True):
        rows = trial.rows
        fixations = Fixations(
            duration[rows],
            np.full(len(rows), OFF_TEXT, dtype=np.int32),
            screen=screens_of(screens, rows),
            area=None if area is None else area[rows],
            **{name: values[rows] for name, values in known.items()},
        )
        areas = None if area is None else _fixated(table, rows, area, boxes, fixations.screen)
        stimulus = trials.stimulus(rows, areas, partial=True)
        recording = replace(recording, messages=fixation_messages(table, rows))
        recordings.append(replace(recording, stimulus=stimulus, fixations=fixations))
    table.report_unused()
    name = "dataviewer-fixations" if table.data_viewer else "fixation-table"
    return replace(table.contents(name), recordings=recordings)


def _onsets(table: Table) -> Floats:
    if "onset" not in table:
        return np.full(len(table), np.nan)
    column = table["onset"]
    if any(map(_LABELLED_START.match, column.sample)):
        column = column.mapped(lambda c: m[1] if (m := _LABELLED_START.search(c)) else "")
    return table.numbers("onset", column)


def _usable(table: Table, duration: Floats) -> Mask:
    keep = np.ones(len(table), dtype=bool)
    if "event" in table:
        keep = table["event"].where(lambda cell: "fix" in cell.lower())
        table.grid.notes["events other than fixations left out"] += int((~keep).sum())
    column = table["duration" if "duration" in table else "end"]
    cure = "Correct or empty the cell, or choose another column"
    table.refuse(keep & (duration < 0), column, "gives a negative duration", cure)
    table.drop(keep & np.isnan(duration), "fixations without a duration")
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


def _split(trials: Trials, onset: Floats, duration: Floats, goes_back: Restarts) -> list[TrialRows]:
    table = trials.table
    index = table.optional("index")
    if index is not None and not np.isnan(index[trials.rows]).any():
        order, sign = index, "where the fixation number starts again"
    elif not np.isnan(onset[trials.rows]).any():
        order, sign = onset, "where the time starts again"
    else:
        return trials.split(trials.runs(), "where a reader comes back to a text", goes_back)

    def pauses(rows: Ints) -> Mask:
        steps = np.diff(onset[rows]) * units.MILLISECONDS[table.time_unit or "ms"]
        return steps - duration[rows[:-1]] > PAUSE_MS

    def split(rows: Ints) -> list[Ints]:
        # Equal onsets are repeated rows, which `_onsets_in_ms` reports; equal numbers are trials.
        steps = np.diff(order[rows])
        parts = cut(rows, steps <= 0 if order is index else steps < 0)
        if len(parts) == 1:  # but on one clock, a later session may reuse the trial's number
            return parts if order is index else cut(rows, pauses(rows) & trials.comes_back(rows))
        ordered = rows[np.argsort(order[rows], kind="stable")]
        steps = np.diff(order[ordered])
        needed = 0 if order is index else 0.5 * duration[ordered[:-1]]
        scale = 1 if order is index else units.MILLISECONDS[table.time_unit or "ms"]
        if trials.named and (steps * scale > needed).all():
            return [ordered]  # one reading, whose rows were sorted by something else
        if len(rows) > 10 and 5 * len(parts) > 2 * len(rows):
            problem = "its fixations repeat or are out of order, so trials cannot be told apart"
            raise table.unclear(problem, "Name the columns of the reader, the trial and the eye")
        return parts

    return trials.split(split, sign, None if order is index else pauses)


def _onsets_in_ms(
    table: Table, onset: Floats, duration: Floats, trials: list[TrialRows], unit: str
) -> Floats:
    """Start times may have another unit than durations: the next fixation follows the last."""
    if "onset" not in table:
        return onset
    before = np.concatenate([trial.rows[:-1] for trial in trials])
    after = np.concatenate([trial.rows[1:] for trial in trials])
    ratios = (onset[after] - onset[before]) / np.maximum(duration[before], 1)
    ratios = ratios[~np.isnan(ratios)]
    stated = units.stated_unit(table, "onset") if "duration" in table else unit
    own = stated or unit
    if len(ratios) and not stated and not table.data_viewer:
        ratio = float(np.median(ratios))
        for other, scale in units.MILLISECONDS.items():
            if other != own and 0.9 < ratio * scale < 3:
                own = other
                name = table["onset"].name
                table.warn(f"the times in {name!r} were taken to be {units.UNIT_NAMES[own]}.")
    if len(ratios) > 4 and np.mean(ratios * units.MILLISECONDS[own] < 0.5) > 0.3:
        problem = "many of its fixations overlap in time, as if rows were samples or two eyes'"
        raise table.unclear(problem, "Name the columns of the reader, trial and eye, or the --kind")
    return units.in_ms(onset, own)


def _area_ids(table: Table) -> Ints:
    column = table["area"].mapped(lambda c: m[1] if (m := _FIRST_OF_LIST.match(c)) else c)
    ids = table.whole_numbers("area", column)
    ids = units.from_zero(table, ids, 0 if table.data_viewer else _index_base(table, ids))
    return np.where(ids >= 0, ids, NO_AREA).astype(np.int32)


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
    votes = [0, 0]
    for row in np.flatnonzero(ids >= 0)[:500].tolist():
        words, label = table["text"][row].split(), spelling(table["label"][row])
        for base in (0, 1):
            place = int(ids[row]) - base
            votes[base] += 0 <= place < len(words) and spelling(words[place]) == label
    return votes


def _refuse_word_rows(table: Table, area: Ints | None, trials: list[TrialRows]) -> None:
    """Nobody fixates every word once and in order: such a "duration" is a measure of words."""
    if area is None or table.hints.kind or {"x", "onset", "index"} & table.roles.keys():
        return
    steps = np.concatenate([np.diff(area[trial.rows]) for trial in trials])
    is_paced = "fix" not in table["duration"].name.lower() and (steps == 1).all()
    if len(steps) > (8 if is_paced else 20) and (steps > 0).all():
        problem = f"each word has one row, so {table['duration'].name!r} may be a word's time"
        cure = "Give --kind measures if it is, and --kind fixations if it is a fixation's"
        raise table.unclear(problem, cure)


def _fixated(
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
    return Areas(ids, labels, whole_boxes(table, boxes, rows[first]), screen)
