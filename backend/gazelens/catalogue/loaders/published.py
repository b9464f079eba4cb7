"""Helpers for published corpora, whose files are known to the byte before they are read."""

import csv
import io
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

Files = Mapping[str, bytes]  # contents, by the name of the pinned file
Row = dict[str, str]
SPLITS = ("train", "dev", "test")
Key = TypeVar("Key", bound=Hashable)


def read_rows(content: bytes, delimiter: str = ",") -> list[Row]:
    """The rows of a CSV file in UTF-8, each by column name."""
    return list(csv.DictReader(io.StringIO(content.decode(), newline=""), delimiter=delimiter))


def group_rows(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    """The rows by their key. Groups and rows keep the order of the file."""
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
