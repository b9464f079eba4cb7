"""The messages that Data Viewer's reports can carry beside a fixation or a sample."""

import re

from gazelens.arrays import Floats, Ints
from gazelens.formats.tables.columns.numbers import number
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import is_missing

_TEXTS = re.compile(r"(?:CURRENT_FIX|NEXT_SAC|PREVIOUS_SAC)_MSG_(?:LIST_TEXT|TEXT_\d+)")
_OF_A_SAMPLE = ("sample_message", "message", "msg")
_OFFSET = re.compile(r"^[-+]?\d+\s+")


def fixation_messages(table: Table, rows: Ints) -> list[tuple[float, str]]:
    columns, found = {name.upper(): each for name, each in table.grid.columns.items()}, set()
    for name in filter(_TEXTS.fullmatch, columns):
        if (timed := columns.get(name.replace("TEXT", "TIME"))) is None:
            continue
        table.kept.update((columns[name].name, timed.name))
        for texts, times in zip(columns[name].cells(rows), timed.cells(rows), strict=True):
            pairs = [(texts, times)]
            if "LIST" in name:
                lists = [cell.strip("[] ").split(", ") for cell in (texts, times)]
                # A comma within a message would give the later ones the wrong times.
                pairs = list(zip(*lists, strict=True)) if len(set(map(len, lists))) == 1 else []
            for text, time in pairs:
                moment = number(time.replace(",", "."), ".")
                if moment is not None and not is_missing(time) and not is_missing(text):
                    found.add((moment, _OFFSET.sub("", text.strip())))
    return sorted(found)


def sample_messages(table: Table, rows: Ints, time: Floats) -> list[tuple[float, str]]:
    found = []
    for name, column in table.grid.columns.items():
        if name.lower() in _OF_A_SAMPLE:
            table.kept.add(name)
            before = ""
            for moment, cell in zip(time[rows].tolist(), column.cells(rows), strict=True):
                if cell != before and not is_missing(cell):  # a marker may stay until the next
                    found += [(moment, _OFFSET.sub("", text.strip())) for text in cell.split(";")]
                before = cell
    return sorted(found)
