"""Values as columns hold them: JSON, or named arrays as safetensors, and never a pickle."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

Columns = TypeVar("Columns")


def plain(value: Any) -> Any:
    """Fit for JSON. This is the one place where NaN, which means missing, becomes null."""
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
