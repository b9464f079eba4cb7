"""The opening of a large file, so that a preview's cost does not grow with the file."""

import io
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from gazelens.formats.decoding import find_encoding
from gazelens.formats.files import OPENING_BYTES, BadFile, InputFile
from gazelens.formats.tables.files.delimited import first_lines, sniff
from gazelens.formats.tables.files.splitting import Splitter

_PARQUET_CELLS = 400_000


def opening_rows(file: InputFile) -> bytes | None:
    """About 2 MiB of a text with a row on each line, or None if it is short enough as it is."""
    with file.open() as stream:
        content = stream.read(OPENING_BYTES)
    if len(content) < OPENING_BYTES:
        return None
    encoding, _ = find_encoding(InputFile.of(file.name, content))
    lines = io.StringIO(content.decode(encoding, "replace"), newline="").readlines()
    kept_lines = max(1, len(lines) // 2)
    if table := sniff(file, first_lines(lines)):
        dialect, header = table
        # Cut between two rows, since a quoted cell can span several lines.
        with suppress(BadFile):  # the parser will report it, if the fault is in what is kept
            row_starts = (line for line, _ in Splitter("", lines, dialect).rows(header.cells))
            kept_lines = next((line - 1 for line in row_starts if line > kept_lines), kept_lines)
    return "".join(lines[:kept_lines]).encode(encoding, "replace")


def opening_parquet(file: InputFile) -> bytes | None:
    """Its first rows as a file of their own, or None if it is short enough or unreadable."""
    with suppress(pa.ArrowException, OSError, ValueError), file.open() as stream:
        source = pq.ParquetFile(stream)
        rows = _PARQUET_CELLS // max(1, source.metadata.num_columns) + 1
        if source.metadata.num_rows > rows:
            first_batch = next(source.iter_batches(rows, use_threads=False))
            content = io.BytesIO()
            pq.write_table(pa.table(first_batch), content)
            return content.getvalue()
    return None
