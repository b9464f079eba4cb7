"""A table as columns of text. Each distinct cell is kept once, which keeps large files small."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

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
    """Whether the cell is empty, or holds a usual mark for no value, such as NA or a full stop."""
    return cell.strip().lower() in _MISSING


@dataclass(frozen=True, eq=False)
class Column:
    """A dictionary-encoded column of text. `column[row]` is a cell."""

    name: str
    codes: Ints  # (rows,): each cell's index in `distinct`
    distinct: pa.Array  # of strings

    @classmethod
    def from_codes(cls, name: str, codes: Ints, cells: Sequence[str]) -> "Column":
        """The column whose row i holds `cells[codes[i]]`. `cells` may repeat."""
        encoded = _dictionary_encode(pa.array(cells, pa.large_string()))
        return cls(name, encoded.indices.to_numpy()[codes], encoded.dictionary)

    @cached_property
    def values(self) -> list[str]:
        """The distinct cells, by code."""
        return list(self.distinct.to_pylist())

    @cached_property
    def sample(self) -> list[str]:
        """Up to 500 of the first distinct cells, stripped and without the missing ones."""
        cells = self.distinct[:500].to_pylist()
        return [cell.strip() for cell in cells if not is_missing(cell)]

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def cells(self, rows: Ints) -> list[str]:
        values = self.values
        return [values[code] for code in self.codes[rows].tolist()]

    def where(self, test: Callable[[str], object]) -> Mask:
        """(rows,): whether each cell passes the test, which runs once for each distinct cell."""
        return np.array([bool(test(value)) for value in self.values], dtype=bool)[self.codes]

    def mapped(self, change: Callable[[str], str]) -> "Column":
        """A copy with `change` applied to every cell."""
        return Column.from_codes(self.name, self.codes, [change(value) for value in self.values])


@dataclass(eq=False)
class Grid:
    """A file's columns by name, and what there is to tell or ask the user about them."""

    name: str
    columns: dict[str, Column]
    lines: Ints  # (rows,): each row's line in the file, from 1
    point_is_decimal: bool = False  # unless the numbers themselves say otherwise
    float_columns: frozenset[str] = frozenset()  # the file holds these as numbers, not as text
    warnings: list[str] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)  # by the hint that would answer each
    notes: Counter[str] = field(default_factory=Counter)  # what was dropped or mended: how often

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
    """Refuses the table of the file `name` if it is empty or past the size limits."""
    if not rows or not columns:
        raise BadFile(name, "the table has no rows", "Export it again with its data")
    for size, limit, noun in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            cure = "Split it into several files, or export fewer columns"
            raise BadFile(name, f"the table has more than {limit:,} {noun}", cure)


def fill_grid(grid: Grid, header: Sequence[str], batches: Iterable[tuple[Ints, pa.Table]]) -> None:
    """Gives an empty grid its columns and line numbers.

    Each batch has its rows' line numbers, and an Arrow table of strings without nulls.
    """
    chunks_by_column: list[list[pa.DictionaryArray]] = [[] for _ in header]
    lines: list[Ints] = []
    rows = 0
    for line_numbers, table in batches:
        lines.append(line_numbers)
        rows += len(line_numbers)
        check_size(grid.name, rows, len(header))
        for chunks, cells in zip(chunks_by_column, table.columns, strict=True):
            chunks.append(_dictionary_encode(cells.dictionary_encode().combine_chunks()))
        del table  # before the next is made
    check_size(grid.name, rows, len(header))
    grid.lines = np.concatenate(lines)
    _add_columns(grid, header, chunks_by_column)


def _add_columns(
    grid: Grid, header: Sequence[str], chunks_by_column: Sequence[list[pa.DictionaryArray]]
) -> None:
    """Repeated names get a number, and a column with neither name nor values is left out."""
    repeats: Counter[str] = Counter()
    for position, (cell, chunks) in enumerate(zip(header, chunks_by_column, strict=True), 1):
        name = written = " ".join(cell.split()) or f"column {position}"
        while name in grid.columns:
            repeats[written] += 1
            name = f"{written} ({repeats[written] + 1})"
        column = _join_chunks(name, chunks)
        chunks.clear()
        pa.default_memory_pool().release_unused()  # or the chunks would stay beside the columns
        if cell.strip() or column.sample:
            grid.columns[name] = column
    if repeats:
        name = next(iter(repeats))
        grid.warnings.append(
            f"{grid.name} has several columns named {name!r}. The second is now '{name} (2)'."
        )


def _dictionary_encode(cells: pa.Array) -> pa.DictionaryArray:
    """With the narrowest integer type for the codes, as they are most of a large table's memory."""
    encoded = cells.dictionary_encode()
    narrow = pa.from_numpy_dtype(np.min_scalar_type(-len(encoded.dictionary) - 1))
    return encoded.cast(pa.dictionary(narrow, pa.large_string()))


def _join_chunks(name: str, chunks: Sequence[pa.DictionaryArray]) -> Column:
    cells = pa.concat_arrays([chunk.dictionary for chunk in chunks])
    merged = _dictionary_encode(pc.replace_substring(cells, "\0", ""))  # no database takes NUL
    codes, start = [], 0
    for chunk in chunks:
        codes.append(merged.indices[start:].take(chunk.indices).to_numpy())
        start += len(chunk.dictionary)
    return Column(name, np.concatenate(codes), merged.dictionary)
