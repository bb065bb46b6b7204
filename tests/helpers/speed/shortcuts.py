"""Spares each process of a test run work that changes no result."""

import io
import os
import sqlite3
import threading
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import blake2b
from pathlib import Path

import numpy as np
from sqlalchemy import Engine, event

from models.ranking import ranker

OUTPUTS_VARIABLE = "TEST_ENCODER_OUTPUTS"


def never_wait_for_the_disk():
    """Only a power cut could tell the difference. A killed process loses nothing."""

    @event.listens_for(Engine, "connect")
    def _(connection, _record):
        if isinstance(connection, sqlite3.Connection):
            with suppress(sqlite3.Error):  # The product must be first to find a damaged file.
                connection.execute("PRAGMA synchronous = OFF")


def parse_each_ranker_once():
    """Its file is still read and checked each time."""
    ranker.Trees = lru_cache(8)(ranker.Trees)


def encode_each_text_once():
    """In the encoder's int8 copy, no text's result depends on the others of its batch.

    A copy outside the usual folder is left alone. That is how the encoder's own tests get theirs.
    """
    from bot.matching.encoders import INT8_FOLDER
    from models.encoder import int8_network

    usual = int8_network.open_session
    remembering = cache(lambda file: _RememberingSession(usual(file), file.stem))

    def open_session(file):
        return remembering(file) if file.parent == INT8_FOLDER else usual(file)

    int8_network.open_session = open_session


class _RememberingSession:
    """Keeps its outputs in a folder that all processes share, and that ends with the run."""

    def __init__(self, session, name):
        self._session, self._prefix = session, f"{os.environ[OUTPUTS_VARIABLE]}/{name}"
        self.get_modelmeta = session.get_modelmeta

    def run(self, outputs, inputs, options=None):
        each = [self._one(inputs | {"ids": row[None]}) for row in inputs["ids"]]
        return [np.concatenate(part) for part in zip(*each, strict=True)]

    def _one(self, inputs):
        if "wanted" in inputs:  # A vector comes out the same, and the states may be wanted later.
            inputs["wanted"] = np.array([inputs["ids"].size])
        file = Path(f"{self._prefix}-{blake2b(inputs['ids'].tobytes()).hexdigest()}")
        if file.exists():
            kept = io.BytesIO(file.read_bytes())
            return [np.load(kept), np.load(kept)]
        found, kept = self._session.run(None, inputs), io.BytesIO()
        for one in found:
            np.save(kept, one)
        with suppress(OSError):  # Some tests leave a process no room to write.
            partial = file.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            partial.write_bytes(kept.getbuffer())
            partial.replace(file)
        return found
