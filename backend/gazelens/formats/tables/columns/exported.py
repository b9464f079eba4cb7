"""Gazelens's own exports, which read back as they were written."""

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.files import InputFile
from gazelens.formats.tables.columns.numbers import truth
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import Grid
from gazelens.formats.writing import unguarded
from gazelens.gaze.measures import MEASURES, when_skipped

_EVERY_EXPORT = {"text_id", "item_id", "word_index", "word"}
_TELL_TRIALS_APART = ("text_id", "version", "condition", "repetition")
_BINARY = (b"PK", b"PAR1")  # workbooks and Parquet, whose cells need no guard


def remove_guards(file: InputFile, grid: Grid) -> None:
    """In CSV, an apostrophe keeps a spreadsheet from computing a word such as @home."""
    if grid.columns.keys() >= _EVERY_EXPORT and not file.head.startswith(_BINARY):
        for name, column in grid.columns.items():
            if any(cell.startswith("'") for cell in column.distinct.to_pylist()):
                grid.columns[name] = column.mapped(unguarded)


def settle_export(table: Table) -> None:
    """Its measures stand between `skipped` and `response`, and its variables after them."""
    names = list(table.grid.columns)
    table.sessions += [name for name in _TELL_TRIALS_APART if name in names]
    table.kept.update(table.sessions, ("group", "skipped", "pointer_data"))
    table.roles |= {name: [name] for name in MEASURES if name in names}
    if "skipped" in names and "response" in names:
        between = names[names.index("skipped") + 1 : names.index("response")]
        if imported := [name for name in between if name not in MEASURES]:
            table.roles.setdefault("values", imported)


def exported_measures(table: Table) -> dict[str, Floats]:
    """Empty where they were; see `of_trial`."""
    table.time_unit = "ms"
    measures = {name: table.numbers(name) for name in MEASURES if name in table}
    skipped = table.grid.columns["skipped"].where(truth)
    return measures | {"skipped": skipped.astype(float)}


def of_trial(exported: dict[str, Floats]) -> dict[str, Floats]:
    """Without the columns that only other trials have, and with 0 for skipped words."""
    skipped = exported.pop("skipped") == 1
    has = {name for name, values in exported.items() if not np.isnan(values).all()}
    if {"fixation_count", "rereading_time"} <= has:  # no word need have been fixated just once
        has.add("single_fixation_duration")
    return {
        name: np.where(skipped & np.isnan(values), when_skipped(name), values)
        for name, values in exported.items()
        if name in has
    }
