"""Joins and groups for arrays that hold a whole batch's rows end to end."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

_LOW_BITS = 32


class Pairs(NamedTuple):
    """Each row is a query, by its place in the batch, and a question, by its id."""

    query: Ints
    id: Ints

    @classmethod
    def of(cls, listed: list[tuple[int, int]]) -> "Pairs":
        return cls(*np.array(listed, np.int64).reshape(-1, 2).T)

    @classmethod
    def union(cls, *every: "Pairs") -> "Pairs":
        """Each pair once, in order of query and then of id."""
        keys = distinct(np.concatenate([pairs.keys for pairs in every]))
        return cls(keys >> _LOW_BITS, keys & (1 << _LOW_BITS) - 1)

    @property
    def keys(self) -> Ints:
        return self.query << _LOW_BITS | self.id

    def only(self, chosen: Bools | Ints) -> "Pairs":
        return Pairs(self.query[chosen], self.id[chosen])

    def rows_of(self, wanted: "Pairs") -> Ints:
        """-1 for a pair that is not here. These pairs must be in the order of `union`."""
        return places(self.keys, wanted.keys)


def distinct(values: Ints) -> Ints:
    """In order. `np.unique` hashes, which is several times slower on ids."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def places(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted value is, or -1."""
    found = np.searchsorted(ordered, wanted)
    return np.where(np.append(ordered, -1)[found] == wanted, found, -1)


def join(ordered: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Every match, as its place in `wanted` and its place in `ordered`."""
    starts = np.searchsorted(ordered, wanted)
    counts = np.searchsorted(ordered, wanted, "right") - starts
    which = np.repeat(np.arange(len(wanted)), counts)
    return which, np.arange(len(which)) + (starts - counts.cumsum() + counts)[which]


def ranks(groups: Ints) -> Ints:
    """Each row's place in its group, from 0. The rows must be in order of group."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def best(groups: Ints, scores: Floats, count: int) -> Ints:
    """The rows of each group's highest scores, best first. The earlier row wins a tie."""
    order = np.lexsort((-scores, groups))
    return order[ranks(groups[order]) < count]


def slices(groups: Ints, count: int) -> Iterator[slice]:
    """The rows of each of `count` groups, which must be in order."""
    bounds = np.searchsorted(groups, np.arange(count + 1)).tolist()
    return (slice(*ends) for ends in pairwise(bounds))


def totals(groups: Ints, values: Floats | Bools, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(float)


def maxima(groups: Ints, values: Floats | Ints, count: int) -> Floats:
    """NaN for a group with no rows."""
    found = np.full(count, -np.inf)
    np.maximum.at(found, groups, values.astype(float))
    return np.where(found > -np.inf, found, np.nan)
