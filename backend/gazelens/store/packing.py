"""Values as columns hold them: JSON, or named arrays as safetensors, and never a pickle."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from gazelens.arrays import Floats, Mask
from gazelens.ragged import Rows

Columns = TypeVar("Columns")
# Values by column name, for code that builds or changes a row of any database table.
ColumnValues = dict[str, Any]


def plain(value: Any) -> Any:
    """The value with only JSON's types. This is the one place where NaN, which means missing,
    becomes null."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    return value


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Named arrays as one safetensors blob."""
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def unpack(blob: bytes) -> dict[str, NDArray[Any]]:
    """The named arrays of a blob that `pack` made."""
    return load(blob)


def pack_columns(columns: Any) -> bytes | None:
    """Pack a dataclass of arrays. Its field names are the stored names, so they must not change."""
    if columns is None:
        return None
    arrays = {field.name: getattr(columns, field.name) for field in fields(columns)}
    return pack({name: array for name, array in arrays.items() if array is not None})


def unpack_columns(kind: type[Columns], blob: bytes | None) -> Columns | None:
    """The dataclass that `pack_columns` packed; None for None."""
    return None if blob is None else kind(**unpack(blob))


def _header(blob: bytes) -> bytes:
    """In safetensors, eight bytes give the length of a JSON header, and the data follow it."""
    return blob[: 8 + int.from_bytes(blob[:8], "little")]


@lru_cache(maxsize=512)
def _entries(header: bytes) -> dict[str, Any]:
    entries: dict[str, Any] = json.loads(header[8:])
    return entries


def packed_length(blob: bytes, name: str) -> int:
    """The length of one array of a blob, read from its header alone."""
    return int(_entries(_header(blob))[name]["shape"][0])


class PackedFloats:
    """Many blobs, each of float64 arrays of one length, read a name at a time.

    Blobs with the same header are the rows of one matrix, so none is unpacked by itself.
    """

    def __init__(self, blobs: Sequence[bytes]) -> None:
        by_header: dict[bytes, list[int]] = {}
        for index, blob in enumerate(blobs):
            by_header.setdefault(_header(blob), []).append(index)
        lengths = np.zeros(len(blobs), dtype=int)
        self._groups = []
        for header, indices in by_header.items():
            entries = _entries(header)
            (length,) = {entry["shape"][0] for entry in entries.values()} or {0}
            data = b"".join([blobs[index][len(header) :] for index in indices])
            matrix = np.frombuffer(data, "<f8").reshape(len(indices), len(entries) * length)
            lengths[indices] = length
            self._groups.append((entries, np.array(indices), matrix))
        self.rows = Rows(lengths)

    def have(self, name: str) -> Mask:
        """For each blob, whether it has an array of this name."""
        has_array = np.zeros(len(self.rows), dtype=bool)
        for entries, indices, _ in self._groups:
            has_array[indices] = name in entries
        return has_array

    def flat(self, name: str) -> Floats:
        """The arrays of this name, one after another; NaN for a blob that has none."""
        values = np.full(self.rows.lengths.sum(), np.nan)
        for entries, indices, matrix in self._groups:
            if name in entries:
                start, stop = (offset // 8 for offset in entries[name]["data_offsets"])
                positions = self.rows.starts[indices, None] + np.arange(stop - start)
                values[positions] = matrix[:, start:stop]
        return values
