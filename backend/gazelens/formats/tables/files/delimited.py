"""CSV and its relatives: how the cells are separated, and where the table begins."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from gazelens.formats.contents import Hints
from gazelens.formats.decoding import count_characters, find_encoding, head_lines, text_lines
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.columns.roles import plain, synonyms
from gazelens.formats.tables.files.grid import Grid, check_size
from gazelens.formats.tables.files.header import OPENING_ROWS, Header, find_header
from gazelens.formats.tables.files.rows import build_grid
from gazelens.formats.tables.files.splitting import Dialect, Row, Splitter

SEPARATORS = "\t;,|"
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)
_FASTTEXT = re.compile(r"((?:__label__\S+[ \t]+)+)(.*)", re.DOTALL)
_OPENING_CHARACTERS = 2**19


def looks_delimited(file: InputFile) -> bool:
    lines = head_lines(file)
    return _is_fasttext(lines) or sniff(file, first_lines(lines)) is not None


def read_delimited(file: InputFile, hints: Hints) -> Grid:
    encoding, warning = find_encoding(file, hints.encoding)
    opening = first_lines(text_lines(file, encoding))
    if _is_fasttext(opening):
        grid = build_grid(file.name, ["label", "text"], _fasttext(text_lines(file, encoding)))
    elif found := sniff(file, opening):
        dialect, header = found
        check_extent(file, dialect, header.skip)
        rows = Splitter(file.name, text_lines(file, encoding), dialect).rows(header.cells)
        body = islice(rows, header.skip, None)
        grid = build_grid(file.name, header.cells, body, dialect.separator)
        grid.point_is_decimal = dialect.separator == ","
    else:
        cure = "Give it a row of column names, with commas, semicolons or tabs between the cells"
        raise BadFile(file.name, "no table was found in it", cure)
    if warning:
        grid.warnings.insert(0, warning)
    return grid


def check_extent(file: InputFile, dialect: Dialect, skipped: int) -> None:
    """Refuses a table past the limits before it is read."""
    *line_ends, separators = count_characters(file, "\n\r" + dialect.separator)
    rows = max(line_ends)
    if dialect.width > 1:  # a row of several lines has only one row's separators
        rows = min(rows, separators // (dialect.width - 1))
    check_size(file.name, max(1, rows - skipped), dialect.width)


def first_lines(lines: Iterable[str]) -> list[str]:
    kept, size = [], 0
    for line in islice(lines, 2000):
        kept.append(line)
        if (size := size + len(line)) > _OPENING_CHARACTERS:
            break
    return kept


def _is_fasttext(lines: list[str]) -> bool:
    return bool(lines and _FASTTEXT.match(lines[0]))


def _fasttext(lines: Iterable[str]) -> Iterator[Row]:
    """Labelled sentences without a header, as `__label__3 The text`."""
    for number, line in enumerate(lines, 1):
        labels, text = match.groups() if (match := _FASTTEXT.match(line)) else ("", line)
        yield number, [";".join(labels.replace("__label__", "").split()), text.strip()]


def sniff(file: InputFile, lines: list[str]) -> tuple[Dialect, Header] | None:
    if not lines or lines[0].lstrip().startswith(("{", "[", "<?xml")):
        return None
    named = _SEP_LINE.fullmatch(lines[0])
    tried = (_try(lines, separator) for separator in (named[1] if named else SEPARATORS + " "))
    if found := [pair for pair in tried if pair]:
        # Cut at its spaces, "Event Start Trial Time" would seem to be several familiar names.
        clear = [pair for pair in found if pair[0].separator != " " and pair[1].known > 1]
        return max(clear or found, key=lambda pair: pair[1].known)
    lone_column = plain(lines[0]) in synonyms("text", "texts")
    if lone_column and file.name.lower().endswith((".csv", ".tsv")):
        return Dialect("\t", width=1), Header([lines[0].strip().strip('"')], 1, 1, False)
    return None


def _try(lines: list[str], separator: str) -> tuple[Dialect, Header] | None:
    dialect = Dialect(separator, padded=separator == " ")
    rows = _opening_rows(lines, dialect)
    header = find_header(rows)
    if header is None:
        return None
    if not dialect.padded and is_padded(header.cells if any(header.cells) else rows[header.skip]):
        dialect = replace(dialect, padded=True)
        rows = _opening_rows(lines, dialect)
        header = find_header(rows)
    if header is None or _is_prose(header, dialect):
        return None
    if _has_row_names(header, rows[header.skip :]):
        header = replace(header, cells=["", *header.cells])
    return replace(dialect, width=len(header.cells)), header


def _opening_rows(lines: list[str], dialect: Dialect) -> list[list[str]]:
    rows = [cells for _, cells in islice(Splitter("", lines, dialect).cells(), OPENING_ROWS)]
    return [[], *rows[1:]] if _SEP_LINE.fullmatch(lines[0]) else rows


def is_padded(cells: list[str]) -> bool:
    return all(cell.startswith(" ") for cell in cells[1:] if cell)


def _is_prose(header: Header, dialect: Dialect) -> bool:
    """Sentences have spaces and commas too, so those need more evidence than a tab does."""
    most_known = 2 * header.known > len(header.cells)
    if dialect.separator == " ":
        punctuated = any(cell.endswith((".", ",")) for cell in header.cells)
        return punctuated or not (header.numeric and header.known > (2 if most_known else 5))
    if dialect.separator == "\t":
        return False
    if not any(header.cells):
        return dialect.padded or not header.numeric
    if dialect.padded or header.skip > 1:
        return not (most_known or (header.numeric and (header.known or not dialect.padded)))
    return not (header.known or header.numeric) and any(c.startswith(" ") for c in header.cells)


def _has_row_names(header: Header, rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows and gives that column no name."""
    rows = [row for row in rows if row]
    names = [row[0] for row in rows if len(row) == len(header.cells) + 1 and row[-1].strip()]
    return bool(rows) and names == [str(number) for number in range(1, len(rows) + 1)]
