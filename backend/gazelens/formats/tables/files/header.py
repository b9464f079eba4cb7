"""Find the header among a table's first rows: titles and notes may stand above it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.formats.tables.columns.numbers import is_number
from gazelens.formats.tables.columns.roles import KNOWN_NAMES, plain_name
from gazelens.formats.tables.files.grid import is_missing

OPENING_ROWS = 100


@dataclass(frozen=True)
class Header:
    """A table's row of column names. All cells are empty if the table has no such row."""

    cells: list[str]
    skip: int  # the rows before the data
    known_names: int  # how many of its names are in KNOWN_NAMES
    has_numbers: bool  # whether a column below holds numbers only


def find_header(rows: Sequence[list[str]]) -> Header | None:
    """The row with the most known names, else the first of a block of equally wide rows.

    None if the rows do not look like a table.
    """
    candidates = [index for index, row in enumerate(rows) if _count_filled(row) > 1]
    return _header_by_names(rows, candidates) or _header_by_shape(rows, candidates)


def _header_by_names(rows: Sequence[list[str]], candidates: list[int]) -> Header | None:
    scores = [
        _count_known(rows[index]) if _looks_like_names(rows[index]) else 0 for index in candidates
    ]
    known_names = max(scores, default=0)
    if not known_names:
        return None
    best = candidates[scores.index(known_names)]
    names, below = rows[best], rows[best + 1 :]
    above = [rows[index] for index in candidates if index < best]
    is_widest = all(_count_filled(row) < _count_filled(names) + known_names - 1 for row in above)
    # A familiar word or two, such as "time", may as well be words of the data or of a note.
    has_enough_names = known_names > (2 if above else 1)
    if has_enough_names or (is_widest and _is_block(names, below)):
        return Header(names, best + 1, known_names, _has_numbers(below))
    return None


def _header_by_shape(rows: Sequence[list[str]], candidates: list[int]) -> Header | None:
    widest = max((_count_filled(rows[index]) for index in candidates), default=0)
    for index in candidates[: OPENING_ROWS // 4]:
        row, below = rows[index], rows[index + 1 :]
        if 3 * _count_filled(row) > 2 * widest and _is_block(row, below) and _is_dense(rows):
            if _looks_like_names(row):
                return Header(row, index + 1, 0, _has_numbers(below))
            return Header([""] * len(row), index, 0, _has_numbers(rows[index:]))
    return None


def _count_filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _count_known(row: list[str]) -> int:
    return len({plain_name(cell) for cell in row} & KNOWN_NAMES)


def _looks_like_names(row: list[str]) -> bool:
    """Known names outweigh a few cells that look like data."""
    data_cells = sum(_looks_like_data(cell.strip()) for cell in row if cell.strip())
    return data_cells == 0 or 2 * data_cells < _count_known(row)


def _looks_like_data(cell: str) -> bool:
    """A number, a long text, a sentence, or JSON or markup."""
    return is_number(cell) or len(cell) > 80 or bool(re.search(r"^[{\[<]|\s.*[.!?]$", cell))


def _is_block(header: list[str], below: Sequence[list[str]]) -> bool:
    """Whether most rows below, apart from comments and empty ones, are as wide as the header."""
    rows = [
        row for row in below if _count_filled(row[1:]) or (_count_filled(row) and row[0][0] != "#")
    ]
    fitting = sum(len(row) >= len(header) and not _count_filled(row[len(header) :]) for row in rows)
    return bool(rows) and fitting >= 0.8 * len(rows)


def _is_dense(rows: Sequence[list[str]]) -> bool:
    """Notes with a few tabs in them are no table."""
    sizes = [size for size in map(_count_filled, rows) if size]
    return 2 * sum(size > 1 for size in sizes) > len(sizes)


def _has_numbers(rows: Sequence[list[str]]) -> bool:
    for column in zip(*(row for row in rows[:20] if _count_filled(row) > 1), strict=False):
        cells = [cell for cell in column if not is_missing(cell)]
        if cells and all(map(is_number, cells)):
            return True
    return False
