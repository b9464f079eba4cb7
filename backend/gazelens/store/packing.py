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
from gazelens.stats.ragged import Rows

Columns = TypeVar("Columns")


def plain(value: Any) -> Any:
    """Fit for JSON. This is the one place where NaN, which means missing, becomes null."""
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
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def unpack(blob: bytes) -> dict[str, NDArray[Any]]:
    return load(blob)


def pack_columns(columns: Any) -> bytes | None:
    """A dataclass of arrays. Its field names are the stored names, so they must not change."""
    if columns is None:
        return None
    arrays = {field.name: getattr(columns, field.name) for field in fields(columns)}
    return pack({name: array for name, array in arrays.items() if array is not None})


def unpack_columns(kind: type[Columns], blob: bytes | None) -> Columns | None:
    return None if blob is None else kind(**unpack(blob))


def _header(blob: bytes) -> bytes:
    """In safetensors, eight bytes give the length of a JSON header, and the data follow it."""
    return blob[: 8 + int.from_bytes(blob[:8], "little")]


@lru_cache(maxsize=512)
def _entries(header: bytes) -> dict[str, Any]:
    entries: dict[str, Any] = json.loads(header[8:])
    return entries


def packed_length(blob: bytes, name: str) -> int:
    return int(_entries(_header(blob))[name]["shape"][0])


class PackedFloats:
    """Many blobs, each of float64 arrays of one length, read a name at a time.

    Blobs with the same header are the rows of one matrix, so none is unpacked by itself.
    """

    def __init__(self, blobs: Sequence[bytes]) -> None:
        alike: dict[bytes, list[int]] = {}
        for number, blob in enumerate(blobs):
            alike.setdefault(_header(blob), []).append(number)
        lengths = np.zeros(len(blobs), dtype=int)
        self._groups = []
        for header, numbers in alike.items():
            entries = _entries(header)
            (length,) = {entry["shape"][0] for entry in entries.values()} or {0}
            data = b"".join([blobs[number][len(header) :] for number in numbers])
            matrix = np.frombuffer(data, "<f8").reshape(len(numbers), len(entries) * length)
            lengths[numbers] = length
            self._groups.append((entries, np.array(numbers), matrix))
        self.rows = Rows(lengths)

    def have(self, name: str) -> Mask:
        found = np.zeros(len(self.rows), dtype=bool)
        for entries, numbers, _ in self._groups:
            found[numbers] = name in entries
        return found

    def flat(self, name: str) -> Floats:
        """The arrays of this name, one after another; NaN for a blob that has none."""
        values = np.full(self.rows.lengths.sum(), np.nan)
        for entries, numbers, matrix in self._groups:
            if name in entries:
                start, stop = (offset // 8 for offset in entries[name]["data_offsets"])
                places = self.rows.starts[numbers, None] + np.arange(stop - start)
                values[places] = matrix[:, start:stop]
        return values
