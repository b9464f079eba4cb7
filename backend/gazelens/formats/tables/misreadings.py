"""One row per reader and word, which says whether the word was misread."""

from dataclasses import replace

import numpy as np

from gazelens.formats.contents import Contents, Marked
from gazelens.formats.tables.grid import is_missing
from gazelens.formats.tables.table import Table, combine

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
    numbers, readers = table.whole_numbers("area"), table.names("reader")
    cure = "Fill it in on every row; merged cells must be unmerged"
    table.refuse(np.isnan(numbers), table["area"], "is no word's number", cure)
    table.refuse(readers.where(is_missing), readers, "names no reader", cure)
    rest = np.nan
    if not (misread == 0).any():
        rest, misread = 0.0, np.nan_to_num(misread)
        table.warn(
            "no word is marked as read correctly, so in the readings that it names, all unmarked "
            "words were taken to be."
        )
    base = table.hints.index_base
    table.index_base = 0 if base is None and (numbers == 0).any() else base
    names = {role: table.names(role) for role in _NAMING if role in table}
    codes, _ = combine([readers.codes, *(column.codes for column in names.values())])
    order = np.argsort(codes, kind="stable")
    marked = [
        Marked(
            readers[rows[0]],
            {role: own[rows[0]] for role, own in names.items() if not is_missing(own[rows[0]])},
            numbers[rows].astype(int),
            table["label"].cells(rows) if "label" in table else None,
            misread[rows],
            table.grid.lines[rows],
            rest,
            table.index_base,
        )
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    ]
    return replace(table.contents("misreading-table"), marked=marked)
