"""ASIM on a CPU: ONNX Runtime reads one pair at a time, so nothing is padded.

The graph is exported once for each shape of network, and only that imports torch.
"""

import gzip
import json
import logging
import threading
import zlib
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from models.classifiers.parts import Parts
from models.encoder.network import States
from models.files import whole_file
from models.runtime import DAMAGE, InferenceSession, OrtValue, on_every_core, one_thread

log = logging.getLogger(__name__)

FOLDER = platformdirs.user_cache_path("askedbefore") / "asim"
# A graph follows from these files, which an upgrade may change.
_SOURCES = ("export.py", "layers.py", "network.py", "similarity.py")
# torch exports one network at a time.
_opening = threading.Lock()


class OnCpu:
    """Threads may share one."""

    def __init__(self, parts: Parts) -> None:
        self._weights = {name: OrtValue.ortvalue_from_numpy(a) for name, a in parts.arrays.items()}
        file = graph_file(parts)
        with _opening:
            try:
                self._session = self._open(gzip.decompress(file.read_bytes()))
            except (OSError, EOFError, zlib.error, *DAMAGE):
                from models.classifiers.asim.export import graph_for

                self._session = self._open(graph := graph_for(parts))
                _keep(graph, file)

    def __call__(
        self, pairs: Sequence[tuple[States, States]], retrieved: bool
    ) -> NDArray[np.float32]:
        """The logits, as [pairs, classes]."""

        def run(pair: tuple[States, States]) -> NDArray[np.float32]:
            given = {"newer": pair[0], "older": pair[1], "retrieved": np.array([retrieved])}
            return np.array(self._session.run(None, given)[0])

        return np.stack(on_every_core(run, pairs))

    def _open(self, graph: bytes) -> InferenceSession:
        options = one_thread()
        options.log_severity_level = 4  # It would print what it raises.
        options.add_external_initializers([*self._weights], [*self._weights.values()])
        return InferenceSession(graph, options, ["CPUExecutionProvider"])


def graph_file(parts: Parts) -> Path:
    digest = blake2b(json.dumps(parts.settings["shape"], sort_keys=True).encode(), digest_size=8)
    for name in _SOURCES:
        digest.update(Path(__file__).with_name(name).read_bytes())
    # Compressed for the checksum, which shows any damage.
    return FOLDER / f"{digest.hexdigest()}.onnx.gz"


def _keep(graph: bytes, file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(file) as partial:
            partial.write_bytes(gzip.compress(graph))
    except OSError as error:
        log.warning(
            "Each start takes some seconds longer, because ASIM's graph can't be written to %s "
            "(%s). Set XDG_CACHE_HOME to a folder that has room and that this user may write to.",
            file.parent,
            error.strerror,
        )
