"""Excel and OpenDocument workbooks."""

import io
import json
import lzma
import re
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

from gazelens.formats.contents import Hints
from gazelens.formats.files import MAX_IN_MEMORY_BYTES, BadFile, InputFile
from gazelens.formats.tables.columns.roles import KNOWN_NAMES, plain_name
from gazelens.formats.tables.files.grid import Grid
from gazelens.formats.tables.files.header import OPENING_ROWS, Header, find_header
from gazelens.formats.tables.files.rows import build_grid
from gazelens.formats.tables.files.splitting import Row
from gazelens.wording import first_few

MAX_WORKBOOK_BYTES = 4 * MAX_IN_MEMORY_BYTES  # unpacked
MAX_SHEET_CELLS = 100_000_000  # calamine keeps the whole rectangle, empty cells too
_OLD_EXCEL = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
)
_AS_CSV = "Save the sheet as CSV"
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>]{0,80}(?<!/)>')


@dataclass
class _Sheet:
    name: str
    shown: bool
    offset: int  # of its first row in the dump, in bytes
    opening: list[list[str]] = field(default_factory=list)

    def header(self) -> Header | None:
        if header := find_header(self.opening):
            return header
        for number, row in enumerate(self.opening, 1):  # a single column of texts
            if plain_name("".join(row)) in KNOWN_NAMES:
                return Header(row, skip=number, known_names=1, has_numbers=False)
        return None


def is_workbook(file: InputFile) -> bool:
    """Whether the file is an Excel workbook, old or new, or an OpenDocument spreadsheet."""
    if file.head.startswith(_OLD_EXCEL):
        return True
    if not file.head.startswith(b"PK\x03\x04"):
        return False
    if b"xl/" in file.head or b"opendocument.spreadsheet" in file.head[:200]:
        return True
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            return any(name.startswith("xl/workbook") for name in archive.namelist())
    except _ZIP_ERRORS:
        return False


def read_workbook(file: InputFile, hints: Hints) -> Grid:
    """The cells of the sheet that `hints.sheet` names, else of that with the most known names."""
    content = file.read_all()
    if not content.startswith(_OLD_EXCEL):
        _check_size(file.name, content)
    with tempfile.TemporaryFile() as dump:
        _dump_sheets(file.name, content, dump)
        sheets = _index_sheets(dump)
        sheet, header, other_headers = _choose_sheet(file.name, sheets, hints.sheet)
        grid = build_grid(
            file.name, header.cells, islice(_sheet_rows(dump, sheet), header.skip, None)
        )
    grid.point_is_decimal = True
    if same_columns := [name for name, cells in other_headers.items() if cells == header.cells]:
        grid.questions["sheet"] = (
            f"The sheets {first_few([sheet.name, *same_columns])} of {file.name} have the same "
            "columns. Name the one to read, and import any other after it (--sheet)."
        )
    elif other_headers:
        grid.warnings.append(
            f"Only the sheet {sheet.name!r} of {file.name} was read. Name another with --sheet: "
            f"{', '.join(other_headers)}."
        )
    return grid


def _damaged(name: str) -> BadFile:
    problem = "it is damaged, protected by a password, or not a workbook"
    return BadFile(name, problem, "Open it in a spreadsheet program and save it as .xlsx or CSV")


def _check_size(name: str, content: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                problem = f"it unpacks to more than {MAX_WORKBOOK_BYTES // 2**30} GiB"
                raise BadFile(name, problem, _AS_CSV)
            sheets = (part for part in archive.infolist() if "worksheets/" in part.filename)
            if any(_sheet_extent(archive, sheet) > MAX_SHEET_CELLS for sheet in sheets):
                problem = f"a sheet spans more than {MAX_SHEET_CELLS:,} cells"
                raise BadFile(name, problem, "Delete stray cells, or save it as CSV")
    except _ZIP_ERRORS:
        raise _damaged(name) from None


def _sheet_extent(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> int:
    """Rows times columns, up to the furthest cells that hold something."""
    rows = columns = 0
    tail = b""  # a cell's tag may lie across two blocks
    with archive.open(sheet) as stream:
        while block := stream.read(2**20):
            if cells := _CELL.findall(tail + block):
                column_names, row_numbers = map(set, zip(*cells, strict=True))
                rows = max(rows, *map(int, row_numbers))
                columns = max(columns, *map(_column_number, column_names))
            tail = block[-128:]
    return rows * columns


def _column_number(letters: bytes) -> int:
    """1 for A, 26 for Z, 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _dump_sheets(name: str, content: bytes, dump: IO[bytes]) -> None:
    """Writes the sheets to `dump` as lines of JSON, from a process of its own."""
    # -P keeps the script's folder off the import path, where its modules could hide others.
    command = [sys.executable, "-P", str(Path(__file__).with_name("sheet_dump.py"))]
    try:
        subprocess.run(
            command,
            input=content,
            stdout=dump,
            stderr=subprocess.DEVNULL,
            timeout=60 + len(content) / 100_000,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise BadFile(name, "the workbook takes too long to open", _AS_CSV) from None
    except subprocess.CalledProcessError:
        raise _damaged(name) from None


def _index_sheets(dump: IO[bytes]) -> list[_Sheet]:
    sheets: list[_Sheet] = []
    offset = dump.seek(0)
    for line in dump:
        offset += len(line)
        if line.startswith(b"{"):
            sheets.append(_Sheet(**json.loads(line), offset=offset))
        elif line.startswith(b"[") and sheets and len(sheets[-1].opening) < OPENING_ROWS:
            sheets[-1].opening.append(json.loads(line))
    return sheets


def _sheet_rows(dump: IO[bytes], sheet: _Sheet) -> Iterator[Row]:
    dump.seek(sheet.offset)
    for number, line in enumerate(dump, 1):
        if not line.startswith(b"["):
            return
        yield number, json.loads(line)


def _choose_sheet(
    name: str, sheets: list[_Sheet], wanted: str | None
) -> tuple[_Sheet, Header, dict[str, list[str]]]:
    """The named sheet, else the one with the most familiar names; and other tables' columns."""
    if wanted is not None:
        sheet_names = ", ".join(sheet.name for sheet in sheets)
        sheets = [sheet for sheet in sheets if sheet.name.casefold() == wanted.strip().casefold()]
        if not sheets:
            raise BadFile(
                name, f"it has no sheet {wanted!r}", f"Give --sheet one of: {sheet_names}"
            )
    tables = [(sheet, header) for sheet in sheets if (header := sheet.header())]
    if not tables:
        raise BadFile(name, "no table was found in it", "Put a row of column names above the data")
    best, best_header = max(tables, key=lambda table: (table[0].shown, table[1].known_names))
    other_headers = {sheet.name: header.cells for sheet, header in tables if sheet is not best}
    return best, best_header, other_headers
