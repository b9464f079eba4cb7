"""A table may hold several people under one name: with no reader's column, or one for each lab."""

import re
from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Ints
from gazelens.formats.tables.columns.numbers import is_number
from gazelens.formats.tables.columns.roles import SESSION_NAMES, TEXT_PARTS, plain
from gazelens.formats.tables.columns.table import JOIN, Table, combine
from gazelens.formats.tables.files.grid import Column, is_missing
from gazelens.wording import listed

_BARE_NAMES = ("id", "code", "name", "who", "uid", "sid", "ssid", "file", "filename")
_OF_A_PERSON = (
    *("lab", "site", "centre", "center", "university", "school", "country", "cohort", "group"),
    *("population", "list", "gender", "sex", "age", "l1", "nativelanguage"),
)
_CODE = re.compile(r"(p|pp|s|sub|subj|subject|participant|vp|r|reader)[-_ ]?\d+", re.IGNORECASE)


def ask_for_reader(
    table: Table, variables: Sequence[Column], first: Ints, read: Sequence[Column]
) -> None:
    """`first` is each trial's first row. `read` are the columns that say what was read."""
    suspects = [column for column in variables if _may_be_people(table, column, first, read)]
    if not suspects:
        return
    suspects.sort(key=lambda column: (not _is_named_like_people(column), _is_numeric(column)))
    names = listed([repr(column.name) for column in suspects[:3]], "or")
    table.grid.questions["reader"] = (
        f"No column of {table.file.name} is named like a reader's, but {names} may tell people "
        f"apart. Name the readers' column (--column reader={suspects[0].name}), or none if it is "
        "all one person."
    )


def ask_for_namesakes(
    table: Table, variables: Sequence[Column], first: Ints, read: Sequence[Column]
) -> None:
    """Where one reader has read a text in two labs, or at two ages, each may number from 1."""
    readings = [column.codes[first] for column in (table.names("reader"), *read)]
    for column in variables:
        if plain(column.name) in _OF_A_PERSON and _splits(readings, column.codes[first]):
            own = JOIN.join(table.roles["reader"])
            table.grid.questions["reader"] = (
                f"In {table.file.name}, one value of {own!r} has the same text with different "
                f"values of {column.name!r}, so it may stand for several people. Name the readers' "
                f"columns (--column reader={own}+{column.name}), or {own!r} alone if each value is "
                "one person."
            )
            return


def _splits(keys: Sequence[Ints], values: Ints) -> bool:
    """Whether trials with the same keys differ in these values."""
    return len(combine([*keys, values])[1]) > len(combine(keys)[1])


def _may_be_people(table: Table, column: Column, first: Ints, read: Sequence[Column]) -> bool:
    values = column.codes[first]
    people = len(np.unique(values))
    if people < 2 or plain(column.name) in SESSION_NAMES or plain(column.name) in TEXT_PARTS:
        return False
    if any(map(is_missing, column.cells(first))):
        return False
    if _is_named_like_people(column):
        return True
    if not read:
        return False
    texts = [each.codes[first] for each in read]
    if "condition" in table:
        conditions = table.names("condition").codes[first]
        if _may_have_lists(values, texts[0], conditions):
            return True
        texts.append(conditions)
    # A response time differs between two readings too, but is new in nearly every trial.
    is_one_text = len(combine(texts)[1]) == 1
    recurs = is_one_text or 3 * people <= 2 * len(first) or not _is_numeric(column)
    return _splits(texts, values) and recurs


def _may_have_lists(values: Ints, items: Ints, conditions: Ints) -> bool:
    """As people do in a Latin square: each has an item once, and several conditions."""
    people = len(np.unique(values))
    has_each_once = len(combine([values, items])[1]) == len(values)
    has_several = len(combine([values, conditions])[1]) >= 2 * people
    is_no_factor = _splits([conditions], values)
    return _splits([items], values) and has_each_once and has_several and is_no_factor


def _is_named_like_people(column: Column) -> bool:
    return plain(column.name) in _BARE_NAMES or all(map(_CODE.fullmatch, column.sample))


def _is_numeric(column: Column) -> bool:
    return all(map(is_number, column.sample))
