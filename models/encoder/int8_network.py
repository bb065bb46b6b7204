"""An encoder's network with 8-bit weights, run by ONNX Runtime on the CPU.

Its file holds the rules for tokens too. So only the first use imports sentence-transformers, which
takes many seconds and much memory.
"""

import json
import logging
import threading
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import blake2b
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock
from more_itertools import chunked, map_reduce

from models.devices import CPU
from models.encoder.network import Reading
from models.encoder.published import COMMITS, DEFAULT_ENCODER
from models.encoder.tokeniser import TokenRules, Tokens, ids_of
from models.runtime import DAMAGE, InferenceSession, RunOptions, on_every_core, one_thread

log = logging.getLogger(__name__)

_RULES = "token rules"
# Larger batches are no quicker.
_BATCH_TOKENS = 256
# Raise this whenever `modernbert_graph` changes, so that its files are made again.
_GRAPH_VERSION = 2


class Int8Network:
    def __init__(self, name: str, tuning: Path | None, folder: Path) -> None:
        self._name, self._tuning, self._folder = name, tuning, folder
        self._is_default = name == DEFAULT_ENCODER
        self._plain, self._tuned = (int8_file(name, one, folder) for one in (None, tuning))
        self._sessions: dict[Path, InferenceSession] = {}
        self._loading = threading.Lock()
        if not self._tuned.exists():
            self._write_missing()
        rules = self._session(self._plain).get_modelmeta().custom_metadata_map[_RULES]
        self.rules = TokenRules(**json.loads(rules))

    def read(self, texts: Sequence[Tokens], tuned: bool, with_states: bool) -> list[Reading]:
        session = self._session(self._tuned if tuned else self._plain)
        batches = self._batches(texts)

        def run(batch: list[Tokens]) -> list[Reading]:
            inputs, options = {"ids": np.array([*map(ids_of, batch)], np.int64)}, RunOptions()
            if self._is_default:
                inputs["wanted"] = np.array([inputs["ids"].shape[1] if with_states else 1])
            if batch is batches[-1]:  # Or it keeps the most that its threads ever needed at once.
                options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
            vectors, states = session.run(None, inputs, options)
            return [
                (vector.copy(), tokens.astype(np.float16) if with_states else None)
                for vector, tokens in zip(vectors, states, strict=True)
            ]

        found = on_every_core(run, batches)
        by_text = dict(zip(chain(*batches), chain(*found), strict=True))
        return [by_text[one] for one in texts]

    def _batches(self, texts: Sequence[Tokens]) -> list[list[Tokens]]:
        """Each text once, longest first. Those of a batch are equally long, so none is padded."""
        budget = _BATCH_TOKENS if self._is_default else 0
        by_length = map_reduce(dict.fromkeys(texts), lambda one: len(ids_of(one)))
        return [
            batch
            for length in sorted(by_length, reverse=True)
            for batch in chunked(by_length[length], max(1, budget // length))
        ]

    def _session(self, file: Path) -> InferenceSession:
        with self._loading:
            if file not in self._sessions:
                try:
                    session = open_session(file)
                except DAMAGE:
                    file.unlink(missing_ok=True)
                    self._write_missing()
                    session = open_session(file)
                self._sessions[file] = session
            return self._sessions[file]

    def _write_missing(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        # Workers start together, and one can do this for all.
        with FileLock(self._folder / "writing.lock"):
            if self._plain.exists() and self._tuned.exists():
                return
            log.info("Making a faster copy of the encoder. This takes up to a minute, once.")
            from models.encoder.float_network import FloatNetwork
            from models.encoder.int8_export import quantise

            network = FloatNetwork(self._name, CPU, self._tuning)
            for file, model in ((self._plain, network.plain), (self._tuned, network.tuned)):
                if not file.exists():
                    quantise(self._name, model, file, {_RULES: json.dumps(asdict(network.rules))})


def open_session(file: Path) -> InferenceSession:
    return InferenceSession(file, one_thread(), ["CPUExecutionProvider"])


def int8_file(name: str, tuning: Path | None, folder: Path) -> Path:
    """An encoder that is a folder can come to hold other weights, so its files' dates count."""
    files = sorted(file for file in Path(name).rglob("*") if file.is_file())
    dates = [(str(file.resolve()), file.stat().st_mtime_ns) for file in files]
    digest = blake2b(json.dumps([name, COMMITS.get(name), dates]).encode(), digest_size=8)
    digest.update(tuning.read_bytes() if tuning else b"")
    digest.update(bytes([_GRAPH_VERSION]) if name == DEFAULT_ENCODER else b"")
    return folder / f"{digest.hexdigest()}.onnx"
