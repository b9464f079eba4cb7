"""A table as columns of text. Each distinct cell is kept once, which keeps large files small."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gazelens.arrays import Ints, Mask
from gazelens.formats.files import MAX_COLUMNS, MAX_ROWS, BadFile

MAX_CELLS = 1_000_000_000
_SHOWN_ROWS = 5
_MISSING = {"", ".", "na", "n/a", "nan", "null", "<na>", "#n/a", "-", "undefined", "none"}
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    codes: Ints  # for each row, its place in `distinct`
    distinct: Any  # an Arrow array of strings

    @classmethod
    def from_codes(cls, name: str, codes: Ints, cells: Sequence[str]) -> "Column":
        """`cells` may repeat."""
        encoded = _encoded(pa.array(cells, pa.large_string()))
        return cls(name, encoded.indices.to_numpy()[codes], encoded.dictionary)

    @cached_property
    def values(self) -> list[str]:
        return list(self.distinct.to_pylist())

    @cached_property
    def sample(self) -> list[str]:
        """The first distinct cells that hold something."""
        cells = self.distinct[:500].to_pylist()
        return [cell.strip() for cell in cells if not is_missing(cell)]

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def cells(self, rows: Ints) -> list[str]:
        values = self.values
        return [values[code] for code in self.codes[rows].tolist()]

    def where(self, test: Callable[[str], object]) -> Mask:
        return np.array([bool(test(value)) for value in self.values], dtype=bool)[self.codes]

    def mapped(self, change: Callable[[str], str]) -> "Column":
        return Column.from_codes(self.name, self.codes, [change(value) for value in self.values])


@dataclass(eq=False)
class Grid:
    name: str
    columns: dict[str, Column]
    lines: Ints
    point_is_decimal: bool = False  # unless the numbers themselves say otherwise
    floats: frozenset[str] = frozenset()  # columns that the file holds as numbers, not as text
    warnings: list[str] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self.lines)

    def keep_only(self, names: Collection[str]) -> None:
        """Frees the other columns' rows, but for the first ones, which a preview shows."""
        for name, column in self.columns.items():
            if name not in names:
                self.columns[name] = replace(column, codes=column.codes[:_SHOWN_ROWS].copy())

    def first_rows(self, count: int = _SHOWN_ROWS) -> list[list[str]]:
        return [
            [column.distinct[int(column.codes[row])].as_py() for column in self.columns.values()]
            for row in range(min(count, len(self)))
        ]


def check_size(name: str, rows: int, columns: int) -> None:
    if not rows or not columns:
        raise BadFile(name, "the table has no rows", "Export it again with its data")
    for size, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            cure = "Split it into several files, or export fewer columns"
            raise BadFile(name, f"the table has more than {limit:,} {what}", cure)


def fill(grid: Grid, header: Sequence[str], batches: Iterable[tuple[Ints, Any]]) -> None:
    """Each batch has its rows' line numbers, and an Arrow table of strings without nulls."""
    chunks: list[list[Any]] = [[] for _ in header]
    lines: list[Ints] = []
    rows = 0
    for numbers, table in batches:
        lines.append(numbers)
        rows += len(numbers)
        check_size(grid.name, rows, len(header))
        for chunk, cells in zip(chunks, table.columns, strict=True):
            chunk.append(_encoded(cells.dictionary_encode().combine_chunks()))
        del table  # before the next is made
    check_size(grid.name, rows, len(header))
    grid.lines = np.concatenate(lines)
    seen: Counter[str] = Counter()
    for place, (cell, chunk) in enumerate(zip(header, chunks, strict=True), 1):
        name = written = " ".join(cell.split()) or f"column {place}"
        while name in grid.columns:
            seen[written] += 1
            name = f"{written} ({seen[written] + 1})"
        column = _joined(name, chunk)
        chunk.clear()
        pa.default_memory_pool().release_unused()  # or the chunks would stay beside the columns
        if cell.strip() or column.sample:
            grid.columns[name] = column
    if seen:
        twice = next(iter(seen))
        grid.warnings.append(
            f"{grid.name} has several columns named {twice!r}. The second is now '{twice} (2)'."
        )


def _encoded(cells: Any) -> Any:
    """With the narrowest codes, as they are most of a large table's memory."""
    encoded = cells.dictionary_encode()
    narrow = pa.from_numpy_dtype(np.min_scalar_type(-len(encoded.dictionary) - 1))
    return encoded.cast(pa.dictionary(narrow, pa.large_string()))


def _joined(name: str, chunks: Sequence[Any]) -> Column:
    cells = pa.concat_arrays([chunk.dictionary for chunk in chunks])
    merged = _encoded(pc.replace_substring(cells, "\0", ""))  # no database takes NUL
    codes, start = [], 0
    for chunk in chunks:
        codes.append(merged.indices[start:].take(chunk.indices).to_numpy())
        start += len(chunk.dictionary)
    return Column(name, np.concatenate(codes), merged.dictionary)
