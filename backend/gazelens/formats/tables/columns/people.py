"""A table may hold several people under one name: with no reader's column, or one for each lab."""

import re
from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Ints
from gazelens.formats.tables.columns.numbers import is_number
from gazelens.formats.tables.columns.roles import SESSION_NAMES, TEXT_PARTS, plain_name
from gazelens.formats.tables.columns.table import JOIN, Table, count_groups
from gazelens.formats.tables.files.grid import Column, is_missing
from gazelens.wording import listed

_VAGUE_ID_NAMES = ("id", "code", "name", "who", "uid", "sid", "ssid", "file", "filename")
_PERSON_ATTRIBUTES = (
    *("lab", "site", "centre", "center", "university", "school", "country", "cohort", "group"),
    *("population", "list", "gender", "sex", "age", "l1", "nativelanguage"),
)
_PARTICIPANT_CODE = re.compile(
    r"(p|pp|s|sub|subj|subject|participant|vp|r|reader)[-_ ]?\d+", re.IGNORECASE
)


def ask_for_reader(
    table: Table, variables: Sequence[Column], first_rows: Ints, text_columns: Sequence[Column]
) -> None:
    """In a table without a reader's column, asks the user if one of `variables` may be that.

    `first_rows` has each trial's first row, and `text_columns` say what was read.
    """
    suspects = [
        column for column in variables if _may_be_people(table, column, first_rows, text_columns)
    ]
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
    table: Table, variables: Sequence[Column], first_rows: Ints, text_columns: Sequence[Column]
) -> None:
    """Asks the user if one reader's id may stand for several people. See `ask_for_reader`.

    Where a reader has read a text in two labs, or at two ages, each lab may number from 1.
    """
    readings = [column.codes[first_rows] for column in (table.ids("reader"), *text_columns)]
    for column in variables:
        if plain_name(column.name) in _PERSON_ATTRIBUTES and _varies_within(
            readings, column.codes[first_rows]
        ):
            current = JOIN.join(table.roles["reader"])
            table.grid.questions["reader"] = (
                f"In {table.file.name}, one value of {current!r} has the same text with different "
                f"values of {column.name!r}, so it may stand for several people. Name the readers' "
                f"columns (--column reader={current}+{column.name}), or {current!r} alone if "
                "each value is one person."
            )
            return


def _varies_within(keys: Sequence[Ints], values: Ints) -> bool:
    """Whether trials with the same keys differ in these values."""
    return count_groups([*keys, values]) > count_groups(keys)


def _may_be_people(
    table: Table, column: Column, first_rows: Ints, text_columns: Sequence[Column]
) -> bool:
    values = column.codes[first_rows]
    people = len(np.unique(values))
    if (
        people < 2
        or plain_name(column.name) in SESSION_NAMES
        or plain_name(column.name) in TEXT_PARTS
    ):
        return False
    if any(map(is_missing, column.cells(first_rows))):
        return False
    if _is_named_like_people(column):
        return True
    if not text_columns:
        return False
    texts = [text_column.codes[first_rows] for text_column in text_columns]
    if "condition" in table:
        conditions = table.ids("condition").codes[first_rows]
        if _fits_latin_square(values, texts[0], conditions):
            return True
        texts.append(conditions)
    # A response time differs between two readings too, but is new in nearly every trial.
    is_one_text = count_groups(texts) == 1
    recurs = is_one_text or 3 * people <= 2 * len(first_rows) or not _is_numeric(column)
    return _varies_within(texts, values) and recurs


def _fits_latin_square(values: Ints, items: Ints, conditions: Ints) -> bool:
    """As people do in a Latin square: each has an item once, and several conditions."""
    people = len(np.unique(values))
    has_items_once = count_groups([values, items]) == len(values)
    has_several_conditions = count_groups([values, conditions]) >= 2 * people
    is_no_factor = _varies_within([conditions], values)
    return (
        _varies_within([items], values)
        and has_items_once
        and has_several_conditions
        and is_no_factor
    )


def _is_named_like_people(column: Column) -> bool:
    return plain_name(column.name) in _VAGUE_ID_NAMES or all(
        map(_PARTICIPANT_CODE.fullmatch, column.sample)
    )


def _is_numeric(column: Column) -> bool:
    return all(map(is_number, column.sample))
