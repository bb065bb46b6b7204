"""A site's FAISS index: a cache of the vectors in the database, searched as of a time."""

import logging
import threading
from hashlib import blake2b
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from bot.domain import END_OF_TIME
from bot.store import sites, vectors
from bot.store.database import Database
from bot.store.vectors import VectorChange, Vectors

log = logging.getLogger(__name__)

# A label is a question's date above its id, so "asked before" is a range of labels, which FAISS
# tests inside the search.
_ID_BITS = 31


class SiteIndex:
    def __init__(self, database: Database, site: str, encoder: str, folder: Path) -> None:
        self._database, self._site, self.encoder = database, site, encoder
        self._file = folder / f"{site}-{blake2b(encoder.encode(), digest_size=4).hexdigest()}.index"
        self._lock = threading.RLock()
        self._index: Any = None  # Made when the first vector gives its width.
        self._revision = self._saved_revision = 0
        with database.read() as connection:
            self._owner = sites.get(connection, site)
        self._load()

    def __len__(self) -> int:
        return self._index.ntotal if self._index else 0

    def catch_up(self) -> None:
        with self._lock, self._database.read() as connection:
            revision = sites.get(connection, self._site).revision
            if revision != self._revision:
                for batch in vectors.changes(connection, self._site, self.encoder, self._revision):
                    self._apply(batch)
                self._revision = revision

    def nearest(self, vector: Vectors, count: int, before: int) -> list[int]:
        """The ids of the closest questions that were asked before a time, closest first."""
        with self._lock:
            if not self._index:
                return []
            earlier = faiss.IDSelectorRange(0, min(before, END_OF_TIME) << _ID_BITS)
            options = faiss.SearchParameters()
            options.sel = earlier
            _, labels = self._index.search(vector[None], count, params=options)
        return [int(label) & ((1 << _ID_BITS) - 1) for label in labels[0] if label >= 0]

    def save(self) -> None:
        with self._lock:
            self.catch_up()
            if not self._index or self._revision == self._saved_revision:
                return
            content, revision = faiss.serialize_index(self._index), self._revision
        self._file.parent.mkdir(parents=True, exist_ok=True)
        partial = self._file.with_suffix(".partial")
        with FileLock(self._file.with_suffix(".lock")):
            origin = {"database": self._owner.uid, "revision": str(revision)}
            save_file({"index": content}, partial, origin)
            partial.replace(self._file)
        self._saved_revision = revision

    def _load(self) -> None:
        if not self._file.exists():
            return
        try:
            with safe_open(self._file, "numpy") as snapshot:
                origin = snapshot.metadata()
                revision = int(origin["revision"])
                # A snapshot that is ahead of the database outlived a restore from backup.
                if origin["database"] == self._owner.uid and revision <= self._owner.revision:
                    self._index = faiss.deserialize_index(snapshot.get_tensor("index"))
                    self._revision = self._saved_revision = revision
                    return
        except (SafetensorError, RuntimeError):
            log.warning("%s is damaged; rebuilding it from the database.", self._file)
        self._file.unlink(missing_ok=True)

    def _apply(self, changes: list[VectorChange]) -> None:
        def labels(some: list[VectorChange]) -> Any:
            return np.array([c.created_at << _ID_BITS | c.question_id for c in some], np.int64)

        if self._index and self._revision:
            self._index.remove_ids(labels(changes))  # FAISS would keep both old and new.
        if present := [change for change in changes if change.vector is not None]:
            rows = np.array([change.vector for change in present])
            self._index = self._index or faiss.IndexIDMap(faiss.IndexFlatIP(rows.shape[1]))
            self._index.add_with_ids(rows, labels(present))
