"""Write a table as CSV, Excel or Parquet. Missing values are empty, and text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.scratch import scratch_folder
from gazelens.tables import AnyRow

Cell = str | float | bool | None
_EXCEL_ROWS = 1_048_576
# What a spreadsheet would compute. Dashes alone and plain numbers are harmless.
# One that begins with the guarding apostrophe gets another, so that the guard can be taken off.
_FORMULA = re.compile(r"'*\s*(?![-+=@]+$|[-+]?\d*\.?\d+$)[-+=@]")


@dataclass(frozen=True)
class Table:
    """Column names with their types, and rows, which may be streamed. None or NaN is missing."""

    columns: Mapping[str, type]
    rows: Iterable[Sequence[Cell]]

    @classmethod
    def of(cls, records: Sequence[AnyRow]) -> "Table":
        """For CSV, which needs no types. A list becomes one cell."""
        columns = list(dict.fromkeys(name for record in records for name in record))
        rows = [[_as_cell(record.get(name)) for name in columns] for record in records]
        return cls(dict.fromkeys(columns, object), rows)


def _as_cell(value: Cell | list[object]) -> Cell:
    return "; ".join(map(str, value)) if isinstance(value, list) else value


def _is_missing(cell: Cell) -> bool:
    return cell is None or cell != cell  # only NaN differs from itself


def _batches(rows: Iterable[Sequence[Cell]], size: int) -> Iterator[list[Sequence[Cell]]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"  # as Excel and R both read them
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return None if _is_missing(cell) else cell


def unguarded(cell: str) -> str:
    """A cell of our CSV without the apostrophe that keeps it from being run as a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_chunks(table: Table) -> Iterator[bytes]:
    """Stream the table as UTF-8 CSV, with an apostrophe before text that looks like a formula."""
    yield "\ufeff".encode()  # without the mark, Excel takes UTF-8 for a local encoding
    for batch in _batches(chain([list(table.columns)], table.rows), 5000):
        buffer = io.StringIO()
        csv.writer(buffer).writerows([_csv_cell(cell) for cell in row] for row in batch)
        yield buffer.getvalue().encode()


def _write_csv(table: Table, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(csv_chunks(table))


def _write_excel(table: Table, path: Path) -> None:
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "tmpdir": path.parent}
    with path.open("wb") as file, Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([list(table.columns)], table.rows)):
            if number == _EXCEL_ROWS:
                raise GazelensError(
                    f"This table has more than Excel's {_EXCEL_ROWS:,} rows. Export it as .csv "
                    "or .parquet, or name fewer sources."
                )
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(number, column, cell)
                elif not _is_missing(cell):
                    sheet.write(number, column, cell)


def _write_parquet(table: Table, path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[cell_type]) for name, cell_type in table.columns.items()])

    def as_arrow(batch: list[Sequence[Cell]]) -> pa.Table:
        columns = []
        for cell_type, cells in zip(table.columns.values(), zip(*batch, strict=True), strict=True):
            columns.append([None if _is_missing(cell) else cell_type(cell) for cell in cells])
        return pa.table(columns, schema=schema)

    # A row group of 100,000 rows is put together from pieces: Python's objects are far larger.
    pieces = map(as_arrow, _batches(table.rows, 5000))
    with ParquetWriter(path, schema) as parquet_file:
        while group := list(islice(pieces, 20)):
            parquet_file.write_table(pa.concat_tables(group))


_WRITE_BY_SUFFIX: dict[str, Callable[[Table, Path], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}


def write_table(table: Table, path: Path) -> None:
    """Write in the format that the path's suffix names. The file appears whole or not at all."""
    write = _WRITE_BY_SUFFIX.get(path.suffix.lower())
    if write is None:
        raise GazelensError(
            f"Cannot write {path}: its name must end in {', '.join(_WRITE_BY_SUFFIX)}."
        )
    try:
        with scratch_folder(path.parent) as scratch:
            write(table, scratch / path.name)
            (scratch / path.name).replace(path)
    except OSError as error:
        raise GazelensError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder exists and "
            "that no other program has the file open."
        ) from error


def typed_table(records: Sequence[AnyRow]) -> Table:
    """A view's rows, with the types that Excel and Parquet need."""
    table = Table.of(records)
    rows = [[str(cell) if isinstance(cell, dict) else cell for cell in row] for row in table.rows]
    columns = {
        name: _column_type(row[index] for row in rows) for index, name in enumerate(table.columns)
    }
    return Table(columns, rows)


def _column_type(cells: Iterable[Cell]) -> type:
    types = {type(cell) for cell in cells if cell is not None}
    if len(types) == 1:
        return types.pop()
    return float if types <= {int, float} else str
