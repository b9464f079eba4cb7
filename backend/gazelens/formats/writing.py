"""Write a table as CSV, Excel or Parquet. Missing values are empty, and text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.scratch import scratch_folder
from gazelens.tables import Json

Cell = str | float | bool | None
_EXCEL_ROWS = 1_048_576
# What a spreadsheet would compute. Dashes alone and plain numbers are harmless.
# One that begins with the guarding apostrophe gets another, so that the guard can be taken off.
_FORMULA = re.compile(r"'*\s*(?![-+=@]+$|[-+]?\d*\.?\d+$)[-+=@]")


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, type]
    rows: Iterable[Sequence[Cell]]

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Any]]) -> "Table":
        """For CSV, which needs no types. A list becomes one cell."""
        columns = list(dict.fromkeys(name for record in records for name in record))
        rows: list[list[Any]] = [[record.get(name) for name in columns] for record in records]
        joined = (
            ["; ".join(map(str, c)) if isinstance(c, list) else c for c in row] for row in rows
        )
        return cls(dict.fromkeys(columns, object), joined)


def _batches(rows: Iterable[Sequence[Cell]], size: int) -> Iterator[list[Sequence[Cell]]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"  # as Excel and R both read them
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return None if cell != cell else cell


def unguarded(cell: str) -> str:
    """A cell of our CSV as it was before it was written."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_chunks(table: Table) -> Iterator[bytes]:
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
                elif cell is not None and cell == cell:
                    sheet.write(number, column, cell)


def _write_parquet(table: Table, path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in table.columns.items()])

    def as_arrow(batch: list[Sequence[Cell]]) -> Any:
        columns = [
            [None if cell is None or cell != cell else kind(cell) for cell in column]
            for kind, column in zip(table.columns.values(), zip(*batch, strict=True), strict=True)
        ]
        return pa.table(columns, schema=schema)

    # A row group of 100,000 rows is put together from pieces: Python's objects are far larger.
    pieces = map(as_arrow, _batches(table.rows, 5000))
    with ParquetWriter(path, schema) as writer:
        while group := list(islice(pieces, 20)):
            writer.write_table(pa.concat_tables(group))


WRITERS: dict[str, Callable[[Table, Path], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}


def write_table(table: Table, path: Path) -> None:
    """The file appears whole or not at all."""
    write = WRITERS.get(path.suffix.lower())
    if write is None:
        raise GazelensError(f"Cannot write {path}: its name must end in {', '.join(WRITERS)}.")
    try:
        with scratch_folder(path.parent) as scratch:
            write(table, scratch / path.name)
            (scratch / path.name).replace(path)
    except OSError as error:
        raise GazelensError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder exists and "
            "that no other program has the file open."
        ) from error


def typed_table(records: Sequence[Json]) -> Table:
    """A view's rows, with the types that Excel and Parquet need."""
    table = Table.of(records)
    rows = [[str(cell) if isinstance(cell, dict) else cell for cell in row] for row in table.rows]
    columns: dict[str, type] = {}
    for number, name in enumerate(table.columns):
        kinds = {type(row[number]) for row in rows} - {type(None)}
        columns[name] = kinds.pop() if len(kinds) == 1 else float if kinds <= {int, float} else str
    return Table(columns, rows)
