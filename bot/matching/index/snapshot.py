"""An index on disk, with the database and revision that it was made from."""

import logging
import zlib
from hashlib import blake2b
from pathlib import Path
from typing import Any

import faiss
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from bot.store.content.sites import SiteRecord
from models.files import whole_file

log = logging.getLogger(__name__)


class Snapshot:
    def __init__(self, folder: Path, site: str, encoder: str) -> None:
        self._encoder = encoder
        self.file = folder / f"{site}-{blake2b(encoder.encode(), digest_size=4).hexdigest()}.index"

    def load(self, owner: SiteRecord) -> tuple[Any, int] | None:
        """The FAISS index and its revision, unless the file is missing, damaged or another's."""
        if not self.file.exists():
            return None
        try:
            with safe_open(self.file, "numpy") as snapshot:
                origin, content = snapshot.metadata() or {}, snapshot.get_tensor("index")
            revision = int(origin["revision"])
            # One that is ahead of the database outlived a return to an older copy.
            if origin["database"] == owner.uid and revision <= owner.revision:
                expected = self._checksum(content, revision)
                if origin.get("checksum", expected) == expected:  # The first release wrote none.
                    return faiss.deserialize_index(content), revision
        except (SafetensorError, RuntimeError, OSError, KeyError, ValueError):
            pass
        log.warning("%s is damaged or not this site's; rebuilding it from the database.", self.file)
        return None

    def save(self, content: Any, owner: SiteRecord, revision: int) -> None:
        checksum = self._checksum(content, revision)
        origin = {"database": owner.uid, "revision": str(revision), "checksum": checksum}
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(self.file) as partial:
            try:
                save_file({"index": content}, partial, origin)
            except SafetensorError as error:
                raise OSError(str(error)) from None

    def _checksum(self, content: Any, revision: int) -> str:
        return str(zlib.crc32(content, zlib.crc32(f"{self._encoder} {revision}".encode())))
