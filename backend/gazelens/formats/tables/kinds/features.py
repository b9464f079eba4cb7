"""One row per word, whether a type or a token, with a column for each numeric feature."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Contents
from gazelens.formats.files import MAX_TABLE_VALUES, MAX_TABLE_WORDS, BadFile
from gazelens.formats.tables.columns.numbers import is_number
from gazelens.formats.tables.columns.roles import ID_LEVELS, plain_name, synonyms
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import SUMMARY, Column
from gazelens.text.word_tables import WordTable
from gazelens.wording import first_few

# Numbers that say which row this is, and nothing about its word.
_IDS = {name for role in ("reader", "trial", "text_id") for name in synonyms(role, "measures")}
_IDS |= {name for level in ID_LEVELS for name in level} | {"wordid", "tokenid", "iaid"}
_ROW_NUMBER = re.compile(r"id|index|row|unnamed0|column1")


def is_feature(column: Column) -> bool:
    """Whether the column holds numbers about its words, and not ids or row numbers."""
    name = plain_name(column.name)
    numeric = 2 * sum(map(is_number, column.sample)) > len(column.sample)
    return numeric and name not in _IDS and not _ROW_NUMBER.fullmatch(name)


def _ends_in_summary(words: Sequence[str], values: Floats) -> bool:
    """Total is a word too, so its numbers must be the sums or means of those above."""
    if len(words) < 3 or not SUMMARY.fullmatch(words[-1]):
        return False
    above, last = values[:-1], values[-1]
    sums = np.nansum(above, axis=0)
    means = sums / np.maximum((~np.isnan(above)).sum(axis=0), 1)
    fits = np.isclose(last, sums, rtol=0.005) | np.isclose(last, means, rtol=0.005)
    present = ~np.isnan(last)
    return bool(present.any() and fits[present].all())


def read_features(table: Table) -> Contents:
    """One word table, whose values are (words, features) with NaN for a missing cell."""
    table.require("label")
    candidates = [column for column in table.grid.columns.values() if column is not table["label"]]
    columns = list(filter(is_feature, candidates))
    if not columns:
        cure = "Give each feature a column of numbers, or name another kind with --kind"
        raise table.unclear("it was taken for a table of features, but has no numbers", cure)
    if len(table) > MAX_TABLE_WORDS or len(table) * len(columns) > MAX_TABLE_VALUES:
        problem = f"it has more than {MAX_TABLE_WORDS:,} words or {MAX_TABLE_VALUES:,} values"
        raise BadFile(table.file.name, problem, "Split its rows into several files")
    if unused := [column.name for column in candidates if column not in columns]:
        table.warn(
            f"these columns hold ids or no numbers, and are no features: {first_few(unused)}."
        )
    words = table.tidy_column(table["label"].name)
    wordless = words.where(lambda cell: not cell)  # "none", "null" and "." are words here
    if wordless.all():
        raise table.unclear("none of its rows has a word", "Name the column with --column label=")
    table.report_dropped(wordless, "rows without a word")
    values = np.column_stack([table.numbers("feature", column) for column in columns])
    rows = np.flatnonzero(~wordless)
    if _ends_in_summary(words.cells(rows), values[rows]):
        table.warn(f"a closing summary row was left out (line {table.grid.lines[rows[-1]]:,}).")
        rows = rows[:-1]
    names = [column.name for column in columns]
    features = WordTable("features", table.file.name, names, words.cells(rows), values[rows])
    return replace(table.contents("feature-table"), word_tables=[features])
