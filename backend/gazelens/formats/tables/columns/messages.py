"""The messages that Data Viewer's reports can carry beside a fixation or a sample."""

import re
from collections.abc import Iterable, Iterator

from gazelens.arrays import Floats, Ints
from gazelens.formats.tables.columns.numbers import parse_number
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import is_missing

_FIXATION_MESSAGE_COLUMN = re.compile(
    r"(?:CURRENT_FIX|NEXT_SAC|PREVIOUS_SAC)_MSG_(?:LIST_TEXT|TEXT_\d+)"
)
_SAMPLE_MESSAGE_COLUMNS = ("sample_message", "message", "msg")
_OFFSET = re.compile(r"^[-+]?\d+\s+")


def fixation_messages(table: Table, rows: Ints) -> list[tuple[float, str]]:
    """The distinct messages of those rows, as (time in ms, text), in order of time."""
    columns = {name.upper(): column for name, column in table.grid.columns.items()}
    messages = set()
    for name in filter(_FIXATION_MESSAGE_COLUMN.fullmatch, columns):
        texts, times = columns[name], columns.get(name.replace("TEXT", "TIME"))
        if times is None:
            continue
        table.stored_columns.update((texts.name, times.name))
        cells: Iterable[tuple[str, str]] = zip(texts.cells(rows), times.cells(rows), strict=True)
        if "LIST" in name:
            cells = _unpack_lists(cells)
        for text, time_cell in cells:
            time = parse_number(time_cell.replace(",", "."), ".")
            if time is not None and not is_missing(time_cell) and not is_missing(text):
                messages.add((time, _OFFSET.sub("", text.strip())))
    return sorted(messages)


def _unpack_lists(cells: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Each text with its time, from pairs of cells such as "[start, end]" and "[5, 900]"."""
    for text_list, time_list in cells:
        texts, times = text_list.strip("[] ").split(", "), time_list.strip("[] ").split(", ")
        # A comma within a message would give the later ones the wrong times.
        if len(texts) == len(times):
            yield from zip(texts, times, strict=True)


def sample_messages(table: Table, rows: Ints, time: Floats) -> list[tuple[float, str]]:
    """Those rows' messages, as (time in ms, text), in order of time. `time` is of every row."""
    messages = []
    for name, column in table.grid.columns.items():
        if name.lower() in _SAMPLE_MESSAGE_COLUMNS:
            table.stored_columns.add(name)
            previous = ""
            for moment, cell in zip(time[rows].tolist(), column.cells(rows), strict=True):
                if cell != previous and not is_missing(cell):  # a marker may stay until the next
                    messages += [
                        (moment, _OFFSET.sub("", text.strip())) for text in cell.split(";")
                    ]
                previous = cell
    return sorted(messages)
