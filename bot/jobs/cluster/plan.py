"""How many workers a cluster has room for."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.errors import UserError

Node = Mapping[str, Any]  # as `ray.nodes` describes one

# The libraries, the encoder and full caches.
_WORKER_BYTES = 1500 << 20


@dataclass(frozen=True)
class Place:
    """What one worker asks for."""

    cpus: int
    gpus: int
    memory: int


def plan(nodes: Sequence[Node], device: str, index_bytes: int, sqlite: bool) -> list[Place]:
    """A worker for each GPU. Failing those, one for each core, as far as memory goes."""
    alive = [node for node in nodes if node["Alive"]]
    need = _WORKER_BYTES + index_bytes
    with_gpus = [node for node in alive if node["Resources"].get("GPU", 0) >= 1]
    if device.startswith("cuda") and not with_gpus:
        raise UserError(f"model.device is {device}, but the Ray cluster has no GPU. Use auto.")
    on_gpus = bool(with_gpus) and device != "cpu"
    places = []
    for node in with_gpus if on_gpus else alive:
        cpus, gpus, memory = (
            int(node["Resources"].get(key, 0)) for key in ("CPU", "GPU", "memory")
        )
        count = min(gpus if on_gpus else cpus, memory // need)
        if count and sqlite and (host := node["NodeManagerHostname"]) != socket.gethostname():
            raise UserError(
                f"Ray's workers on {host} can't read this machine's SQLite file. "
                "Set database_url to a PostgreSQL server that every machine can reach."
            )
        places += [Place(cpus // count, int(on_gpus), need) for _ in range(count)]
    if not places:
        raise UserError(
            f"No node of the Ray cluster has a core and {need / 2**30:.1f} GB of memory for a "
            "worker. Add one with `ray start --address`."
        )
    return places
