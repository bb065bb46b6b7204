"""How many workers a cluster has room for."""

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.errors import UserError
from bot.jobs.matching.capacity import MOST_ON_A_GPU

Node = Mapping[str, Any]  # as `ray.nodes` describes one


@dataclass(frozen=True)
class Place:
    """What one worker asks for."""

    cpus: int
    gpus: float
    memory: int


def plan(
    nodes: Sequence[Node], device: str, worker_bytes: Callable[[bool], int], sqlite: bool
) -> list[Place]:
    """A few workers for each GPU. Failing those, one for each core, as far as memory goes."""
    alive = [node for node in nodes if node["Alive"]]
    with_gpus = [node for node in alive if node["Resources"].get("GPU", 0) >= 1]
    if device.startswith("cuda") and not with_gpus:
        raise UserError(f"model.device is {device}, but the Ray cluster has no GPU. Use auto.")
    on_gpus = bool(with_gpus) and device != "cpu"
    need, places = worker_bytes(on_gpus), []
    for node in with_gpus if on_gpus else alive:
        cpus, gpus, memory = (
            int(node["Resources"].get(key, 0)) for key in ("CPU", "GPU", "memory")
        )
        sharing = max(1, min(MOST_ON_A_GPU, cpus // gpus)) if on_gpus else 0
        count = min(gpus * sharing if on_gpus else cpus, memory // need)
        if count and sqlite and (host := node["NodeManagerHostname"]) != socket.gethostname():
            raise UserError(
                f"Ray's workers on {host} can't read this machine's SQLite file. "
                "Set database_url to a PostgreSQL server that every machine can reach."
            )
        places += [Place(cpus // count, 1 / sharing if on_gpus else 0, need) for _ in range(count)]
    if not places:
        raise UserError(
            f"No node of the Ray cluster has a core and {need / 2**30:.1f} GB of memory for a "
            "worker. Add one with `ray start --address`."
        )
    return places
