"""The columns that describe whole trials or items: conditions, responses and free variables."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.formats.tables.columns.numbers import Value, holds_name, is_number, typed_values
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import Column
from gazelens.wording import count

# Data Viewer's columns about one fixation, area or sample, even where they happen not to vary.
ROW_LEVEL_PREFIXES = (
    "CURRENT_",
    "NEXT_",
    "PREVIOUS_",
    "IA_",
    "LEFT_",
    "RIGHT_",
    "SAMPLE_",
    "column ",
)


class TrialColumns:
    """What the columns say of whole trials, given each trial's rows."""

    def __init__(self, table: Table, trials: Sequence[Ints]) -> None:
        self.table = table
        self.first_rows = np.array([rows[0] for rows in trials])
        self.rows = np.concatenate(trials)
        self.starts = np.cumsum([0, *(len(rows) for rows in trials[:-1])])  # in `self.rows`

    def varies(self, column: Column) -> Mask:
        """(trials,): whether the column changes within each."""
        codes = column.codes[self.rows]
        lowest: Ints = np.minimum.reduceat(codes, self.starts)
        return np.less(lowest, np.maximum.reduceat(codes, self.starts))

    def of_role(self, role: str) -> list[str | None]:
        """Each trial's value of the role. None where it is missing, or changes within the trial."""
        if role not in self.table:
            return [None] * len(self.first_rows)
        column = self.table.ids(role)
        varies = self.varies(column)
        # Between trials, A and a may be two conditions. Within one, they are one.
        if varies.any():
            respelled = _in_usual_spelling(column)
            if not self.varies(respelled).any():
                column, varies = respelled, np.zeros_like(varies)
        if varies.any():
            self.table.warn(
                f"{column.name!r} changes within {count(int(varies.sum()), 'trial')}, where it is "
                f"not used as the role {role}."
            )
        cells = zip(column.cells(self.first_rows), varies.tolist(), strict=True)
        return [cell if holds_name(cell) and not mixed else None for cell, mixed in cells]

    def constant_columns(self) -> list[Column]:
        """The trials' variables. A trial's number is one, as it gives the order of reading."""
        table = self.table
        columns = [
            column for column in spare_columns(table) if column.name not in table.stored_columns
        ]
        is_one_column = len(table.roles.get("trial", ())) == 1
        if is_one_column and all(map(is_number, table["trial"].cells(self.first_rows))):
            columns.insert(0, table.ids("trial"))
        return [
            column
            for column in columns
            if not column.name.startswith(ROW_LEVEL_PREFIXES) and not self.varies(column).any()
        ]


def _in_usual_spelling(column: Column) -> Column:
    """Cells that differ only in case or a full stop get the most frequent of their spellings."""
    usual: dict[str, str] = {}
    for code in np.argsort(-np.bincount(column.codes, minlength=len(column.values)), kind="stable"):
        usual.setdefault(_folded(column.values[code]), column.values[code])
    return column.mapped(lambda cell: usual[_folded(cell)])


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold().rstrip(".")


def spare_columns(table: Table) -> list[Column]:
    """The columns without a role, and the parts of an id, by which one may want to filter."""
    used = {names[0] for role, names in table.roles.items() if len(names) == 1}
    used.update(*(table.roles.get(role, ()) for role in ("labels", "choices", "references")))
    return [column for name, column in table.grid.columns.items() if name not in used]


def row_variables(table: Table, columns: Sequence[Column], rows: Ints) -> list[dict[str, Value]]:
    """For each of the rows, its typed values by column name, without the missing ones."""
    records: list[dict[str, Value]] = [{} for _ in range(len(rows))]
    for column in columns:
        codes, indices = np.unique(column.codes[rows], return_inverse=True)
        values = typed_values(column.distinct.take(codes).to_pylist(), table.decimal_mark(column))
        for record, index in zip(records, indices.tolist(), strict=True):
            value = values[index]
            if value is not None:
                record[column.name] = value
    return records
