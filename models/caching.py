"""Keeps what was expensive to compute, within a budget of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class BoundedCache(Generic[Key, Value]):
    """Forgets what was used longest ago. Threads may share it."""

    def __init__(self, budget: int, size_of: Callable[[Key, Value], int]) -> None:
        self._budget, self._size_of = budget, size_of
        self._kept: OrderedDict[Key, Value] = OrderedDict()
        self._lock = threading.Lock()
        self.size = 0

    def fetch(
        self, keys: Sequence[Key], compute: Callable[[list[Key]], Sequence[Value]]
    ) -> list[Value]:
        """Computes whatever is missing in one call, during which other threads may go on."""
        with self._lock:
            found = {key: self._kept[key] for key in keys if key in self._kept}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            found.update(zip(missing, compute(missing), strict=True))
        values = [found[key] for key in keys]
        self.keep(keys, values)
        return values

    def keep(self, keys: Sequence[Key], values: Sequence[Value]) -> None:
        with self._lock:
            for key, value in zip(keys, values, strict=True):
                if key not in self._kept:
                    self._kept[key] = value
                    self.size += self._size_of(key, value)
                self._kept.move_to_end(key)
            while self.size > self._budget:
                self.size -= self._size_of(*self._kept.popitem(last=False))
