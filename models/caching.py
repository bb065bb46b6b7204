"""Keeps what was expensive to compute, within a budget of bytes."""

import sys
import threading
from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

# About what the cache's own tables take for each entry.
_ENTRY_BYTES = 250


class BoundedCache(Generic[Key, Value]):
    """Forgets what was used longest ago. A key counts too. Threads may share it."""

    # How much of its budget each may use. It is less while several processes work side by side.
    share = 1.0

    def __init__(self, budget: int, size_of: Callable[[Value], int]) -> None:
        self._size_of = size_of
        self._kept: LRUCache[Key, tuple[int, Value]] = LRUCache(budget, itemgetter(0))
        self._lock = threading.Lock()

    @property
    def size(self) -> float:
        return self._kept.currsize

    def fetch(
        self, keys: Sequence[Key], compute: Callable[[list[Key]], Sequence[Value]]
    ) -> list[Value]:
        """Computes whatever is missing in one call, during which other threads may go on."""
        with self._lock:
            found = {key: self._kept[key][1] for key in keys if key in self._kept}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            values = compute(missing)
            self.keep(missing, values)
            found.update(zip(missing, values, strict=True))
        return [found[key] for key in keys]

    def fetch_one(self, key: Key, compute: Callable[[Key], Value]) -> Value:
        with self._lock:
            if key in self._kept:
                return self._kept[key][1]
        value = compute(key)
        self.keep([key], [value])
        return value

    def keep(self, keys: Sequence[Key], values: Sequence[Value]) -> None:
        with self._lock:
            for key, value in zip(keys, values, strict=True):
                size = _ENTRY_BYTES + sys.getsizeof(key) + self._size_of(value)
                if size <= self._kept.maxsize:
                    self._kept[key] = size, value
            while self._kept.currsize > self.share * self._kept.maxsize:
                self._kept.popitem()

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


class Remembered(Generic[Value]):
    """A function of a text, whose result is a text, an array or a tuple of those."""

    def __init__(self, compute: Callable[[str], Value], megabytes: int) -> None:
        self._compute = compute
        self.cache: BoundedCache[str, Value] = BoundedCache(megabytes << 20, _bytes_in)

    def __call__(self, text: str) -> Value:
        return self.cache.fetch_one(text, self._compute)


def remembered(megabytes: int) -> Callable[[Callable[[str], Value]], Remembered[Value]]:
    """In place of `lru_cache`, which counts entries, although a text can be of any length."""
    return lambda compute: Remembered(compute, megabytes)


def _bytes_in(value: object) -> int:
    parts = value if isinstance(value, tuple) else ()
    return sys.getsizeof(value) + sum(map(sys.getsizeof, parts))
