"""Every other number that a table gives to its words, as a measure under its own name."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.files import BadFile
from gazelens.formats.naming import UniqueNames
from gazelens.formats.tables.columns.numbers import bool_as_digit, is_number
from gazelens.formats.tables.columns.roles import is_id_name, plain_name
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import Column
from gazelens.gaze.measures import is_imported

MAX_IMPORTED_VALUES = 25_000_000  # of one table, unless the user names its columns
_MISSING_CODES = (-99, -999, -9999, -99999)
_INFINITE = re.compile(r"\s*[-+]?inf(inity)?\s*", re.IGNORECASE)
# The other columns of the export of trials.
_RESERVED_NAMES = re.compile(
    r"(text|item)_id|version|reader|condition|repetition|group|simulated|pointer_data|"
    r"word(_index)?|skipped|response|correct"
)


def holds_amounts(column: Column) -> bool:
    """Whether it has numbers or truth values, other than those that say which word or row it is."""
    cells = column.sample
    if not cells or is_id_name(column.name):
        return False
    return 2 * sum(map(is_number, cells)) > len(cells) or _holds_booleans(column)


def _holds_booleans(column: Column) -> bool:
    return all(cell.lower() in ("true", "false", "yes", "no") for cell in column.sample)


def imported_measures(table: Table, columns: Sequence[Column]) -> dict[str, Floats]:
    """(rows,) for each column, NaN where missing, under a name that is fit for a measure.

    A column with a faulty cell is left out with a warning, unless the user has chosen it.
    """
    names, measures = UniqueNames(), {}
    for column in columns:
        try:
            values = _measure_values(table, column)
        except BadFile as error:
            if "values" in table:
                raise
            table.grid.warnings.append(f"A column was not kept. {error}")
            continue
        measures[names.claim(_measure_name(column))] = values
        table.stored_columns.add(column.name)
    return measures


def measure_columns(table: Table, varies: Callable[[Column], bool]) -> list[Column]:
    """The columns to import as measures: the user's choice, else the numeric ones without a role.

    `varies` says whether a column changes within a trial; if not, it is a trial's variable.
    """
    if "values" in table:
        return [table.grid.columns[name] for name in table.roles["values"]]
    for role in ("correct", "response"):  # in a maze task, each word has one
        if role in table and holds_amounts(table[role]) and varies(table[role]):
            del table.roles[role]
    ignored = table.layout.ignored if table.layout else ""
    columns = []
    for column in table.unused_columns():
        if not holds_amounts(column) or re.fullmatch(ignored, plain_name(column.name)):
            continue
        if column.name.startswith("IA_") or varies(column):
            columns.append(column)
    limit = max(1, MAX_IMPORTED_VALUES // len(table))
    if len(columns) > limit:
        table.warn(
            f"it is so large that only {limit} of its {len(columns)} other measures were kept. "
            "Choose them with --column values=NAME+NAME."
        )
    return columns[:limit]


def _measure_name(column: Column) -> str:
    """Fit for a source's name, which has no spaces or commas, and for a column of an export."""
    name = re.sub(r"[^\w.-]+", "_", column.name.replace("%", " percent")).strip("_")[:80] or "value"
    return name if is_imported(name) and not _RESERVED_NAMES.fullmatch(name) else f"{name}_reported"


def _measure_values(table: Table, column: Column) -> Floats:
    if _holds_booleans(column):
        column = column.mapped(bool_as_digit)
    if any(map(_INFINITE.fullmatch, column.values)):  # such as the logarithm of 0
        table.warn(f"infinite values in {column.name!r} were read as missing.")
        column = column.mapped(lambda cell: "" if _INFINITE.fullmatch(cell) else cell)
    values = table.numbers("values", column)
    code = _missing_code(values)
    if code is not None:
        table.warn(f"{code:g} in {column.name!r} was read as missing.")
        values[values == code] = np.nan
    if table.layout and plain_name(column.name) in table.layout.redefined_times.split():
        values[values == 0] = np.nan
    return values


def _missing_code(values: Floats) -> float | None:
    """A usual code that lies far from all other values, which may be negative themselves."""
    lowest = float(np.nanmin(values, initial=0))
    if lowest != -1 and lowest not in _MISSING_CODES:
        return None
    others = values[values > lowest]
    if lowest == -1:  # among times in milliseconds
        return lowest if len(others) and others.min() >= 0 and np.median(others) > 50 else None
    return lowest if others.min(initial=0) > lowest / 2 else None
