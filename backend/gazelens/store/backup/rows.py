"""A row as one line of JSON: times in ISO 8601, packed arrays in Base64."""

import json
import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from safetensors import SafetensorError
from sqlalchemy import JSON, Column, Connection, Table

from gazelens.store.imports.encoding import decode
from gazelens.store.packing import ColumnValues, plain, unpack
from gazelens.tables import AnyRow

_BATCH_ROWS, _BATCH_BYTES = 1000, 2**22
_BAD_VALUE = (ValueError, TypeError, KeyError, OverflowError, SafetensorError, zlib.error)


def _as_string(value: bytes | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else b64encode(value).decode()


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise ValueError(written)  # NaN and Infinity are not JSON, and PostgreSQL refuses them
    return number


_encoder = json.JSONEncoder(default=_as_string, separators=(",", ":"), allow_nan=False)
_decoder = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def to_line(row: ColumnValues) -> bytes:
    """A row as a line of JSON. NaN becomes null."""
    try:
        return _encoder.encode(row).encode() + b"\n"
    except ValueError:  # SQLite may hold a NaN
        return _encoder.encode(plain(row)).encode() + b"\n"


def _arrays(value: str) -> bytes:
    unpack(packed := b64decode(value, validate=True))
    return packed


def _statement(value: str) -> bytes:
    """A statement that cannot be decoded would block every later import into its corpus."""
    if not isinstance(decode(packed := _arrays(value)), dict):
        raise ValueError
    return packed


def _time(value: str) -> datetime:
    if (moment := datetime.fromisoformat(value)).tzinfo:
        raise ValueError
    return moment


def _parser(column: Column[Any]) -> Callable[[Any], Any]:
    """Checks and converts a column's values, since SQLite would store any type in any column."""
    if isinstance(column.type, JSON):
        return lambda value: value
    kind, longest = column.type.python_type, getattr(column.type, "length", None) or math.inf
    if kind is bytes and column.table.name == "statements":
        return _statement
    if kind in (bytes, datetime):
        return _arrays if kind is bytes else _time

    def parse(value: Any) -> Any:
        if kind is float and type(value) is int:
            value = float(value)
        if (
            type(value) is not kind
            or (kind is int and abs(value) >= 2**63)
            or (kind is str and len(value.encode()) > longest)
        ):
            raise ValueError
        return value

    return parse


def line_parser(table: Table) -> Callable[[bytes], ColumnValues]:
    """A function from a line to a checked row of this table. It raises ValueError, with the
    reason."""
    parsers = {column.name: _parser(column) for column in table.columns}
    required = {column.name for column in table.columns if not column.nullable}

    def parse(line: bytes) -> ColumnValues:
        try:
            row = _decoder.decode(line.decode())
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise ValueError("it is no JSON object")
        if mismatched := row.keys() ^ parsers.keys():
            name = min(mismatched)
            raise ValueError(f"{name!r} is {'missing' if name in parsers else 'unknown'}")
        for name, value in row.items():
            if value is not None:
                try:
                    row[name] = parsers[name](value)
                except _BAD_VALUE:
                    raise ValueError(f"{name!r} cannot be {str(value)[:40]!r}") from None
            elif name in required:
                raise ValueError(f"{name!r} is empty")
        return row

    return parse


def insert_all(connection: Connection, table: Table, rows: Iterable[AnyRow]) -> int:
    """Insert rows in batches of bounded size. Returns how many there were."""
    batch_rows = 1 if table.name == "results" else _BATCH_ROWS
    batch: list[AnyRow] = []
    total = size = 0
    for row in rows:
        batch.append(row)
        total += 1
        size += sum(len(value) for value in row.values() if isinstance(value, bytes | str))
        if len(batch) >= batch_rows or size >= _BATCH_BYTES:
            connection.execute(table.insert(), batch)
            batch, size = [], 0
    if batch:
        connection.execute(table.insert(), batch)
    return total
