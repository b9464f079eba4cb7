"""Which definition each of a table's measures follows, and the measures that they imply.

All are zero-filled: 0 where a word has no such time, and NaN where that is unknown. A late word is
one that was skipped in the first pass and fixated only after a later word.
"""

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.formats.tables.columns.roles import plain_name
from gazelens.formats.tables.columns.table import Table
from gazelens.gaze.measures import MEASURES, fixated_in
from gazelens.wording import count

# A time of a word's first visit, whenever that happens, and the same time in the first pass only.
_FIRST_VISIT_AND_FIRST_PASS = (
    ("first_run_time", "gaze_duration"),
    ("regression_path_time", "go_past_time"),
)
# Flags that may as well say that a word was never fixated at all.
_VAGUE_FLAGS = ("skip", "skipped", "wordskip")
_ROUNDING_MS = 1.0


def reconcile_measures(table: Table, measures: dict[str, Floats]) -> None:
    """Brings the measures to Gazelens's definitions, and adds those that they imply.

    They are (rows,) each, with times in ms. It changes them in place, and the table's roles with
    them.
    """
    fixated = fixated_in(measures) == 1

    def late() -> Mask:
        """Computed anew each time, since the steps below may add or remove "skipping"."""
        is_late: Mask = fixated & (measures.get("skipping", np.zeros(1)) == 1)
        return is_late

    if "skipping" in table and not late().any() and _has_vague_skip_flag(table):
        del measures["skipping"], table.roles["skipping"]
    for first_visit, first_pass in _FIRST_VISIT_AND_FIRST_PASS:
        _rename_if_misnamed(table, measures, first_visit, first_pass, late())
        if "skipping" not in measures and first_pass in measures:
            values = measures[first_pass]
            if (values == 0).any():
                measures["skipping"] = np.where(np.isnan(values), np.nan, values == 0)
    if "skipping" in measures:
        _restrict_to_first_pass(measures, late())
    if "first_fixation_duration" in table:
        _warn_of_late_words(table, late() & ~(measures["first_fixation_duration"] > 0))
    for name, values in _implied_measures(measures).items():
        if not table.hints.columns.get(name) and (name in table or table.layout):
            _merge_implied(table, measures, name, values)
    if "rereading_time" in measures and "total_time" in measures:
        # A source that subtracts gaze duration counts a late word's first visit as rereading.
        rereading = measures["rereading_time"]
        rereading[fixated & (rereading >= measures["total_time"])] = np.nan


def _has_vague_skip_flag(table: Table) -> bool:
    is_named = table.layout is not None and "skipping" in table.layout.roles
    is_chosen = "skipping" in table.hints.columns
    return not is_named and not is_chosen and plain_name(table["skipping"].name) in _VAGUE_FLAGS


def _rename_if_misnamed(
    table: Table, measures: dict[str, Floats], first_visit: str, first_pass: str, late: Mask
) -> None:
    """Only a time of any first visit has values on late words, whatever its column is called."""
    if not late.any() or (first_visit in measures) == (first_pass in measures):
        return
    by_name = first_visit if first_visit in measures else first_pass
    by_values = first_visit if np.mean(measures[by_name][late] > 0) > 0.5 else first_pass
    if by_values != by_name:
        measures[by_values], table.roles[by_values] = (
            measures.pop(by_name),
            table.roles.pop(by_name),
        )
        table.warn(
            f"{table[by_values].name!r} was read as {MEASURES[by_values].name}, since it has "
            f"{'values' if by_values == first_visit else 'no values'} on the words that were "
            "fixated only after a later word."
        )


def _restrict_to_first_pass(measures: dict[str, Floats], late: Mask) -> None:
    skipping = measures["skipping"]
    for first_visit, first_pass in _FIRST_VISIT_AND_FIRST_PASS:
        if first_pass not in measures and first_visit in measures:
            measures[first_pass] = np.where(np.isnan(skipping), np.nan, measures[first_visit])
        if first_pass in measures:
            measures[first_pass][late] = 0
    if "regressions_out" in measures:
        measures["regressions_out"][late] = np.nan


def _warn_of_late_words(table: Table, lacking: Mask) -> None:
    if lacking.any():
        table.warn(
            f"{table['first_fixation_duration'].name!r} is of the first pass only, so the first "
            f"fixation is unknown for {count(int(lacking.sum()), 'word')} that were fixated later."
        )


def _implied_measures(measures: dict[str, Floats]) -> dict[str, Floats]:
    """The measures that follow from others by their definitions."""
    implied: dict[str, Floats] = {}
    total = measures.get("total_time")
    if total is None:
        return implied
    # Without a count, a word was fixated once if one of its fixations took all of its time.
    one_fixation = measures.get("first_fixation_duration", measures.get("single_fixation_duration"))
    counts = measures.get("fixation_count")
    if counts is not None:
        implied["mean_fixation_duration"] = total / np.maximum(counts, 1)
        implied["single_fixation_duration"] = np.where(counts > 1, 0, total / counts.clip(1))
    elif one_fixation is not None:
        single = np.where(np.abs(total - one_fixation) <= _ROUNDING_MS, total, 0)
        implied["single_fixation_duration"] = np.where(
            (one_fixation > 0) | (total == 0), single, np.nan
        )
    if "first_run_time" in measures:
        first_run = measures["first_run_time"]
        is_known = (first_run > 0) & (first_run <= total) | (total == 0)
        implied["rereading_time"] = np.where(is_known, np.round(total - first_run, 6), np.nan)
    return implied


def _merge_implied(table: Table, measures: dict[str, Floats], name: str, implied: Floats) -> None:
    """A column that says otherwise has another definition, so it stays under its own name."""
    reported = measures.get(name)
    if reported is not None and not (np.abs(reported - implied) > _ROUNDING_MS).any():
        measures[name] = np.where(np.isnan(reported), implied, reported)
        return
    measures[name] = implied
    if reported is not None:
        table.warn(
            f"{table.roles.pop(name)[0]!r} is not {MEASURES[name].name} as Gazelens defines it. It "
            "keeps its own name, and that measure was computed from the other columns."
        )
