"""Token states on disk. A large set's would fill any memory: a long unit's take 170 kB."""

import hashlib
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from safetensors.numpy import load, save

from models.classifiers.pair_model import Embedder
from models.encoder.network import States
from models.errors import BadInput

# The bot's database may share the disk. Below this, states are computed again each time.
_SPARE_BYTES = 5 * 2**30


class StoredStates:
    """An embedder that asks a frozen one about each text once."""

    def __init__(self, embedder: Callable[[], Embedder], name: str, file: Path) -> None:
        self._embedder, self._name, self._file = embedder, name, file
        with self._naming_the_file():
            self._database = sqlite3.connect(file, timeout=60)
            self._database.execute("CREATE TABLE IF NOT EXISTS states (key PRIMARY KEY, value)")

    def token_states(self, texts: Sequence[str], max_tokens: int) -> list[States]:
        keys = {text: self._key(text, max_tokens) for text in texts}
        query, found = "SELECT value FROM states WHERE key = ?", {}
        with self._naming_the_file():
            for text, key in keys.items():
                if row := self._database.execute(query, [key]).fetchone():
                    found[text] = load(row[0])["states"]
        if new := [text for text in keys if text not in found]:
            embedded = self._embedder().token_states(new, max_tokens)
            found |= dict(zip(new, embedded, strict=True))
            if shutil.disk_usage(self._file).free > _SPARE_BYTES:
                rows = ((keys[text], save({"states": found[text]})) for text in new)
                with self._naming_the_file(), self._database:
                    self._database.executemany("REPLACE INTO states VALUES (?, ?)", rows)
        return [found[text] for text in texts]

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            cause = str(error).rstrip(".")
            raise BadInput(f"Can't use {self._file}: {cause}. Make room, or delete it.") from None

    def _key(self, text: str, max_tokens: int) -> bytes:
        named = f"{self._name} {max_tokens} {text}".encode(errors="replace")
        return hashlib.blake2b(named, digest_size=16).digest()
