"""CSV and its relatives: how the cells are separated, and where the table begins."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from gazelens.formats.contents import Hints
from gazelens.formats.decoding import count_characters, find_encoding, head_lines, text_lines
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.columns.roles import plain_name, synonyms
from gazelens.formats.tables.files.grid import Grid, check_size
from gazelens.formats.tables.files.header import OPENING_ROWS, Header, find_header
from gazelens.formats.tables.files.rows import build_grid
from gazelens.formats.tables.files.splitting import Dialect, Row, Splitter

SEPARATORS = "\t;,|"
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)
_FASTTEXT = re.compile(r"((?:__label__\S+[ \t]+)+)(.*)", re.DOTALL)
_OPENING_CHARACTERS = 2**19


def looks_delimited(file: InputFile) -> bool:
    """Whether the file begins like a delimited table, or like fastText's labelled lines."""
    lines = head_lines(file)
    return _is_fasttext(lines) or sniff(file, first_lines(lines)) is not None


def read_delimited(file: InputFile, hints: Hints) -> Grid:
    """The file's cells as text. The separator and the header are detected from its first lines."""
    encoding, warning = find_encoding(file, hints.encoding)
    opening = first_lines(text_lines(file, encoding))
    if _is_fasttext(opening):
        grid = build_grid(file.name, ["label", "text"], _fasttext_rows(text_lines(file, encoding)))
    elif sniffed := sniff(file, opening):
        dialect, header = sniffed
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
    """Refuses a table past the size limits before it is read. `skipped` rows precede its data."""
    *line_ends, separators = count_characters(file, "\n\r" + dialect.separator)
    rows = max(line_ends)
    if dialect.width > 1:  # a row of several lines has only one row's separators
        rows = min(rows, separators // (dialect.width - 1))
    check_size(file.name, max(1, rows - skipped), dialect.width)


def first_lines(lines: Iterable[str]) -> list[str]:
    """Enough lines to detect a table's dialect and header."""
    opening, size = [], 0
    for line in islice(lines, 2000):
        opening.append(line)
        size += len(line)
        if size > _OPENING_CHARACTERS:
            break
    return opening


def _is_fasttext(lines: list[str]) -> bool:
    return bool(lines and _FASTTEXT.match(lines[0]))


def _fasttext_rows(lines: Iterable[str]) -> Iterator[Row]:
    """Labelled sentences without a header, as `__label__3 The text`."""
    for number, line in enumerate(lines, 1):
        match = _FASTTEXT.match(line)
        labels, text = match.groups() if match else ("", line)
        yield number, [";".join(labels.replace("__label__", "").split()), text.strip()]


def sniff(file: InputFile, lines: list[str]) -> tuple[Dialect, Header] | None:
    """The dialect under which `lines` have the most known column names. None if it is no table."""
    if not lines or lines[0].lstrip().startswith(("{", "[", "<?xml")):
        return None
    declared = _SEP_LINE.fullmatch(lines[0])  # as Excel writes it: sep=;
    separators = declared[1] if declared else SEPARATORS + " "
    candidates = list(filter(None, (_try_separator(lines, separator) for separator in separators)))
    if candidates:
        # Cut at its spaces, "Event Start Trial Time" would seem to be several familiar names.
        convincing = [
            (dialect, header)
            for dialect, header in candidates
            if dialect.separator != " " and header.known_names > 1
        ]
        return max(convincing or candidates, key=lambda candidate: candidate[1].known_names)
    is_text_column = plain_name(lines[0]) in synonyms("text", "texts")
    if is_text_column and file.name.lower().endswith((".csv", ".tsv")):
        name = lines[0].strip().strip('"')
        return Dialect("\t", width=1), Header([name], skip=1, known_names=1, has_numbers=False)
    return None


def _try_separator(lines: list[str], separator: str) -> tuple[Dialect, Header] | None:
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
    """Whether a space follows every separator of the row."""
    return all(cell.startswith(" ") for cell in cells[1:] if cell)


def _is_prose(header: Header, dialect: Dialect) -> bool:
    """Sentences have spaces and commas too, so those need more evidence than a tab does."""
    most_are_known = 2 * header.known_names > len(header.cells)
    if dialect.separator == " ":
        is_punctuated = any(cell.endswith((".", ",")) for cell in header.cells)
        has_enough_names = header.known_names > (2 if most_are_known else 5)
        return is_punctuated or not (header.has_numbers and has_enough_names)
    if dialect.separator == "\t":
        return False
    if not any(header.cells):
        return dialect.padded or not header.has_numbers
    if dialect.padded or header.skip > 1:
        is_numeric_table = header.has_numbers and (header.known_names > 0 or not dialect.padded)
        return not (most_are_known or is_numeric_table)
    if header.known_names or header.has_numbers:
        return False
    return any(cell.startswith(" ") for cell in header.cells)


def _has_row_names(header: Header, rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows and gives that column no name."""
    rows = [row for row in rows if row]
    names = [row[0] for row in rows if len(row) == len(header.cells) + 1 and row[-1].strip()]
    return bool(rows) and names == [str(number) for number in range(1, len(rows) + 1)]
