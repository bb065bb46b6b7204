"""The judge's chances for a whole site's pairs, in a tenth of the memory that a dict would take."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from bot.store.topics.evidence import Pair

_IDS = 2**31


class Chances(Mapping[Pair, float]):
    def __init__(self, judged: Iterable[tuple[Pair, float]]) -> None:
        """A pair that comes twice keeps its lower chance."""
        keys, chances = array("q"), array("d")
        for (one, other), chance in judged:
            keys.append(one * _IDS + other)
            chances.append(chance)
        order = np.lexsort((chances, keys))
        order = order[np.diff(np.asarray(keys)[order], prepend=-1) > 0]
        self._keys = array("q", np.asarray(keys)[order].tobytes())
        self._chances = array("d", np.asarray(chances)[order].tobytes())

    def __getitem__(self, both: Pair) -> float:
        row = bisect_left(self._keys, key := both[0] * _IDS + both[1])
        if row == len(self._keys) or self._keys[row] != key:
            raise KeyError(both)
        return self._chances[row]

    def __iter__(self) -> Iterator[Pair]:
        return (divmod(key, _IDS) for key in self._keys)

    def __len__(self) -> int:
        return len(self._keys)
