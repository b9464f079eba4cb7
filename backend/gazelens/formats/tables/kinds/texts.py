"""One row per text, or per question on a text."""

import ast
import math
import re
import warnings
from dataclasses import replace

import numpy as np

from gazelens.formats.contents import CONDITION_NAMES, SOURCE_ID, Contents
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile
from gazelens.formats.naming import UniqueNames
from gazelens.formats.tables.columns.choices import right_choices
from gazelens.formats.tables.columns.numbers import is_named
from gazelens.formats.tables.columns.roles import plain
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import Column
from gazelens.formats.tables.kinds.trials import spare_columns, texts, variables
from gazelens.formats.tables.kinds.words import Words
from gazelens.text.words import Item, Text, fingerprint
from gazelens.wording import count


def read_texts(table: Table) -> Contents:
    if "text" not in table and "label" in table:
        return _from_word_rows(table)
    table.require("text")
    empty = texts(table).where(lambda cell: not cell.strip())
    table.drop(empty, "rows without a text")
    rows = np.flatnonzero(~empty)
    if not len(rows):
        raise table.unclear("its text column is empty", "Name another with --column text=NAME")
    spare = [column for column in spare_columns(table) if not column.name.startswith("column ")]
    builder = _Items(table)
    items = [
        builder.item(row, place, found)
        for place, (row, found) in enumerate(
            zip(rows.tolist(), variables(table, spare, rows), strict=True), 1
        )
    ]
    builder.report()
    by_row = dict(zip(rows.tolist(), items, strict=True))
    answers = {
        row: (item.choices, builder.answer(row) or "".join(item.labels))
        for row, item in by_row.items()
    }
    for row, right in right_choices(table, answers).items():
        by_row[row] = replace(
            by_row[row], variables={**by_row[row].variables, "right_choice": right}
        )
    items = list(by_row.values())
    return replace(table.contents("text-table"), items=items)


def _from_word_rows(table: Table) -> Contents:
    table.require("text_id")
    words, keys, items = Words(table), UniqueNames(), []
    for group in words.trials.groups():
        readings = [" ".join(words.areas(rows).labels) for rows in words.readings(group)]
        for content in dict.fromkeys(readings):
            name = words.trials.stimulus(group, None).name
            if len(content) > MAX_TEXT_CHARACTERS:
                problem = f"text {name} is longer than {MAX_TEXT_CHARACTERS:,} characters"
                raise BadFile(table.file.name, problem, "Split it into shorter texts")
            key = keys.claim(name)
            source = {} if key == name else {SOURCE_ID: name}
            items.append(Item(key, Text.split(key, content), variables=source))
    table.report_unused()
    return replace(table.contents("text-table"), items=items)


class _Items:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.ids = {role: table.names(role) for role in ("text_id", "item_id") if role in table}
        self.labels = [table.tidy(name) for name in table.roles.get("labels", ())]
        # Training data is split by article, so it stays a variable even as part of an id.
        named = (name for name in table.grid.columns if plain(name) in ("article", "articleid"))
        self.article = next(
            (table.tidy(name) for name in named if name not in table.roles["text"]), None
        )
        self.starts, self.ends = (
            table.whole_numbers(role) if role in table else np.full(len(table), np.nan)
            for role in ("answer_start", "answer_end")
        )
        if "answer_start" in table:
            table.index_base = table.hints.index_base or 0
        self.texts: dict[tuple[str, str], Text] = {}
        self.text_keys, self.item_keys = UniqueNames(), UniqueNames()
        self.renamed: list[str] = []
        self.has_conditions = any(n.casefold() in CONDITION_NAMES for n in table.grid.columns)
        self.unplaced: list[int] = []

    def item(self, row: int, place: int, found: dict[str, object]) -> Item:
        question = self._cell("question", row)
        if question and question.lower() in ("no question", "none", "-"):
            question = None
        text = self._text(row, place, shared="question" in self.table)
        own_id = self._id("text_id", row) or ("" if question else self._id("item_id", row))
        if own_id and own_id != text.key:
            found[SOURCE_ID] = own_id
        choices = _options(_cells(self._columns("choices"), row, "|"))
        labels = _listed(self.labels, row, ";|")
        answer = self.answer(row)
        if self.article is not None and is_named(self.article[row]):
            found["article"] = self.article[row]
        spans = () if choices else self._spans(row, text.content, answer)
        if answer and not spans:
            found[self.table["answer"].name] = answer
        return Item(
            self.item_keys.claim(self._id("item_id", row) or text.key),
            text,
            question,
            choices,
            labels,
            spans,
            _listed(self._columns("references"), row, ""),
            found,
        )

    def answer(self, row: int) -> str | None:
        return self._cell("answer", row)

    def report(self) -> None:
        if self.renamed:
            self.table.warn(
                f"different texts have the same id, so {count(len(self.renamed), 'text')} got a "
                f"new one, such as {self.renamed[0]!r}."
            )
        if self.unplaced:
            self.table.warn(
                f"no span was marked for {count(len(self.unplaced), 'answer')} that the text holds "
                f"never, or several times without a start (first on line {self.unplaced[0]:,})."
            )

    def _cell(self, role: str, row: int) -> str | None:
        cell = self.table[role][row].strip() if role in self.table else ""
        return cell if is_named(cell) else None

    def _id(self, role: str, row: int) -> str:
        return cell if role in self.ids and is_named(cell := self.ids[role][row]) else ""

    def _columns(self, role: str) -> list[Column]:
        return [self.table.grid.columns[name] for name in self.table.roles.get(role, ())]

    def _text(self, row: int, place: int, shared: bool) -> Text:
        content = self.table["text"][row]
        named = self._id("text_id", row)
        key = named or self._id("item_id", row) or f"{self.table.file.stem}-{place}"
        # Offsets count every space, so a text with answers is shared only with its exact copy.
        exact = "answer" in self.table or "answer_start" in self.table
        identity = (named if shared else key, content if exact else fingerprint(content))
        if identity not in self.texts:
            self.texts[identity] = Text.split(self.text_keys.claim(key), content)
            # With a column of conditions, they are the versions of one item.
            if self.texts[identity].key != key and not self.has_conditions:
                self.renamed.append(self.texts[identity].key)
        return self.texts[identity]

    def _spans(self, row: int, content: str, answer: str | None) -> tuple[tuple[int, int], ...]:
        start, end = self.starts[row] - (self.table.index_base or 0), self.ends[row]
        if answer:
            return self._found(row, content, answer, start)
        if math.isnan(start) or math.isnan(end) or start < 0:
            return ()
        if not start < end <= len(content):
            cure = "Count characters from 0, with the end after the answer's last character"
            wrong = np.arange(len(self.table)) == row
            self.table.refuse(wrong, self.table["answer_end"], "ends no span of the text", cure)
        return ((int(start), int(end)),)

    def _found(
        self, row: int, content: str, answer: str, start: float
    ) -> tuple[tuple[int, int], ...]:
        """The answer's own words decide; the start only chooses among its occurrences."""
        near = [int(start) + step for step in (0, -1, 1)] if start >= 0 else []
        places = [place for place in near if place >= 0 and content.startswith(answer, place)][:1]
        if not places:
            places = _occurrences(content, answer)
        if len(places) != 1:
            self.unplaced.append(int(self.table.grid.lines[row]))
            return ()
        return ((places[0], places[0] + len(answer)),)


def _occurrences(content: str, answer: str) -> list[int]:
    """Whole words, where the script has spaces: "no" is not in "nothing"."""
    edges = (r"(?<!\w)", r"(?!\w)") if " " in content.strip() else ("", "")
    return [match.start() for match in re.finditer(re.escape(answer).join(edges), content)]


def _options(cells: list[str]) -> tuple[str, ...]:
    """Only empty cells at the end go: a letter or number counts the ones before it too."""
    last = max((place for place, cell in enumerate(cells, 1) if is_named(cell)), default=0)
    return tuple(cells[:last])


def _listed(columns: list[Column], row: int, separators: str) -> tuple[str, ...]:
    return tuple(filter(is_named, _cells(columns, row, separators)))


def _cells(columns: list[Column], row: int, separators: str) -> list[str]:
    """From several columns, or from one that holds a list."""
    cells = [column[row].strip() for column in columns]
    if len(cells) == 1:
        if (literal := _literal_list(cells[0])) is not None:
            cells = literal
        elif separators:
            cells = re.split(f"[{separators}]", cells[0])
    return [cell.strip() for cell in cells]


def _literal_list(cell: str) -> list[str] | None:
    """As JSON or Python prints one."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(cell)
        cells = [str(each) for each in value]
        "".join(cells).encode()
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        return None
    return cells
