"""Find the header among a table's first rows: titles and notes may stand above it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gazelens.formats.tables.columns.numbers import is_number
from gazelens.formats.tables.columns.roles import KNOWN_NAMES, plain
from gazelens.formats.tables.files.grid import is_missing

OPENING_ROWS = 100


@dataclass(frozen=True)
class Header:
    cells: list[str]
    skip: int  # the rows before the data
    known: int  # how many of its names have a meaning to us
    numeric: bool  # whether a column below holds numbers only


def find_header(rows: Sequence[list[str]]) -> Header | None:
    """The row with the most familiar names, else the first of a block of equally wide rows."""
    filled = [place for place, row in enumerate(rows) if _filled(row) > 1]
    scores = [_known(rows[place]) if _is_names(rows[place]) else 0 for place in filled]
    if scores and (best := max(scores)):
        place = filled[scores.index(best)]
        above = [rows[other] for other in filled if other < place]
        fits = _is_block(rows[place], rows[place + 1 :])
        widest = all(_filled(row) < _filled(rows[place]) + best - 1 for row in above)
        # A familiar word or two, such as "time", may as well be words of the data or of a note.
        if best > 2 or (best > 1 and not above) or (fits and widest):
            return Header(rows[place], place + 1, best, _has_numbers(rows[place + 1 :]))
    most = max((_filled(rows[place]) for place in filled), default=0)
    for place in filled[: OPENING_ROWS // 4]:
        row, below = rows[place], rows[place + 1 :]
        if 3 * _filled(row) > 2 * most and _is_block(row, below) and _is_dense(rows):
            if _is_names(row):
                return Header(row, place + 1, 0, _has_numbers(below))
            return Header([""] * len(row), place, 0, _has_numbers(rows[place:]))
    return None


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _known(row: list[str]) -> int:
    return len({plain(cell) for cell in row} & KNOWN_NAMES)


def _is_names(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    odd = sum(
        is_number(cell) or len(cell) > 80 or bool(re.search(r"^[{\[<]|\s.*[.!?]$", cell))
        for cell in cells
    )
    return odd == 0 or 2 * odd <= _known(row) - 1


def _is_block(header: list[str], below: Sequence[list[str]]) -> bool:
    rows = [row for row in below if _filled(row[1:]) or (_filled(row) and row[0][0] != "#")]
    fitting = sum(len(row) >= len(header) and not _filled(row[len(header) :]) for row in rows)
    return bool(rows) and fitting >= 0.8 * len(rows)


def _is_dense(rows: Sequence[list[str]]) -> bool:
    """Notes with a few tabs in them are no table."""
    sizes = [size for row in rows if (size := _filled(row))]
    return 2 * sum(size > 1 for size in sizes) > len(sizes)


def _has_numbers(rows: Sequence[list[str]]) -> bool:
    for column in zip(*(row for row in rows[:20] if _filled(row) > 1), strict=False):
        cells = [cell for cell in column if not is_missing(cell)]
        if cells and all(map(is_number, cells)):
            return True
    return False
