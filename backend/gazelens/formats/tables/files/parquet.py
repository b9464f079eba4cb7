"""Parquet files, as the same grid of text that every other table becomes."""

import io
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gazelens.arrays import Ints
from gazelens.formats.files import MAX_UNPACKED_BYTES, BadFile, InputFile
from gazelens.formats.tables.files.grid import Grid, check_size, fill_grid

BATCH_ROWS = 2**15
_MS_PER_TICK = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}


def is_parquet(file: InputFile) -> bool:
    """Whether the file begins with Parquet's magic bytes."""
    return file.head.startswith(b"PAR1")


def read_parquet(file: InputFile) -> Grid:
    """The file's cells as text. Durations and time stamps become milliseconds."""
    try:
        with file.open() as stream:
            source = stream if stream.seekable() else io.BytesIO(file.read_all())
            return _read(file.name, pq.ParquetFile(source))
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        problem = "it is not a readable Parquet file"
        raise BadFile(file.name, problem, "Write it again, or save it as CSV") from None


def _read(name: str, source: pq.ParquetFile) -> Grid:
    check_size(name, source.metadata.num_rows, source.metadata.num_columns)
    batches = source.iter_batches(batch_size=BATCH_ROWS, use_threads=False)
    return arrow_grid(name, source.schema_arrow, batches)


def arrow_grid(name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Grid:
    """A grid from Arrow's record batches of any types. Times are in ms, and named "NAME (ms)"."""
    grid = Grid(name, {}, np.zeros(0, dtype=np.int32), point_is_decimal=True)
    header = list(_column_names(schema))
    grid.float_columns = frozenset(
        " ".join(column.split())
        for column, data_type in zip(header, schema.types, strict=True)
        if pa.types.is_floating(data_type) or _is_time(data_type)
    )
    fill_grid(grid, header, _as_strings(name, batches))
    return grid


def _as_strings(name: str, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Ints, pa.Table]]:
    rows = size = 0
    for batch in batches:
        batch.validate(full=True)
        rows, size = rows + len(batch), size + batch.nbytes
        if size > MAX_UNPACKED_BYTES:
            problem = f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB"
            raise BadFile(name, problem, "Split it into several files")
        columns = [_as_text(column).fill_null("") for column in batch.columns]
        yield np.arange(rows - len(batch), rows) + 1, pa.table(columns, batch.schema.names)


def _is_time(data_type: pa.DataType) -> bool:
    return bool(pa.types.is_duration(data_type) or pa.types.is_timestamp(data_type))


def _column_names(schema: pa.Schema) -> Iterator[str]:
    for field in schema:
        if field.name.startswith("__index_level_"):  # pandas's row numbers
            yield ""
        else:
            yield f"{field.name} (ms)" if _is_time(field.type) else field.name


def _as_text(column: pa.Array) -> pa.Array:
    if _is_time(column.type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        column = pc.multiply(ticks, _MS_PER_TICK[column.type.unit])
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, such as a question's choices
        cells = [None if cell is None else repr(cell) for cell in column.to_pylist()]
        return pa.array(cells, pa.large_string())
