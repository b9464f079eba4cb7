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
from gazelens.formats.tables.columns.numbers import Value, holds_name
from gazelens.formats.tables.columns.roles import plain_name
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.files.grid import Column
from gazelens.formats.tables.kinds.trials import text_column
from gazelens.formats.tables.kinds.variables import row_variables, spare_columns
from gazelens.formats.tables.kinds.words import WordRows
from gazelens.text.words import Item, Text, fingerprint
from gazelens.wording import count


def read_texts(table: Table) -> Contents:
    """An item for each row that has a text, or for each text where a row is a word."""
    if "text" not in table and "label" in table:
        return _from_word_rows(table)
    table.require("text")
    empty = text_column(table).where(lambda cell: not cell.strip())
    table.report_dropped(empty, "rows without a text")
    rows = np.flatnonzero(~empty)
    if not len(rows):
        raise table.unclear("its text column is empty", "Name another with --column text=NAME")
    spare = [column for column in spare_columns(table) if not column.name.startswith("column ")]
    builder = _ItemBuilder(table)
    by_row = zip(rows.tolist(), row_variables(table, spare, rows), strict=True)
    items = {
        row: builder.item(row, position, item_variables)
        for position, (row, item_variables) in enumerate(by_row, 1)
    }
    builder.report()
    answers = {
        row: (item.choices, builder.answer(row) or "".join(item.labels))
        for row, item in items.items()
    }
    for row, right in right_choices(table, answers).items():
        items[row] = replace(items[row], variables={**items[row].variables, "right_choice": right})
    return replace(table.contents("text-table"), items=list(items.values()))


def _from_word_rows(table: Table) -> Contents:
    table.require("text_id")
    words, keys, items = WordRows(table), UniqueNames(), []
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


class _ItemBuilder:
    """Makes an item of each row. Rows with the same text share one `Text`."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.ids = {role: table.ids(role) for role in ("text_id", "item_id") if role in table}
        self.labels = [table.tidy_column(name) for name in table.roles.get("labels", ())]
        # Training data is split by article, so it stays a variable even as part of an id.
        articles = [
            name
            for name in table.grid.columns
            if plain_name(name) in ("article", "articleid") and name not in table.roles["text"]
        ]
        self.article = table.tidy_column(articles[0]) if articles else None
        self.starts, self.ends = (
            table.whole_numbers(role) if role in table else np.full(len(table), np.nan)
            for role in ("answer_start", "answer_end")
        )
        if "answer_start" in table:
            table.index_base = table.hints.index_base or 0
        self.texts: dict[tuple[str, str], Text] = {}
        self.text_keys, self.item_keys = UniqueNames(), UniqueNames()
        self.renamed: list[str] = []  # the new keys of texts whose id was taken
        self.has_conditions = any(name.casefold() in CONDITION_NAMES for name in table.grid.columns)
        self.unplaced: list[int] = []  # the lines of answers that got no span

    def item(self, row: int, position: int, item_variables: dict[str, Value]) -> Item:
        """`position` counts the items from 1, and names a text that has no id."""
        question = self._cell("question", row)
        if question and question.lower() in ("no question", "none", "-"):
            question = None
        text = self._text(row, position, shared="question" in self.table)
        source_id = self._id("text_id", row)
        if not source_id and not question:
            source_id = self._id("item_id", row)
        if source_id and source_id != text.key:
            item_variables[SOURCE_ID] = source_id
        choices = _options(_list_cells(self._columns("choices"), row, "|"))
        labels = _filled_cells(self.labels, row, ";|")
        answer = self.answer(row)
        if self.article is not None and holds_name(self.article[row]):
            item_variables["article"] = self.article[row]
        spans = () if choices else self._spans(row, text.content, answer)
        if answer and not spans:
            item_variables[self.table["answer"].name] = answer
        return Item(
            self.item_keys.claim(self._id("item_id", row) or text.key),
            text,
            question,
            choices,
            labels,
            spans,
            _filled_cells(self._columns("references"), row, ""),
            item_variables,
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
        return cell if holds_name(cell) else None

    def _id(self, role: str, row: int) -> str:
        cell = self.ids[role][row] if role in self.ids else ""
        return cell if holds_name(cell) else ""

    def _columns(self, role: str) -> list[Column]:
        return [self.table.grid.columns[name] for name in self.table.roles.get(role, ())]

    def _text(self, row: int, position: int, shared: bool) -> Text:
        content = self.table["text"][row]
        text_id = self._id("text_id", row)
        key = text_id or self._id("item_id", row) or f"{self.table.file.stem}-{position}"
        # Offsets count every space, so a text with answers is shared only with its exact copy.
        exact = "answer" in self.table or "answer_start" in self.table
        identity = (text_id if shared else key, content if exact else fingerprint(content))
        if identity not in self.texts:
            self.texts[identity] = Text.split(self.text_keys.claim(key), content)
            # With a column of conditions, they are the versions of one item.
            if self.texts[identity].key != key and not self.has_conditions:
                self.renamed.append(self.texts[identity].key)
        return self.texts[identity]

    def _spans(self, row: int, content: str, answer: str | None) -> tuple[tuple[int, int], ...]:
        start, end = self.starts[row] - (self.table.index_base or 0), self.ends[row]
        if answer:
            return self._locate_answer(row, content, answer, start)
        if math.isnan(start) or math.isnan(end) or start < 0:
            return ()
        if not start < end <= len(content):
            cure = "Count characters from 0, with the end after the answer's last character"
            wrong = np.arange(len(self.table)) == row
            self.table.refuse(wrong, self.table["answer_end"], "ends no span of the text", cure)
        return ((int(start), int(end)),)

    def _locate_answer(
        self, row: int, content: str, answer: str, start: float
    ) -> tuple[tuple[int, int], ...]:
        """The answer's own words decide; the start only chooses among its occurrences."""
        if start >= 0:  # not NaN
            for offset in (int(start), int(start) - 1, int(start) + 1):
                if offset >= 0 and content.startswith(answer, offset):
                    return ((offset, offset + len(answer)),)
        offsets = _occurrences(content, answer)
        if len(offsets) != 1:
            self.unplaced.append(int(self.table.grid.lines[row]))
            return ()
        return ((offsets[0], offsets[0] + len(answer)),)


def _occurrences(content: str, answer: str) -> list[int]:
    """Whole words, where the script has spaces: "no" is not in "nothing"."""
    pattern = re.escape(answer)
    if " " in content.strip():
        pattern = rf"(?<!\w){pattern}(?!\w)"
    return [match.start() for match in re.finditer(pattern, content)]


def _options(cells: list[str]) -> tuple[str, ...]:
    """Only empty cells at the end go: a letter or number counts the ones before it too."""
    last = max((position for position, cell in enumerate(cells, 1) if holds_name(cell)), default=0)
    return tuple(cells[:last])


def _filled_cells(columns: list[Column], row: int, separators: str) -> tuple[str, ...]:
    return tuple(filter(holds_name, _list_cells(columns, row, separators)))


def _list_cells(columns: list[Column], row: int, separators: str) -> list[str]:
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
        cells = [str(element) for element in value]
        "".join(cells).encode()  # fails on a lone surrogate, which could not be stored
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        return None
    return cells
