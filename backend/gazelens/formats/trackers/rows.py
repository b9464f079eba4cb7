"""A tracker's export, row by row: it is read as any table is, but never held whole."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from gazelens.formats.contents import Contents, Hints
from gazelens.formats.decoding import find_encoding, head_lines, text_lines
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.columns.numbers import is_ambiguous, parse_number, proven_marks
from gazelens.formats.tables.files.delimited import SEPARATORS, check_extent, first_lines, is_padded
from gazelens.formats.tables.files.grid import is_missing
from gazelens.formats.tables.files.rows import data_rows, named_width, parse_rows
from gazelens.formats.tables.files.splitting import Dialect, Splitter

IsHeader = Callable[[Sequence[str]], object]
ABSENT = -1  # every row ends in an empty cell, so a column that is not there reads as empty
EXPORT_AGAIN = "Export it again from the tracker's software"
_LOOK_AHEAD_LINES = 300  # lines in which the header and the decimal mark are looked for


def normalise_name(name: str) -> str:
    """A column's name without the case, spaces and punctuation that tools rewrite."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


@lru_cache(maxsize=1024)
def name_in_cell(cell: str) -> str | None:
    """A stimulus's or an area's name, spelt in one way. None where the cell has none."""
    return None if is_missing(cell) else unicodedata.normalize("NFC", " ".join(cell.split()))


def has_header(file: InputFile, is_header: IsHeader) -> bool:
    """Whether one of the first lines, split by any usual separator, satisfies `is_header`."""
    return _find_header(head_lines(file), is_header) is not None


def _find_header(lines: list[str], is_header: IsHeader) -> tuple[Dialect, int] | None:
    """The dialect, and the number of the header's line."""
    for separator in SEPARATORS:
        # Line by line, because trackers write a pressed quotation mark without escaping it.
        dialect = Dialect(separator, multiline=False)
        for line, cells in Splitter("", lines[:_LOOK_AHEAD_LINES], dialect).cells():
            if len(cells) > 1 and is_header(cells):
                return replace(dialect, padded=is_padded(cells)), line
    return None


class ExportRows:
    """An export's header, preamble and rows. Errors name the line of the latest row."""

    def __init__(
        self, file: InputFile, hints: Hints, contents: Contents, header: IsHeader | list[str]
    ) -> None:
        """`header` recognises the row of column names. For a file without one, it is the names."""
        self.file, self.contents = file, contents
        self._encoding, warning = find_encoding(file, hints.encoding)
        if warning and warning not in contents.warnings:
            contents.warnings.append(warning)
        lines = first_lines(text_lines(file, self._encoding))[:_LOOK_AHEAD_LINES]
        if isinstance(header, list):
            first_row = _find_header(lines, any)
            dialect = first_row[0] if first_row else Dialect("\t", multiline=False)
            self.line = 0
        elif header_row := _find_header(lines, header):
            dialect, self.line = header_row
        else:
            raise BadFile(file.name, "its row of column names was not found", EXPORT_AGAIN)
        opening = [cells for _, cells in Splitter("", lines, dialect).cells()]
        names = header if isinstance(header, list) else opening[self.line - 1]
        self.header = [name.strip() for name in names]
        self.preamble: dict[str, str] = {}  # "Subject: P1" above the header, by normalised name
        for cells in opening[: self.line]:
            name, _, value = " ".join(cells).partition(":")
            self.preamble.setdefault(normalise_name(name), value.strip().strip('"'))
        self._decimal_is_given = hints.decimal is not None
        self._decimal = hints.decimal or _decimal_mark(opening, dialect.separator)
        dialect = replace(dialect, width=len(names))
        check_extent(file, dialect, self.line)
        self._splitter = Splitter(file.name, text_lines(file, self._encoding), dialect)

    def column(self, *names: str) -> int:
        """The index of the first of these normalised names that the header has, or ABSENT."""
        header = [normalise_name(name) for name in self.header]
        return next((header.index(name) for name in names if name in header), ABSENT)

    def lines(self) -> Iterator[list[str]]:
        """The cells of every line, for a file that mixes the rows of several tables."""
        for line, cells in self._splitter.cells():
            self.line = line
            yield cells

    def body(self, mend: Callable[[list[str]], list[str]] = list) -> Iterator[list[str]]:
        """The rows below the header. `mend` sees each that may not be as wide as the header."""
        width = len(self.header)
        named_columns = shortest = named_width(self.header)

        def fit(line: int, cells: list[str]) -> list[str] | None:
            nonlocal shortest
            self.line = line
            if cells[0].startswith(("# ", "##")):
                return None
            mended = mend(cells)
            if mended == cells:
                if self.is_cut_short(cells, shortest):
                    return None
                if len(cells) < named_columns and re.fullmatch(r'"[^"]+', cells[-1]):
                    raise self.error("a cell goes on in the next line", "Remove the line break")
                shortest = min(shortest, len(cells))
            return self.fit_to_width(mended, named_columns) + [""] * (width - named_columns)

        rows = islice(self._splitter.rows(self.header), self.line, None)
        kept = data_rows(self.header, rows, fit, Counter())
        for numbers, table in parse_rows(kept, width, self._splitter.dialect.separator):
            lines = iter(numbers.tolist())
            for batch in table.to_batches():
                columns = [column.to_numpy(zero_copy_only=False).tolist() for column in batch]
                for cells in zip(*columns, strict=True):
                    self.line = next(lines)
                    yield [*cells, ""]

    def fit_to_width(self, cells: list[str], width: int) -> list[str]:
        """Pad or trim a row to `width` cells. Raises BadFile if that would lose a value."""
        if "".join(cells[width:]).strip():
            problem = f"this row has {named_width(cells)} cells for {width} columns"
            raise self.error(problem, "Export it again with tabs between the columns")
        return cells[:width] + [""] * (width - len(cells))

    def is_cut_short(self, cells: list[str], width: int) -> bool:
        """Whether the file ends within this row, of which it warns."""
        if not self._splitter.unfinished or len(cells) >= width:
            return False
        self.contents.warnings.append(
            f"{self.file.name} ends in the middle of line {self.line:,}, which was left out. "
            "Check that the file was copied whole."
        )
        return True

    def number(self, cell: str) -> float:
        """Finite, or NaN where the cell says that it is missing."""
        if not cell:
            return math.nan
        if self._decimal is None and is_ambiguous(cell):
            raise self._ambiguous_number(cell)
        value = parse_number(cell, self._decimal or ".")
        if value is None:
            if is_missing(cell) or normalise_name(cell) in ("inf", "infinity"):
                return math.nan
            value = parse_number(cell, "." if self._decimal == "," else ",")
        if value is None:
            problem = f"{cell.strip()[:40]!r} stands where a number belongs"
            raise self.error(problem, "Correct that cell, or export the file again")
        return value

    def time(self, cell: str) -> float:
        """As `number`, but refuses a timestamp that a spreadsheet has rounded."""
        value = self.number(cell)
        if value > 1e9 and re.fullmatch(r"\s*\d([.,]\d{0,5})?[eE]\+\d+\s*", cell):
            raise self.error(f"a spreadsheet has rounded the time to {cell.strip()}", EXPORT_AGAIN)
        return value

    def whole_number(self, cell: str) -> float:
        """For what trackers write as whole numbers, where 1.250 is more likely thousands."""
        may_be_a_fraction = not cell.isdigit() and (self._decimal or ".") in cell
        if may_be_a_fraction and not self._decimal_is_given and is_ambiguous(cell):
            raise self._ambiguous_number(cell)
        return self.time(cell)

    def _ambiguous_number(self, cell: str) -> BadFile:
        problem = f"{cell.strip()} could be a fraction or thousands"
        return self.error(problem, "Name the file's decimal mark")

    def error(self, problem: str, cure: str) -> BadFile:
        """The error to raise about the latest row."""
        return BadFile(self.file.name, problem, cure, self.line)


def _decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    """From the numbers that can be read in only one way. None leaves it open."""
    # A program's version, such as 1.232.527, proves nothing.
    cells = [cell for row in rows for cell in row if cell.count(".") < 2]
    if marks := proven_marks(cells):
        return Counter(marks).most_common(1)[0][0]
    has_ambiguous_commas = any("," in cell and is_ambiguous(cell) for cell in cells)
    return None if separator == ";" or has_ambiguous_commas else "."
