"""Lines of text cut into rows, where the quotes may follow CSV's rules or none."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from gazelens.formats.files import MAX_LINE_BYTES, BadFile

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

Cells = tuple[int, list[str]]  # with the number of their line
Row = tuple[int, list[str] | str]  # a line that is proper CSV stays whole, for pyarrow to parse
_LINE_END = "\r\n\x1a"


@dataclass(frozen=True)
class Dialect:
    """How a delimited file is written."""

    separator: str
    padded: bool = False  # a space follows each separator
    width: int = 0  # 0 while the header is not known
    multiline: bool = True  # a quoted cell may go on in the next line


class Splitter:
    """Quoted cells are read as CSV has them; where that fails, quotes are ordinary characters.

    pyarrow alone would let a word's opening quote swallow the rows up to the next quote.
    """

    def __init__(self, name: str, lines: Iterable[str], dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.unfinished = False  # the line that was split last has no line end
        self._source = enumerate((line.replace("\0", "") for line in lines), 1)
        self._pushed_back: deque[tuple[int, str]] = deque()  # read ahead for a quote, in vain
        self._lines_read_twice = 0
        self._previous_line = ""

    def cells(self) -> Iterator[Cells]:
        """Every row as its line number and its cells."""
        while entry := self._next():
            yield entry[0], self._cells(*entry)

    def rows(self, header: list[str]) -> Iterator[Row]:
        """Like `cells`, but much faster: a line of data that is proper CSV is not split."""
        is_proper = self._proper_test(header)
        while entry := self._next():
            if is_proper(entry[1]):
                self._previous_line = entry[1]
                yield entry
            else:
                yield entry[0], self._cells(*entry)

    def _next(self) -> tuple[int, str] | None:
        return self._pushed_back.popleft() if self._pushed_back else next(self._source, None)

    def _proper_test(self, header: list[str]) -> Callable[[str], bool]:
        """Whether a line is a whole row of data, as wide as the header and properly quoted."""
        separator, padded = self.dialect.separator, self.dialect.padded
        mark = re.escape(separator)
        first_name = re.escape(next(filter(None, header), "#").strip())
        # An empty line, a comment, or the header again.
        may_be_no_data = re.compile(rf'\ufeff|[\s"{mark}]*+(?:$|#|{first_name})').match
        quoted_cell = re.compile(rf'"(?<![^{mark}]")[^"]*+(?:""[^"]*+)*+"(?![^{mark}\r\n])')

        def is_proper(line: str) -> bool:
            if padded or may_be_no_data(line) or line[-1] not in "\r\n":
                return False
            unquoted = quoted_cell.sub("", line) if '"' in line else line
            return '"' not in unquoted and unquoted.count(separator) == len(header) - 1

        return is_proper

    def _cells(self, number: int, line: str) -> list[str]:
        self.unfinished = not line.endswith(("\r", "\n"))
        line = line.lstrip("\ufeff")  # where files were joined
        cells = self._split_quoted(number, line) if '"' in line else self._split(line)
        self._previous_line = line
        return cells

    def _split(self, line: str) -> list[str]:
        if self.dialect.separator == " ":
            return line.split()
        cells = line.rstrip(_LINE_END).split(self.dialect.separator)
        return [cell.removeprefix(" ") for cell in cells] if self.dialect.padded else cells

    def _fits(self, cells: list[str]) -> bool:
        width = self.dialect.width
        return len(cells) == width or (len(cells) == width + 1 and not cells[-1].strip())

    def _split_quoted(self, number: int, line: str) -> list[str]:
        read_ahead: list[tuple[int, str]] = []
        parser = csv.reader(
            self._lines_from(line, read_ahead),
            delimiter=self.dialect.separator,
            skipinitialspace=self.dialect.padded,
            strict=True,
        )
        try:
            cells = next(parser)
            if not self._paired_stray_quotes(cells, [line, *(text for _, text in read_ahead)]):
                return cells
        except csv.Error:
            pass
        # The quotes do not follow CSV's rules, so they are ordinary characters.
        self._pushed_back.extendleft(reversed(read_ahead))
        self._lines_read_twice += len(read_ahead)
        cells = self._split(line)
        too_slow = self._lines_read_twice > 20 * number + MAX_LINE_BYTES
        if self.dialect.width and self.dialect.multiline and (too_slow or not self._fits(cells)):
            cure = 'Close the quote, and write a quote inside a quoted cell as ""'
            raise BadFile(self.name, "a quoted cell does not end where it should", cure, number)
        return self._unwrap_cells(cells)

    def _lines_from(self, line: str, read_ahead: list[tuple[int, str]]) -> Iterator[str]:
        """The line, then as many more as the parser asks for. Those are added to `read_ahead`."""
        # Spaces after a closing quote would make the strict reader fail.
        yield line if line.count('"') % 2 else line.rstrip(" " + _LINE_END)
        size = 0
        while self.dialect.multiline and size < MAX_LINE_BYTES and (entry := self._next()):
            read_ahead.append(entry)
            size += len(entry[1])
            yield entry[1]

    def _paired_stray_quotes(self, cells: list[str], lines: list[str]) -> bool:
        """Whether two stray quotes, such as those of `"so` and `long"`, were taken for a pair."""
        separator, width = self.dialect.separator, self.dialect.width
        if len(lines) == 1:
            return separator == "\t" and not self._fits(cells) and self._fits(self._split(lines[0]))
        if width == 1 or (separator in ", " and width < 4):
            return False
        rows = [self._split(line) for line in lines if line.strip()]
        if not width:
            return separator not in ", " and all(len(row) == len(rows[0]) > 1 for row in rows)
        return all(map(self._fits, rows))

    def _unwrap_cells(self, cells: list[str]) -> list[str]:
        """Data Viewer wraps a column's cells in quotes without doubling those inside."""
        above = self._split(self._previous_line)
        for index, cell in enumerate(cells):
            if _is_wrapped(cell.strip()):
                inner = cell.strip()[1:-1]
                if '"' not in inner.replace('""', ""):
                    cells[index] = inner.replace('""', '"')
                elif index < len(above) and _is_wrapped(above[index]):
                    cells[index] = inner
        return cells


def _is_wrapped(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"'
