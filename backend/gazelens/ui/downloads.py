"""Responses that may be larger than memory should hold."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any
from urllib.parse import quote

from fastapi.responses import Response, StreamingResponse

from gazelens.errors import NotFound
from gazelens.formats.writing import Table, csv_chunks
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import Streamed
from gazelens.store.packing import plain
from gazelens.tables import AnyRow

_BLOCK = 2**20
_ROWS_AT_ONCE = 1000
_large_download_lock = Lock()


def download_lock(maps: Maps, tables: Iterable[object]) -> AbstractContextManager[Any]:
    """A lock to hold while these tables are written, or a no-op if they need none.

    A streamed table of a large corpus holds a part of it in memory, so only one is made at a time.
    """
    streams = any(isinstance(table, Streamed) for table in tables)
    return _large_download_lock if streams and maps.is_large else nullcontext()


def spooled(
    chunks: Iterable[bytes], media_type: str, headers: Mapping[str, str] | None = None
) -> Response:
    """A response that is written whole, to disk if large, before it is sent.

    So a failure is an error, and never a short table.
    """
    with ExitStack() as stack:
        file = stack.enter_context(SpooledTemporaryFile(_BLOCK))
        for chunk in chunks:
            file.write(chunk)
        size = file.tell()
        file.seek(0)
        if size <= _BLOCK:
            return Response(file.read(), media_type=media_type, headers=headers)
        closing = stack.pop_all()

    def blocks() -> Iterator[bytes]:
        with closing:
            yield from iter(lambda: file.read(_BLOCK), b"")

    headers = {**(headers or {}), "content-length": str(size)}
    return StreamingResponse(blocks(), media_type=media_type, headers=headers)


def csv_of(rows: Iterable[AnyRow]) -> Iterator[bytes]:
    """A table as chunks of CSV. A `Streamed` one is never in memory as a whole."""
    if not isinstance(rows, Streamed):
        return csv_chunks(Table.of(plain(rows)))
    tables = (Table.of(batch) for batch in _batches(rows))
    first = next(tables, Table.of([]))
    cells = (row for table in chain([first], tables) for row in table.rows)
    return csv_chunks(Table(first.columns, cells))


def json_of(value: object) -> Iterator[bytes]:
    """A value as chunks of JSON, with NaN as null. Dicts in it may hold `Streamed` tables."""
    if isinstance(value, Streamed):
        yield b"["
        for number, batch in enumerate(_batches(value)):
            if number:
                yield b","
            yield _encoded(batch)[1:-1]  # without its brackets
        yield b"]"
    elif isinstance(value, dict):
        yield b"{"
        for number, (key, inner) in enumerate(value.items()):
            if number:
                yield b","
            yield _encoded(str(key)) + b":"
            yield from json_of(inner)
        yield b"}"
    else:
        yield _encoded(plain(value))


def _batches(table: Streamed) -> Iterator[list[AnyRow]]:
    rows = iter(table)
    return iter(lambda: plain(list(islice(rows, _ROWS_AT_ONCE))), [])


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def csv_response(tables: Mapping[str, Iterable[AnyRow]], table: str, stem: str) -> Response:
    """One of these tables as the download STEM-TABLE.csv."""
    if table not in tables:
        raise NotFound(f"There is no table {table!r}. Choose from: {', '.join(tables)}.")
    disposition = f"attachment; filename*=UTF-8''{quote(f'{stem}-{table}.csv')}"
    return spooled(csv_of(tables[table]), "text/csv", {"content-disposition": disposition})
