"""A site's index: a cache of the vectors in the database, searched as of a time."""

import logging
import threading
from pathlib import Path
from types import ModuleType

import faiss
import numpy as np
from sqlalchemy import Connection

from bot.config.schema import IndexSettings
from bot.matching.index.faiss_indexes import (
    CompactIndex,
    ExactIndex,
    Labels,
    from_faiss,
    labels_of,
    nothing_found,
)
from bot.matching.index.snapshot import Snapshot
from bot.matching.rows import distinct, join
from bot.matching.stored_vectors import StoredVectors
from bot.store.content import answer_vectors, sites, vectors
from bot.store.content.vectors import Vectors
from bot.store.engine.database import Database

log = logging.getLogger(__name__)

Index = ExactIndex | CompactIndex

_FEWEST_TO_COMPRESS = 1000
# A compact index is asked for more than are wanted, and the stored vectors decide among them.
_SPARE, _FEWEST_RESCORED = 40, 110


class SiteIndex:
    """Exact up to `exact_limit` vectors, and compact beyond."""

    # The module that reads its vectors, and what its snapshot's name ends with.
    _stored: ModuleType = vectors
    _ending = ""

    def __init__(
        self,
        database: Database,
        site: str,
        encoder: str,
        folder: Path,
        exact_limit: int = IndexSettings().exact_limit,
    ) -> None:
        self._database, self._site, self.encoder = database, site, encoder
        self._exact_limit = max(exact_limit, _FEWEST_TO_COMPRESS)
        self.snapshot = Snapshot(folder, site + self._ending, encoder)
        self._lock = threading.RLock()
        self._index: Index | None = None  # Made when the first vector gives its width.
        self._revision = self._saved_revision = 0
        with database.read() as connection:
            self._owner = sites.get(connection, site)
        if loaded := self.snapshot.load(self._owner):
            index = from_faiss(loaded[0])
            if isinstance(index, CompactIndex) == (index.faiss.ntotal > self._exact_limit):
                self._index = index
                self._revision = self._saved_revision = loaded[1]

    def __len__(self) -> int:
        return self._index.faiss.ntotal if self._index else 0

    def catch_up(self) -> None:
        with self._lock:
            with self._database.read() as connection:
                owner = sites.get(connection, self._site)
                if owner.uid != self._owner.uid or owner.revision < self._revision:
                    self._owner, self._index = owner, None  # The database was restored.
                    self._revision = self._saved_revision = 0
                if owner.revision == self._revision:
                    return
                compressing = not self._apply_changes(connection)
                if compressing:
                    self._index, self._revision = None, 0
                    self._index = self._compress(connection)
                self._revision = owner.revision
            if compressing:  # So that no other process has to.
                self._write()

    def search(
        self, queries: Vectors, count: int, before: Labels, kept: StoredVectors | None = None
    ) -> tuple[Labels, Vectors]:
        """For each query, the ids and cosines of the closest questions asked before its time.

        Both are [queries, count], closest first. Where there are too few, a row ends in ids of -1.
        `kept` is for a caller that will need the same stored vectors itself.
        """
        with self._lock:
            if isinstance(index := self._index, ExactIndex):
                return index.search(queries, count, before)
            wanted = max(count + _SPARE, _FEWEST_RESCORED)
            each = zip(queries, before.tolist(), strict=True)
            rough = [index.search(vector, wanted, time) for vector, time in each] if index else []
        ids, cosines = nothing_found(len(queries), count)
        if not rough:
            return ids, cosines
        found, places, stored = self._read(distinct(np.concatenate(rough)), kept)
        for query, some in enumerate(rough):
            _, rows = join(found, distinct(some))
            scores = stored.take(places[rows], 0) @ queries[query] if len(rows) else np.empty(0)
            best = np.argsort(-scores, kind="stable")[:count]
            ids[query, : len(best)], cosines[query, : len(best)] = found[rows[best]], scores[best]
        return ids, cosines

    def nearest(self, vector: Vectors, count: int, before: int) -> list[int]:
        """`search` for one query: only the ids."""
        (ids,), _ = self.search(vector[None], count, np.array([before]))
        return [id_ for id_ in ids.tolist() if id_ >= 0]

    def save(self) -> None:
        """Also trains a compact index again once the site has grown fourfold."""
        with self._database.read() as connection:
            index, revision = self._index, sites.get(connection, self._site).revision
            if isinstance(index, CompactIndex) and index.is_outgrown_by(self._count(connection)):
                index = self._compress(connection)  # Searches go on meanwhile, in the old one.
                with self._lock:
                    self._index, self._revision, self._saved_revision = index, revision, 0
        self.catch_up()
        self._write()

    def _read(self, ids: Labels, kept: StoredVectors | None) -> tuple[Labels, Labels, Vectors]:
        """For each of their vectors, in order, its id and its row in the matrix that follows."""
        if kept:
            rows = kept.rows(ids)
            return ids[rows >= 0], rows[rows >= 0], kept.whole
        with self._database.read() as connection:
            found, stored = self._stored.wholes(connection, self._site, self.encoder, ids.tolist())
        return np.array(found, np.int64), np.arange(len(found)), stored

    def _apply_changes(self, connection: Connection) -> bool:
        """False, and unfinished, when they are too many for an exact index."""
        may_hold_them = self._index is not None
        for batch in self._stored.changes(connection, self._site, self.encoder, self._revision):
            labels = labels_of(batch.ids, batch.dates)
            if may_hold_them and self._index:
                self._index.remove(labels)  # FAISS would keep both old and new.
            if batch.present.any():
                self._index = self._index or ExactIndex.empty(batch.vectors.shape[1])
                self._index.add(labels[batch.present], batch.vectors)
            if isinstance(self._index, ExactIndex) and len(self) > self._exact_limit:
                return False
        return True

    def _compress(self, connection: Connection) -> CompactIndex:
        """From the database, a batch at a time."""
        size = self._count(connection)
        log.info("Building a compact index of %s's %s vectors.", self._site, f"{size:,}")
        share = CompactIndex.training_size(size) / size
        index = CompactIndex.trained(
            self._stored.sample(connection, self._site, self.encoder, share), size
        )
        for batch in self._stored.changes(connection, self._site, self.encoder, after_revision=0):
            if batch.present.any():
                index.add(labels_of(batch.ids, batch.dates)[batch.present], batch.vectors)
        return index

    def _count(self, connection: Connection) -> int:
        return int(self._stored.count(connection, self._site, self.encoder))

    def _write(self) -> None:
        with self._lock:
            if not self._index or self._revision == self._saved_revision:
                return
            content = faiss.serialize_index(self._index.faiss)
            owner, revision = self._owner, self._revision
        try:
            self.snapshot.save(content, owner, revision)
            self._saved_revision = revision
        except OSError as error:  # It is only a cache.
            log.warning("Can't save %s, so the next start is slower: %s", self.snapshot.file, error)


class AnswerIndex(SiteIndex):
    """Of passages, each under its answer's id and date. So a search may give an id twice."""

    _stored = answer_vectors
    _ending = "-answers"

    def _write(self) -> None:
        # An exact one is quickly rebuilt, and would take four times the room of its rows.
        if isinstance(self._index, CompactIndex):
            super()._write()
