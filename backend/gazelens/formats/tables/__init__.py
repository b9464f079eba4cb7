"""Any table of fixations, samples, word measures, word boxes, texts, keys, labels or scores.

A file becomes a `Grid` of text, `guess_table` gives its columns roles, and one module for each
kind of table parses it.
"""

from collections.abc import Callable

from gazelens.formats.contents import Contents, Hints, TableKind
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.columns.guessing import guess_table
from gazelens.formats.tables.columns.matching import JOINABLE
from gazelens.formats.tables.columns.roles import ROLES
from gazelens.formats.tables.columns.table import Table, UnclearTable
from gazelens.formats.tables.files.delimited import looks_delimited, read_delimited
from gazelens.formats.tables.files.grid import Grid
from gazelens.formats.tables.files.parquet import is_parquet, read_parquet
from gazelens.formats.tables.files.r_data import is_r_data, read_r_data
from gazelens.formats.tables.files.records import is_records, read_records
from gazelens.formats.tables.files.workbook import is_workbook, read_workbook
from gazelens.formats.tables.kinds.areas import read_areas
from gazelens.formats.tables.kinds.features import read_features
from gazelens.formats.tables.kinds.fixations import read_fixations
from gazelens.formats.tables.kinds.keystrokes import read_keystrokes
from gazelens.formats.tables.kinds.measures import read_measures
from gazelens.formats.tables.kinds.numbered import read_maps, read_misreadings
from gazelens.formats.tables.kinds.samples import read_samples
from gazelens.formats.tables.kinds.texts import read_texts

__all__ = ["JOINABLE", "ROLES", "UnclearTable", "is_delimited", "is_parquet", "read", "recognises"]

_PARSERS: dict[TableKind, Callable[[Table], Contents]] = {
    "fixations": read_fixations,
    "samples": read_samples,
    "measures": read_measures,
    "areas": read_areas,
    "texts": read_texts,
    "keystrokes": read_keystrokes,
    "features": read_features,
    "misreadings": read_misreadings,
    "maps": read_maps,
}


def recognises(file: InputFile) -> bool:
    """Whether the file is a table: Parquet, R data, a workbook, JSON records or delimited text."""
    try:
        tests = (is_parquet, is_r_data, is_workbook, is_records, looks_delimited)
        return any(test(file) for test in tests)
    except BadFile:
        return False


def is_delimited(file: InputFile) -> bool:
    """Whether a file that `recognises` accepts is delimited text, such as CSV."""
    return not any(test(file) for test in (is_parquet, is_r_data, is_workbook, is_records))


def read(file: InputFile, hints: Hints) -> Contents:
    """What the table holds. A `BadFile` from parsing its rows carries the guess of its columns."""
    table = guess_table(file, _read_grid(file, hints), hints)
    try:
        return _PARSERS[table.kind](table)
    except BadFile as error:
        error.guess = table.guess()  # whatever is wrong, the cure may be another column
        raise


def _read_grid(file: InputFile, hints: Hints) -> Grid:
    if is_parquet(file):
        return read_parquet(file)
    if is_r_data(file):
        return read_r_data(file, hints)
    if is_records(file):
        return read_records(file, hints)
    return read_workbook(file, hints) if is_workbook(file) else read_delimited(file, hints)
