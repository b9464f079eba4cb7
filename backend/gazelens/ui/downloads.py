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
from gazelens.tables import Json

_BLOCK = 2**20
_ROWS_AT_ONCE = 1000
_turn = Lock()


def download_turn(maps: Maps, tables: Iterable[object]) -> AbstractContextManager[Any]:
    """A streamed table of a large corpus holds a part of it in memory, so they take turns."""
    streams = any(isinstance(table, Streamed) for table in tables)
    return _turn if streams and maps.is_large else nullcontext()


def spooled(
    chunks: Iterable[bytes], media_type: str, headers: Mapping[str, str] | None = None
) -> Response:
    """Written whole before it is sent, so that a failure is an error and never a short table."""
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


def csv_of(rows: Iterable[Json]) -> Iterator[bytes]:
    if not isinstance(rows, Streamed):
        return csv_chunks(Table.of(plain(rows)))
    tables = (Table.of(batch) for batch in _batches(rows))
    first = next(tables, Table.of([]))
    cells = (row for table in chain([first], tables) for row in table.rows)
    return csv_chunks(Table(first.columns, cells))


def json_of(value: Any) -> Iterator[bytes]:
    if isinstance(value, Streamed):
        yield b"["
        for number, batch in enumerate(_batches(value)):
            yield b"," * bool(number) + _encoded(batch)[1:-1]
        yield b"]"
    elif isinstance(value, dict):
        yield b"{"
        for number, (key, inner) in enumerate(value.items()):
            yield b"," * bool(number) + _encoded(str(key)) + b":"
            yield from json_of(inner)
        yield b"}"
    else:
        yield _encoded(plain(value))


def _batches(table: Streamed) -> Iterator[list[Json]]:
    rows = iter(table)
    return iter(lambda: plain(list(islice(rows, _ROWS_AT_ONCE))), [])


def _encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def csv_response(tables: Mapping[str, Iterable[Json]], table: str, stem: str) -> Response:
    if table not in tables:
        raise NotFound(f"There is no table {table!r}. Choose from: {', '.join(tables)}.")
    disposition = f"attachment; filename*=UTF-8''{quote(f'{stem}-{table}.csv')}"
    return spooled(csv_of(tables[table]), "text/csv", {"content-disposition": disposition})
