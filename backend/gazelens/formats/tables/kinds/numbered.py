"""One row per numbered word of a text that the corpus has: a label, or a score made elsewhere."""

from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.contents import Contents, NumberedWords, ScoredTokens
from gazelens.formats.tables.columns.roles import plain_name, synonyms
from gazelens.formats.tables.columns.table import Table, group_codes
from gazelens.formats.tables.columns.tokens import are_tokens, scored_tokens
from gazelens.formats.tables.files.grid import Column, is_missing
from gazelens.wording import count, first_few

_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "misread", "wrong", "incorrect"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "correct", "right", "ok"), 0.0),
}
_FILL_IN = "Fill it in on every row, and unmerge cells"
_TEXT_ROLES = ("item_id", "text_id", "trial", "condition", "repetition")


def read_misreadings(table: Table) -> Contents:
    """For each reading, its words' labels: 1 if misread, 0 if not, and NaN if unknown."""
    for roles in (["misread"], ["reader"], ["text_id", "item_id", "trial"], ["area"]):
        table.require(*roles)
    cells = table.tidy_column(table["misread"].name).mapped(str.lower)
    unclear = cells.where(lambda cell: cell not in _LABELS and not is_missing(cell))
    table.refuse(unclear, table["misread"], "is no label", "Write 1 for a misread word, else 0")
    misread = np.array([_LABELS.get(cell, np.nan) for cell in cells.values])[cells.codes]
    if (misread == 0).any():
        readings = _by_text(table, "reader", misread, default=np.nan)
    else:
        is_empty = cells.where(lambda cell: not cell)
        readings = _marked_readings(table, np.where(is_empty, 0, misread))
    return replace(table.contents("misreading-table"), misreadings=readings)


def _marked_readings(table: Table, misread: Floats) -> list[NumberedWords]:
    """For a table that marks only the misread words, so that all others count as correct."""
    readings = _by_text(table, "reader", misread, default=0.0)
    # A reading without any mark may be one that nobody has listened to.
    marked = [reading for reading in readings if (reading.values == 1).any()]
    warning = (
        "no word is marked as read correctly, so in the readings that have a mark, all unmarked "
        "words were taken to be."
    )
    if unmarked := len(readings) - len(marked):
        warning += (
            f" Left without labels: {count(unmarked, 'reading')} with no mark; write 0 for words "
            "that were read correctly."
        )
    table.warn(warning)
    return marked


def read_maps(table: Table) -> Contents:
    """For each map and text, the scores of its numbered words or of its subword tokens."""
    table.require("value")
    table.require("area", "label")
    score_columns = [
        name for name in table.grid.columns if plain_name(name) in synonyms("value", "maps")
    ]
    if len(score_columns) > 1 and "value" not in table.hints.columns:
        problem = f"several columns could hold its scores: {first_few(score_columns)}"
        raise table.unclear(problem, "Name one with --column value=NAME")
    maps: list[NumberedWords | ScoredTokens]
    if "label" in table and ("area" not in table or are_tokens(table["label"])):
        maps = [*_by_tokens(table)]
    else:
        table.require("text_id", "item_id")
        maps = [*_by_text(table, "source", table.numbers("value"), default=np.nan)]
    table.report_unused()
    return replace(table.contents("map-table"), maps=maps)


def _by_tokens(table: Table) -> list[ScoredTokens]:
    """They find their text by what they spell, since their numbers are not its words'."""
    values, numbers = table.numbers("value"), table.optional_numbers("area")
    id_columns, maps = _id_columns(table, "source"), []
    for rows in _group_rows(table, id_columns):
        if numbers is not None and len(np.unique(numbers[rows])) == len(rows):
            rows = rows[np.argsort(numbers[rows])]
        map_name = id_columns["source"][rows[0]] if "source" in id_columns else table.file.stem
        maps.append(scored_tokens(map_name, table["label"].cells(rows), values[rows]))
    return maps


def _id_columns(table: Table, owner_role: str) -> dict[str, Column]:
    id_columns = {role: table.ids(role) for role in (owner_role, *_TEXT_ROLES) if role in table}
    if owner_role in id_columns:
        table.refuse(
            id_columns[owner_role].where(is_missing),
            id_columns[owner_role],
            f"names no {owner_role}",
            _FILL_IN,
        )
    return id_columns


def _group_rows(table: Table, id_columns: dict[str, Column]) -> list[Ints]:
    keys = [column.codes for column in id_columns.values()]
    codes, _ = group_codes(keys or [np.zeros(len(table), dtype=np.int8)])
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _by_text(table: Table, owner_role: str, values: Floats, default: float) -> list[NumberedWords]:
    """The rows of each text and each value of `owner_role`. A word without a row has `default`."""
    numbers = table.whole_numbers("area")
    table.refuse(np.isnan(numbers), table["area"], "is no word's number", _FILL_IN)
    id_columns, texts = _id_columns(table, owner_role), []
    base = table.hints.index_base
    table.index_base = 0 if base is None and (numbers == 0).any() else base
    for rows in _group_rows(table, id_columns):
        ids = {role: column[rows[0]] for role, column in id_columns.items()}
        texts.append(
            NumberedWords(
                ids.pop(owner_role, table.file.stem),
                {role: name for role, name in ids.items() if not is_missing(name)},
                numbers[rows].astype(int),
                table["label"].cells(rows) if "label" in table else None,
                values[rows],
                table.grid.lines[rows],
                default,
                table.index_base,
            )
        )
    return texts
