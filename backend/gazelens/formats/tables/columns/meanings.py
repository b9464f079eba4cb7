"""What a table's measures mean, by what they say together, and what else follows from them.

All are zero-filled: 0 where a word has no such time, and NaN where that is unknown.
"""

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.formats.tables.columns.roles import plain
from gazelens.formats.tables.columns.table import Table
from gazelens.gaze.measures import MEASURES, fixated_in
from gazelens.wording import count

# A time of a word's first visit, whenever that happens, and the same time in the first pass only.
_PAIRS = (("first_run_time", "gaze_duration"), ("regression_path_time", "go_past_time"))
# Flags that may as well say that a word was never fixated at all.
_VAGUE_FLAGS = ("skip", "skipped", "wordskip")
_ROUNDING_MS = 1.0


def settle_meanings(table: Table, measures: dict[str, Floats]) -> None:
    """Changes the measures, and the table's roles with them."""
    fixated = fixated_in(measures) == 1

    def late() -> Mask:
        """The words that were fixated only after a later word."""
        is_late: Mask = fixated & (measures.get("skipping", np.zeros(1)) == 1)
        return is_late

    if "skipping" in table and not late().any() and _is_vague(table):
        del measures["skipping"], table.roles["skipping"]
    for any_time, first_pass in _PAIRS:
        _tell_apart(table, measures, any_time, first_pass, late())
        if "skipping" not in measures and first_pass in measures:
            values = measures[first_pass]
            if (values == 0).any():
                measures["skipping"] = np.where(np.isnan(values), np.nan, values == 0)
    if "skipping" in measures:
        _restrict_to_first_pass(measures, late())
    if "first_fixation_duration" in table:
        _warn_of_late_words(table, late() & ~(measures["first_fixation_duration"] > 0))
    for name, values in _implied(measures).items():
        if not table.hints.columns.get(name) and (name in table or table.layout):
            _replace(table, measures, name, values)
    if "rereading_time" in measures and "total_time" in measures:
        # A source that subtracts gaze duration counts a late word's first visit as rereading.
        rereading = measures["rereading_time"]
        rereading[fixated & (rereading >= measures["total_time"])] = np.nan


def _is_vague(table: Table) -> bool:
    is_named = table.layout is not None and "skipping" in table.layout.roles
    is_chosen = "skipping" in table.hints.columns
    return not is_named and not is_chosen and plain(table["skipping"].name) in _VAGUE_FLAGS


def _tell_apart(
    table: Table, measures: dict[str, Floats], any_time: str, first_pass: str, late: Mask
) -> None:
    """Only a time of any first visit has values on late words, whatever its column is called."""
    if not late.any() or (any_time in measures) == (first_pass in measures):
        return
    named = any_time if any_time in measures else first_pass
    meant = any_time if np.mean(measures[named][late] > 0) > 0.5 else first_pass
    if meant != named:
        measures[meant], table.roles[meant] = measures.pop(named), table.roles.pop(named)
        table.warn(
            f"{table[meant].name!r} was read as {MEASURES[meant].name}, since it has "
            f"{'values' if meant == any_time else 'no values'} on the words that were fixated "
            "only after a later word."
        )


def _restrict_to_first_pass(measures: dict[str, Floats], late: Mask) -> None:
    skipping = measures["skipping"]
    for any_time, first_pass in _PAIRS:
        if first_pass not in measures and any_time in measures:
            measures[first_pass] = np.where(np.isnan(skipping), np.nan, measures[any_time])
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


def _implied(measures: dict[str, Floats]) -> dict[str, Floats]:
    """The measures that follow from others by their definitions."""
    implied: dict[str, Floats] = {}
    total = measures.get("total_time")
    if total is None:
        return implied
    # Without a count, a word was fixated once if one of its fixations took all of its time.
    one = measures.get("first_fixation_duration", measures.get("single_fixation_duration"))
    if (fixations := measures.get("fixation_count")) is not None:
        implied["mean_fixation_duration"] = total / np.maximum(fixations, 1)
        implied["single_fixation_duration"] = np.where(fixations > 1, 0, total / fixations.clip(1))
    elif one is not None:
        single = np.where(np.abs(total - one) <= _ROUNDING_MS, total, 0)
        implied["single_fixation_duration"] = np.where((one > 0) | (total == 0), single, np.nan)
    if "first_run_time" in measures:
        first_run = measures["first_run_time"]
        is_known = (first_run > 0) & (first_run <= total) | (total == 0)
        implied["rereading_time"] = np.where(is_known, np.round(total - first_run, 6), np.nan)
    return implied


def _replace(table: Table, measures: dict[str, Floats], name: str, implied: Floats) -> None:
    """A column that says otherwise has another definition, so it stays under its own name."""
    given = measures.get(name)
    if given is not None and not (np.abs(given - implied) > _ROUNDING_MS).any():
        measures[name] = np.where(np.isnan(given), implied, given)
        return
    measures[name] = implied
    if given is not None:
        table.warn(
            f"{table.roles.pop(name)[0]!r} is not {MEASURES[name].name} as Gazelens defines it. It "
            "keeps its own name, and that measure was computed from the other columns."
        )
