"""The rows below a header, parsed by pyarrow, without what people and tools put between them."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gazelens.arrays import Ints
from gazelens.formats.files import BadFile
from gazelens.formats.tables.files.grid import SUMMARY, Grid, check_size, fill_grid
from gazelens.formats.tables.files.splitting import Row

# Given a line's number and cells: as many cells as the header has, or None to leave the row out.
Fit = Callable[[int, list[str]], list[str] | None]
_BATCH_CHARACTERS = 2**25
_BLOCK_BYTES = 2**20  # pyarrow parses blocks that fit the processor's cache fastest


def build_grid(name: str, header: list[str], rows: Iterable[Row], separator: str = ",") -> Grid:
    """A grid from the rows below a header, without comments and a closing summary row."""
    check_size(name, 1, len(header))
    grid = Grid(name, {}, np.zeros(0, dtype=np.int32))
    body = data_rows(header, rows, partial(_fit_to_header, grid, header), grid.notes)
    fill_grid(
        grid, header, parse_rows(_without_summary(grid, body, separator), len(header), separator)
    )
    return grid


def data_rows(
    header: list[str], rows: Iterable[Row], fit: Fit, notes: Counter[str]
) -> Iterator[Row]:
    """The rows without empty ones and repeated headers. `fit` gives them the header's width."""
    names = [name.strip() for name in header]
    for line, cells in rows:
        if isinstance(cells, str):
            yield line, cells
            continue
        fitted = fit(line, cells) if "".join(cells).strip() else None
        if not fitted:
            continue
        if fitted[0].strip() == names[0] and [cell.strip() for cell in fitted] == names:
            notes["repeated header rows left out"] += 1
        else:
            yield line, fitted


def parse_rows(rows: Iterator[Row], width: int, separator: str) -> Iterator[tuple[Ints, pa.Table]]:
    """In batches: the rows' line numbers, and an Arrow table of strings."""
    names = [str(index) for index in range(width)]
    while True:
        lines, content, longest = _next_batch(rows, separator)
        if not lines:
            return
        block_size = max(_BLOCK_BYTES, 8 * longest)  # a row must fit, in UTF-8
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        del content
        yield np.array(lines, dtype=np.int32), table
        del table  # before the next is made


def _next_batch(rows: Iterator[Row], separator: str) -> tuple[list[int], bytes, int]:
    """Line numbers, those rows as proper CSV, and the length of the longest."""
    content = io.BytesIO()
    text = io.TextIOWrapper(content, "utf-8", newline="")
    csv_writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    lines, size, longest = [], 0, 0
    for line, cells in rows:
        length = text.write(cells) if isinstance(cells, str) else csv_writer.writerow(cells)
        lines.append(line)
        size += length
        if length > longest:
            longest = length
        if size >= _BATCH_CHARACTERS:
            break
    text.flush()
    return lines, content.getvalue(), longest


def _fit_to_header(grid: Grid, header: list[str], line: int, cells: list[str]) -> list[str] | None:
    width = len(header)
    if width > 1 and _is_comment(cells, width):
        grid.notes["comment lines left out"] += 1
        return None
    if "".join(cells[width:]).strip():
        problem = f"the row has {len(cells)} cells, but the header has {width}"
        cure = "Put quotes around any cell that holds the separator, or save it with tabs"
        raise BadFile(grid.name, problem, cure, line)
    if len(cells) < width and len(cells) < named_width(header):
        note = "rows with fewer cells than the header"
        grid.notes[note] += 1
        if grid.notes[note] == 1:
            named = named_width(header)
            grid.warnings.append(
                f"{grid.name}, line {line:,}: the row has {len(cells)} of {named} cells. The last "
                "cells of such rows were read as empty; check that the file is complete."
            )
    return cells[:width] + [""] * (width - len(cells))


def named_width(header: list[str]) -> int:
    """The header's width without the nameless columns that trailing separators make."""
    return max((place for place, cell in enumerate(header, 1) if cell.strip()), default=len(header))


def _is_comment(cells: list[str], width: int) -> bool:
    """A word or a tweet may start with # too."""
    if len(cells) == 1:
        return cells[0].lstrip().startswith("#")
    return cells[0].startswith("# ") and (len(cells) < width or not "".join(cells[1:]).strip())


def _without_summary(grid: Grid, rows: Iterator[Row], separator: str) -> Iterator[Row]:
    second_last, last = None, None
    for row in rows:
        if last:
            yield last
        second_last, last = last, row
    if (
        second_last
        and last
        and _is_summary(_cells(last, separator), _cells(second_last, separator))
    ):
        grid.warnings.append(f"{grid.name}, line {last[0]:,}: a closing summary row was left out.")
    elif last:
        yield last


def _cells(row: Row, separator: str) -> list[str]:
    _, cells = row
    return next(csv.reader([cells], delimiter=separator)) if isinstance(cells, str) else cells


def _is_summary(cells: list[str], above: list[str]) -> bool:
    """The word "total" can be data, but then it does not stand where a number or name stood."""
    title, *values = (cell for cell in cells if cell.strip())
    if not SUMMARY.fullmatch(title.strip()) or set("".join(values)).isdisjoint("123456789"):
        return False
    has_gaps = any(
        upper.strip() and not cell.strip() for upper, cell in zip(above, cells, strict=True)
    )
    return has_gaps or above[cells.index(title)].strip()[-1:].isdigit()
