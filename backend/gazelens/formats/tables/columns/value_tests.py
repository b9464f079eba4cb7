"""Tests of whether a column's values fit a role that its name suggests."""

import re
from collections.abc import Callable

import numpy as np

from gazelens.formats.tables.columns.numbers import is_number, parse_bool
from gazelens.formats.tables.files.grid import Column

NUMBERED_WORD = re.compile(r"(.*)_\d+", re.DOTALL)  # the_0, the_1: a word and its occurrence


def accept_any(column: Column) -> bool:
    """The test of a role that any values fit."""
    return True


def _all_cells(column: Column, test: Callable[[str], object]) -> bool:
    return bool(column.sample) and all(map(test, column.sample))


def _most_cells(column: Column, test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in column.sample) > len(column.sample)


def _is_sentence(cell: str) -> bool:
    """Three words, or a run of a script that writes no spaces."""
    return len(cell.split()) > 2 or bool(re.search("[\u0e00-\u0eff\u3040-\u9fff]{6}", cell))


def holds_ids(column: Column) -> bool:
    """Whether it has values, and most are too short to be texts."""
    return bool(column.sample) and not _most_cells(column, lambda cell: len(cell.split()) > 8)


def is_not_numeric(column: Column) -> bool:
    """Whether it holds anything but numbers, or nothing at all."""
    return not _all_cells(column, is_number)


def is_mostly_numeric(column: Column) -> bool:
    """Whether most of its values are numbers."""
    return _most_cells(column, is_number)


def holds_words(column: Column) -> bool:
    """Whether it holds words, perhaps numbered as in the_0. An id such as w12 or 1-5-1 is none."""
    if _most_cells(column, lambda cell: re.fullmatch(r"\D*[^\W\d]\D*", cell)):
        return True
    return _all_cells(column, NUMBERED_WORD.fullmatch)


def holds_row_numbers(column: Column) -> bool:
    """Whether it holds whole numbers that change from row to row, unlike a trial's position."""
    changes = int(np.count_nonzero(np.diff(column.codes)))
    return _all_cells(column, str.isdigit) and 2 * changes >= len(column.codes) - 1


def holds_truth_values(column: Column) -> bool:
    """Whether it holds truth values, with perhaps -1 for none."""
    return _all_cells(column, lambda cell: parse_bool(cell) is not None or cell.startswith("-1"))


def _holds_sentences(column: Column) -> bool:
    return _most_cells(column, _is_sentence)


def _may_hold_area_ids(column: Column) -> bool:
    return not column.sample or _most_cells(column, lambda cell: is_number(cell.strip("[]")))


def _holds_page_numbers(column: Column) -> bool:
    return _all_cells(column, lambda cell: re.fullmatch(r"\d{1,9}([.,]0)?", cell))


def _holds_event_types(column: Column) -> bool:
    pattern = r"e?fix(ation)?s?|e?sac(c|cade)?s?"
    return any(re.fullmatch(pattern, cell.lower()) for cell in column.sample)


# What a column's values must be like for it to get the role by its name.
VALUE_TESTS: dict[str, Callable[[Column], bool]] = {
    "text": _holds_sentences,
    "text_id": holds_ids,
    "label": is_not_numeric,
    "labels": lambda column: not column.sample or holds_ids(column),
    "area": _may_hold_area_ids,
    "screen": _holds_page_numbers,
    "correct": holds_truth_values,
    "valid": holds_truth_values,
    "event": _holds_event_types,
}
