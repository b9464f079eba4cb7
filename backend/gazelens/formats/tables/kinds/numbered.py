"""One row per numbered word of a text that the corpus has: a label, or a score made elsewhere."""

from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.contents import Contents, NumberedWords, ScoredTokens
from gazelens.formats.tables.columns.roles import plain, synonyms
from gazelens.formats.tables.columns.table import Table, combine
from gazelens.formats.tables.columns.tokens import are_tokens, scored_tokens
from gazelens.formats.tables.files.grid import Column, is_missing
from gazelens.wording import count, some

_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "misread", "wrong", "incorrect"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "correct", "right", "ok"), 0.0),
}
_FILL_IN = "Fill it in on every row, and unmerge cells"
_NAMING = ("item_id", "text_id", "trial", "condition", "repetition")


def read_misreadings(table: Table) -> Contents:
    for roles in (["misread"], ["reader"], ["text_id", "item_id", "trial"], ["area"]):
        table.require(*roles)
    cells = table.tidy(table["misread"].name).mapped(str.lower)
    unclear = cells.where(lambda cell: cell not in _LABELS and not is_missing(cell))
    table.refuse(unclear, table["misread"], "is no label", "Write 1 for a misread word, else 0")
    misread = np.array([_LABELS.get(cell, np.nan) for cell in cells.values])[cells.codes]
    if (misread == 0).any():
        found = _by_text(table, "reader", misread, np.nan)
    else:
        listed = _by_text(table, "reader", np.where(cells.where("".__eq__), 0, misread), 0.0)
        # A reading without any mark may be one that nobody has listened to.
        found = [each for each in listed if (each.values == 1).any()]
        unmarked = len(listed) - len(found)
        table.warn(
            "no word is marked as read correctly, so in the readings that have a mark, all "
            "unmarked words were taken to be."
            + f" Left without labels: {count(unmarked, 'reading')} with no mark; write 0 for "
            "words that were read correctly." * bool(unmarked)
        )
    return replace(table.contents("misreading-table"), misreadings=found)


def read_maps(table: Table) -> Contents:
    table.require("value")
    table.require("area", "label")
    scores = [name for name in table.grid.columns if plain(name) in synonyms("value", "maps")]
    if len(scores) > 1 and "value" not in table.hints.columns:
        problem = f"several columns could hold its scores: {some(scores)}"
        raise table.unclear(problem, "Name one with --column value=NAME")
    found: list[NumberedWords | ScoredTokens]
    if "label" in table and ("area" not in table or are_tokens(table["label"])):
        found = [*_by_tokens(table)]
    else:
        table.require("text_id", "item_id")
        found = [*_by_text(table, "source", table.numbers("value"), np.nan)]
    table.report_unused()
    return replace(table.contents("map-table"), maps=found)


def _by_tokens(table: Table) -> list[ScoredTokens]:
    """They find their text by what they spell, since their numbers are not its words'."""
    values, numbers = table.numbers("value"), table.optional("area")
    names, found = _names(table, "source"), []
    for rows in _groups(table, names):
        if numbers is not None and len(np.unique(numbers[rows])) == len(rows):
            rows = rows[np.argsort(numbers[rows])]
        whose = names["source"][rows[0]] if "source" in names else table.file.stem
        found.append(scored_tokens(whose, table["label"].cells(rows), values[rows]))
    return found


def _names(table: Table, whose: str) -> dict[str, Column]:
    names = {role: table.names(role) for role in (whose, *_NAMING) if role in table}
    if whose in names:
        table.refuse(names[whose].where(is_missing), names[whose], f"names no {whose}", _FILL_IN)
    return names


def _groups(table: Table, names: dict[str, Column]) -> list[Ints]:
    keys = [column.codes for column in names.values()]
    codes, _ = combine(keys or [np.zeros(len(table), dtype=np.int8)])
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _by_text(table: Table, whose: str, values: Floats, rest: float) -> list[NumberedWords]:
    numbers = table.whole_numbers("area")
    table.refuse(np.isnan(numbers), table["area"], "is no word's number", _FILL_IN)
    names, found = _names(table, whose), []
    base = table.hints.index_base
    table.index_base = 0 if base is None and (numbers == 0).any() else base
    for rows in _groups(table, names):
        own = {role: column[rows[0]] for role, column in names.items()}
        found.append(
            NumberedWords(
                own.pop(whose, table.file.stem),
                {role: name for role, name in own.items() if not is_missing(name)},
                numbers[rows].astype(int),
                table["label"].cells(rows) if "label" in table else None,
                values[rows],
                table.grid.lines[rows],
                rest,
                table.index_base,
            )
        )
    return found
