"""The vectors of the questions that a batch meets. Reading them is slow on a large site."""

import numpy as np
from more_itertools import sliced

from bot.matching.rows import Ints, distinct, places
from bot.store.content import vectors
from bot.store.content.history import History
from bot.store.content.vectors import Vectors

# So many are converted within a core's cache.
_READ_AT_ONCE = 250


class StoredVectors:
    """Reads each question's once. `whole` and `titles` have a row for each that has been read."""

    def __init__(self, history: History, encoder: str, width: int) -> None:
        self._history, self._encoder = history, encoder
        self._ids = np.empty(0, np.int64)  # of each row
        self._both = np.empty((2, 0, width), np.float32)

    @property
    def whole(self) -> Vectors:
        return self._both[0, : len(self._ids)]

    @property
    def titles(self) -> Vectors:
        return self._both[1, : len(self._ids)]

    def rows(self, ids: Ints) -> Ints:
        """Reads those that are new. -1 for a question that has no vector."""
        new = np.setdiff1d(distinct(ids), self._ids, assume_unique=True)
        self._make_room(len(self._ids) + len(new))
        connection, site = self._history.connection, self._history.site
        for some in sliced(new.tolist(), _READ_AT_ONCE):
            found, *both = vectors.matrices(connection, site, self._encoder, some)
            if len(found):
                added = slice(len(self._ids), len(self._ids) + len(found))
                self._both[0, added], self._both[1, added] = both
                self._ids = np.append(self._ids, found)
        order = self._ids.argsort(kind="stable")
        return np.append(order, -1)[places(self._ids[order], ids)]

    def _make_room(self, rows: int) -> None:
        """With some to spare, which takes no memory until it is written."""
        (_, room, width), used = self._both.shape, len(self._ids)
        if rows > room:
            old, self._both = self._both, np.empty((2, 2 * rows, width), np.float32)
            self._both[:, :used] = old[:, :used]
