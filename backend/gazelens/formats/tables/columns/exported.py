"""Gazelens's own exports, which read back as they were written."""

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.files import InputFile
from gazelens.formats.tables.columns.numbers import parse_bool
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import Grid
from gazelens.formats.writing import unguarded
from gazelens.gaze.measures import MEASURES, when_skipped

_IN_EVERY_EXPORT = {"text_id", "item_id", "word_index", "word"}
_TRIAL_KEYS = ("text_id", "version", "condition", "repetition")
_BINARY = (b"PK", b"PAR1")  # workbooks and Parquet, whose cells need no guard


def remove_formula_guards(file: InputFile, grid: Grid) -> None:
    """Removes the apostrophes that keep a spreadsheet from computing a word such as @home."""
    if grid.columns.keys() >= _IN_EVERY_EXPORT and not file.head.startswith(_BINARY):
        for name, column in grid.columns.items():
            if any(cell.startswith("'") for cell in column.distinct.to_pylist()):
                grid.columns[name] = column.mapped(unguarded)


def assign_export_roles(table: Table) -> None:
    """Gives roles to an export's measures, which stand between `skipped` and `response`."""
    names = list(table.grid.columns)
    table.session_columns += [name for name in _TRIAL_KEYS if name in names]
    table.stored_columns.update(table.session_columns, ("group", "skipped", "pointer_data"))
    table.roles |= {name: [name] for name in MEASURES if name in names}
    if "skipped" in names and "response" in names:
        between = names[names.index("skipped") + 1 : names.index("response")]
        if imported := [name for name in between if name not in MEASURES]:
            table.roles.setdefault("values", imported)


def exported_measures(table: Table) -> dict[str, Floats]:
    """(rows,) for each measure, NaN for an empty cell, and "skipped" as 0 or 1."""
    table.time_unit = "ms"
    measures = {name: table.numbers(name) for name in MEASURES if name in table}
    skipped = table.grid.columns["skipped"].where(parse_bool)
    return measures | {"skipped": skipped.astype(float)}


def exported_trial_measures(exported: dict[str, Floats]) -> dict[str, Floats]:
    """One trial's measures, (words,) each, from its rows of `exported_measures`.

    Skipped words are zero-filled, and measures that only other trials have are left out.
    """
    skipped = exported.pop("skipped") == 1
    present = {name for name, values in exported.items() if not np.isnan(values).all()}
    if {"fixation_count", "rereading_time"} <= present:  # no word need have just one fixation
        present.add("single_fixation_duration")
    return {
        name: np.where(skipped & np.isnan(values), when_skipped(name), values)
        for name, values in exported.items()
        if name in present
    }
