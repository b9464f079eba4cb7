"""A memory cache for values that are keyed by a corpus's revision, and so never go stale."""

import json
import sys
import zlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import is_dataclass
from threading import Lock
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from gazelens.saliency.offloading import SerialThread

Value = TypeVar("Value")


def size_of(value: object) -> int:
    """The bytes that a value keeps alive through containers, dataclasses and arrays."""
    seen: set[int] = set()
    pending, total = [value], 0
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        total += sys.getsizeof(node)
        if isinstance(node, str | bytes | int | float):
            continue
        if isinstance(node, np.ndarray):
            pending.append(node.base)  # a view keeps all of its base
        elif isinstance(node, Mapping):
            pending += [*node, *node.values()]
        elif isinstance(node, list | tuple | set | frozenset):
            pending += node
        elif is_dataclass(node) or isinstance(node, Compressed):
            pending.append(vars(node))
    return total


class Compressed(Generic[Value]):
    """A value as compressed JSON, in a small part of the memory that its objects would take."""

    def __init__(self, value: Value) -> None:
        self._bytes = zlib.compress(json.dumps(value).encode(), 1)

    def open(self) -> Value:
        """A new copy of the value."""
        value: Value = json.loads(zlib.decompress(self._bytes))
        return value


class _Entry(NamedTuple):
    value: Any
    size: int  # bytes


class Cache:
    """A thread-safe cache that drops the least recently used values beyond `capacity` bytes.

    A value is measured once, so it must not grow afterwards. One that is larger than the whole
    cache is still kept, alone, until the next one comes.
    """

    def __init__(self, capacity: int) -> None:
        self._entries: LRUCache[Hashable, _Entry] = LRUCache(
            capacity, getsizeof=lambda entry: min(entry.size, capacity)
        )
        self._key_locks: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
        self._lock = Lock()  # guards both; never held while a value is computed

    def get(
        self, key: Hashable, compute: Callable[[], Value], thread: SerialThread | None = None
    ) -> Value:
        """Of callers that miss the same key, one computes, on `thread` if any; the others wait."""
        entry = self._find(key)
        if entry is None and thread:
            # The key is locked over there, so that the thread never waits for its own callers.
            return thread.run(lambda: self.get(key, compute))
        if entry is None:
            with self._lock:
                key_lock = self._key_locks.setdefault(key, Lock())
            with key_lock:
                entry = self._find(key) or self._store(key, compute())
        value: Value = entry.value
        return value

    def _find(self, key: Hashable) -> _Entry | None:
        with self._lock:
            return self._entries.get(key)

    def _store(self, key: Hashable, value: object) -> _Entry:
        entry = _Entry(value, size_of((key, value)))
        with self._lock:
            self._entries[key] = entry
        return entry
