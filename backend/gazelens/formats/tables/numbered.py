"""One row per numbered word of a text that the corpus has: a label, or a score made elsewhere."""

from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Contents, NumberedWords
from gazelens.formats.tables.grid import is_missing
from gazelens.formats.tables.roles import plain, synonyms
from gazelens.formats.tables.table import Table, combine
from gazelens.wording import count, some

_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "misread", "wrong", "incorrect"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "correct", "right", "ok"), 0.0),
}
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
    for roles in (["value"], ["text_id", "item_id"], ["area"]):
        table.require(*roles)
    scores = [name for name in table.grid.columns if plain(name) in synonyms("value", "maps")]
    if len(scores) > 1 and "value" not in table.hints.columns:
        problem = f"several columns could hold its scores: {some(scores)}"
        raise table.unclear(problem, "Name one with --column value=NAME")
    found = _by_text(table, "source", table.numbers("value"), np.nan)
    return replace(table.contents("map-table"), maps=[*found])


def _by_text(table: Table, whose: str, values: Floats, rest: float) -> list[NumberedWords]:
    numbers, cure = table.whole_numbers("area"), "Fill it in on every row, and unmerge cells"
    table.refuse(np.isnan(numbers), table["area"], "is no word's number", cure)
    names = {role: table.names(role) for role in (whose, *_NAMING) if role in table}
    if whose in names:
        table.refuse(names[whose].where(is_missing), names[whose], f"names no {whose}", cure)
    base = table.hints.index_base
    table.index_base = 0 if base is None and (numbers == 0).any() else base
    codes, _ = combine([column.codes for column in names.values()])
    order, found = np.argsort(codes, kind="stable"), []
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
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
