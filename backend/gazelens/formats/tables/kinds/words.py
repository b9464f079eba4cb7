"""What tables with one row per word share: each word's number, label and box."""

import hashlib

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.formats.contents import Areas
from gazelens.formats.tables.columns import units
from gazelens.formats.tables.columns.boxes import row_boxes, row_screens, screens_of, whole_boxes
from gazelens.formats.tables.columns.guessing import NUMBERED_WORD
from gazelens.formats.tables.columns.ordering import reading_order
from gazelens.formats.tables.columns.roles import plain
from gazelens.formats.tables.columns.table import Table, UnclearTable
from gazelens.formats.tables.files.grid import Column
from gazelens.formats.tables.kinds.trials import TrialRows, Trials, cut, neighbouring_rows


class Words:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.ids = _ids(table)
        self.labels = table.get("label")
        if self.labels and _has_occurrence_numbers(self.labels):
            self.labels = self.labels.mapped(lambda cell: NUMBERED_WORD.sub(r"\1", cell, count=1))
        self.boxes, self.screens = row_boxes(table), row_screens(table)
        keep: Mask = np.ones(len(table), dtype=bool) if self.ids is None else self.ids >= 0
        if self.labels and table.layout and table.layout.background:
            keep &= ~self.labels.where(table.layout.background.__eq__)
        table.drop(~keep, "rows that name no word")
        self.trials = Trials(table, keep)
        self._shared: dict[tuple[int, bytes], Areas] = {}

    def split(self, sign: str) -> list[TrialRows]:
        if self.ids is not None:
            return self.trials.split(self.readings, sign)
        sign = "where a reader comes back to a text"
        found = self.trials.split(self.trials.runs(), sign, self._restarts)
        self._refuse_doubled_words(found)
        return [TrialRows(self._by_place(trial.rows), trial.eye) for trial in found]

    def _refuse_doubled_words(self, found: list[TrialRows]) -> None:
        """Such as a row for each word and channel, which would spell every word twice."""
        if self.labels is None or self.boxes is not None:
            return
        before, after = neighbouring_rows(found)
        is_doubled = self.labels.codes[before] == self.labels.codes[after]
        if 3 * is_doubled.sum() > len(is_doubled) and (~is_doubled).sum() > 1:
            raise self._repeated(after[is_doubled.argmax()])

    def _restarts(self, rows: Ints) -> Mask:
        """Where the first two words come again."""
        restarts = np.zeros(len(rows) - 1, dtype=bool)
        if self.labels and len(rows) > 3:
            codes = self.labels.codes[rows]
            restarts[:-1] = (codes[1:-1] == codes[0]) & (codes[2:] == codes[1])
        return restarts

    def _by_place(self, rows: Ints) -> Ints:
        """Unnumbered words in the order of their boxes, however the rows were sorted."""
        if self.boxes is None or self.labels is None or np.isnan(self.boxes[rows]).any():
            return rows
        screens = np.zeros(len(rows)) if self.screens is None else self.screens[rows]
        pages = [rows[screens == screen] for screen in np.unique(screens)]
        ordered = np.concatenate(
            [page[reading_order(self.boxes[page], self.labels.cells(page))] for page in pages]
        )
        if not np.array_equal(ordered, rows):
            self.table.grid.notes["texts whose word boxes were put in reading order"] += 1
        return ordered

    def readings(self, rows: Ints) -> list[Ints]:
        """The rows in the order of their words, in several parts if the words come again."""
        if self.ids is None:
            return [self._by_place(rows)]
        ids = self.ids[rows] - self.ids[rows].min()
        if len(np.unique(ids)) == len(ids):
            return [rows[np.argsort(ids)]]
        if self.screens is not None and self._numbered_by_page(rows):
            return [rows[np.lexsort((ids, self.screens[rows]))]]
        # A small step back is a flaw in the numbering, not another reading.
        parts = cut(rows, (ids[1:] < ids[:-1]) & (ids[1:] <= ids[:-1] / 2))
        if len(rows) > 10 and 5 * len(parts) > 2 * len(rows):
            raise self._repeated(parts[1][0])
        return [self._once_each(part, self.ids[part]) for part in parts]

    def _numbered_by_page(self, rows: Ints) -> bool:
        if self.ids is None or self.screens is None:
            return False
        return len(set(zip(self.screens[rows], self.ids[rows], strict=True))) == len(rows)

    def _once_each(self, rows: Ints, ids: Floats) -> Ints:
        """Punctuation may share a word's number, but no word may come twice."""
        if len(np.unique(ids)) == len(ids):
            return rows[np.argsort(ids)]
        labels = self.labels.cells(rows) if self.labels else ["word"] * len(rows)
        seen = set()
        for row, number, label in zip(rows.tolist(), ids.tolist(), labels, strict=True):
            if (number, label) in seen and any(map(str.isalnum, label)):
                raise self._repeated(row)
            seen.add((number, label))
        return rows

    def _repeated(self, row: int) -> UnclearTable:
        problem = f"a word has more than one row in a trial (line {self.table.grid.lines[row]:,})"
        cure = (
            "Delete repeated rows, give each kind of value a column of its own, or name the "
            "columns of the reader, the trial and the text"
        )
        return self.table.unclear(problem, cure)

    def areas(self, rows: Ints) -> Areas:
        ids = np.arange(len(rows)) if self.ids is None else self.ids[rows]
        # Such as punctuation under its neighbour's number.
        if (np.diff(ids) <= 0).any() and not self._numbered_by_page(rows):
            self.table.grid.notes["trials whose word numbers repeat, numbered by row instead"] += 1
            ids = ids[0] + np.arange(len(rows))
        boxes, screens = whole_boxes(self.table, self.boxes, rows), screens_of(self.screens, rows)
        # The readers of a text share its areas, which saves much of a large table's memory.
        digest = hashlib.sha256()
        for part in (ids, self.labels.codes[rows] if self.labels else None, boxes, screens):
            digest.update(b"" if part is None else part.tobytes())
        key = (len(rows), digest.digest())
        if key not in self._shared:
            labels = self.labels.cells(rows) if self.labels else [""] * len(rows)
            self._shared[key] = Areas(ids.astype(np.int32), labels, boxes, screens)
        return self._shared[key]


def _has_occurrence_numbers(labels: Column) -> bool:
    return plain(labels.name) == "wordid" and all(map(NUMBERED_WORD.fullmatch, labels.sample))


def _ids(table: Table) -> Floats | None:
    if "area" not in table:
        return None
    ids = table.whole_numbers("area")
    return units.from_zero(table, ids, int(not (ids == 0).any()))
