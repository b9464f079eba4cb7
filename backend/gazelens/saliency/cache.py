"""A memory cache for values that are keyed by a corpus's revision, and so never go stale."""

import json
import sys
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import is_dataclass
from threading import Lock
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from gazelens.saliency.offloading import OneThread

Value = TypeVar("Value")


def size_of(value: object) -> int:
    """The bytes that a value keeps alive through containers, dataclasses and arrays."""
    seen: set[int] = set()
    waiting, total = [value], 0
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        total += sys.getsizeof(each)
        if isinstance(each, str | bytes | int | float):
            continue
        if isinstance(each, np.ndarray):
            waiting.append(each.base)  # a view keeps all of its base
        elif isinstance(each, Mapping):
            waiting += [*each, *each.values()]
        elif isinstance(each, list | tuple | set | frozenset):
            waiting += each
        elif is_dataclass(each) or isinstance(each, Compressed):
            waiting.append(vars(each))
    return total


class Compressed(Generic[Value]):
    """A value that JSON can spell, in a small part of the memory that its objects would take."""

    def __init__(self, value: Value) -> None:
        self._bytes = zlib.compress(json.dumps(value).encode(), 1)

    def open(self) -> Value:
        value: Value = json.loads(zlib.decompress(self._bytes))
        return value


class Cache:
    """Drops the least recently used values once they take more than `capacity` bytes.

    A value is weighed once, so it must not grow afterwards.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._weight = 0
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._computing: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._lock = Lock()

    def get(
        self, key: Hashable, compute: Callable[[], Value], thread: OneThread | None = None
    ) -> Value:
        """Of callers that miss the same key, one computes, on `thread` if any; the others wait."""
        entry: tuple[Value, int] | None = self._find(key)
        if entry is None and thread:
            # The key is claimed over there, so that the thread never waits for its own callers.
            return thread.run(lambda: self.get(key, compute))
        if entry is None:
            with self._lock:
                computing = self._computing.setdefault(key, Lock())
            with computing:
                entry = self._find(key) or self._keep(key, compute())
        return entry[0]

    def _find(self, key: Hashable) -> tuple[Any, int] | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def _keep(self, key: Hashable, value: Value) -> tuple[Value, int]:
        entry = (value, size_of((key, value)))
        with self._lock:
            self._values[key] = entry
            self._weight += entry[1]
            while self._weight > self._capacity and len(self._values) > 1:
                self._weight -= self._values.popitem(last=False)[1][1]
        return entry
