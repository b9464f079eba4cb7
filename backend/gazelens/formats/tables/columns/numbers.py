"""Numbers as they are written in any country, and cells as typed values."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from gazelens.formats.tables.files.grid import is_missing

Value = str | int | float | bool
_LARGEST = 1e19  # nanoseconds since 1970 fit; nothing computed from it overflows
_THOUSANDS_MARKS = {".": ", '’", ",": ". '’"}
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, groups in _THOUSANDS_MARKS.items()
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", groups) for mark, groups in _THOUSANDS_MARKS.items()}
_is_simple = re.compile(
    r"-?[0-9]{1,18}(?:\.[0-9]{1,20})?"
).fullmatch  # most cells, and the quick way
_AMBIGUOUS = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "correct", "right"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "incorrect", "wrong"), False),
}


def parse_number(cell: str, decimal: str) -> float | None:
    """The cell's value with `decimal` as the decimal mark, or None if it is then no number."""
    if decimal == "." and _is_simple(cell):
        return float(cell)
    cell = cell.strip()
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if len(cell) > 60 or not _PATTERNS[decimal].fullmatch(cell):
        return None
    value = float(cell.translate(_TO_PYTHON[decimal]))
    return value if math.fabs(value) < _LARGEST else None


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def is_ambiguous(cell: str) -> bool:
    """Whether it is like 1.234: a little over one in London, and over a thousand in Berlin."""
    return bool(_AMBIGUOUS.fullmatch(cell.strip()))


def proven_marks(cells: Iterable[str]) -> list[str]:
    """For each cell that is a number under one decimal mark only, that mark."""
    marks = []
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = parse_number(cell, ".") is not None, parse_number(cell, ",") is not None
            if point != comma:
                marks.append("." if point else ",")
    return marks


def parse_bool(cell: str) -> bool | None:
    """True for such as 1, yes or correct, False for their opposites, and None for any other."""
    return _TRUTH.get(cell.strip().lower())


def bool_as_digit(cell: str) -> str:
    """A truth value written as 1 or 0. Any other cell stays as it is."""
    value = parse_bool(cell)
    return cell if value is None else str(int(value))


def typed_values(cells: Sequence[str], decimal: str | None) -> list[Value | None]:
    """The cells as values of one type: bool, int, float or else str. A missing one is None.

    Where the decimal mark is unknown (None), 1.234 stays text.
    """
    present = [cell.strip() for cell in cells if not is_missing(cell)]
    numbers = [_parse_quantity(cell, decimal) for cell in present]
    values: list[Value | None]
    if all(cell.lower() in ("true", "false") for cell in present):
        values = [parse_bool(cell) for cell in present]
    elif None in numbers:
        # Among names, "none" is a level like any other.
        return [cell.strip() if holds_name(cell) else None for cell in cells]
    elif all(value is not None and value.is_integer() for value in numbers):
        values = [int(value or 0) for value in numbers]
    else:
        values = list(numbers)
    by_cell = dict(zip(present, values, strict=True))
    return [by_cell.get(cell.strip()) for cell in cells]


def holds_name(cell: str) -> bool:
    """Whether a cell among names is not missing. There, "none" and "-" are names like any other."""
    return not is_missing(cell) or cell.strip().lower() in ("none", "-")


def _parse_quantity(cell: str, decimal: str | None) -> float | None:
    """Codes such as 007, and ids too long for a float, are not quantities."""
    if re.fullmatch(r"0\d+|-?\d{16,}", cell) or (decimal is None and is_ambiguous(cell)):
        return None
    return parse_number(cell, decimal or ".")
