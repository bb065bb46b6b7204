"""What a worker needs, and how many this machine or container has room for."""

import math
from contextlib import suppress
from pathlib import Path

import psutil

from bot.jobs.matching.tasks import Job
from bot.matching.encoders import wants_int8
from bot.store.content import posts
from models.devices import core_count

# With its libraries and models, full caches, and any exact index. torch's libraries are larger.
_EMBEDDING_BYTES, _MATCHING_BYTES, _TORCH_BYTES = 400 << 20, 700 << 20, 1500 << 20
# A compact index takes 72 bytes for a vector, and three times that while it loads.
_VECTOR_BYTES = 3 * 72
_PASSAGES_IN_AN_ANSWER = 3
# Each takes some of the GPU's memory.
MOST_ON_A_GPU = 4

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By the controller of each version of cgroups: the file with the limit, and the name of the use.
_LIMITS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def worker_bytes(job: Job, on_gpu: bool, matching: bool = True) -> int:
    needs_torch = on_gpu or not wants_int8(job.encoding, job.app.settings.model)
    if not matching:
        return _TORCH_BYTES if needs_torch else _EMBEDDING_BYTES
    with job.app.database.read() as connection:
        vectors = posts.count_questions(connection, job.site)
        vectors += _PASSAGES_IN_AN_ANSWER * posts.count_answers(connection, job.site)
    return (_TORCH_BYTES if needs_torch else _MATCHING_BYTES) + vectors * _VECTOR_BYTES


def process_count(job: Job, on_gpu: bool, matching: bool, most: int) -> int:
    """This one included. Unless `model.workers` says otherwise, they share the cores evenly."""
    if asked := job.app.settings.model.workers:
        return min(asked, most)
    memory, cores = free_bytes() + psutil.Process().memory_info().rss, usable_cores()
    room = memory // worker_bytes(job, on_gpu, matching)
    threads = math.ceil(cores / max(1, min(most, room, MOST_ON_A_GPU if on_gpu else cores)))
    return cores // threads


def usable_cores() -> int:
    """Within a container's quota of CPU time."""
    from joblib import cpu_count  # Slow to import.

    return min(core_count(), int(cpu_count()))


def free_bytes() -> int:
    """The least that is left on the machine, or under any limit on a container or a service."""
    left = [psutil.virtual_memory().available]
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in _LIMITS:
            continue
        limit, used = _LIMITS[controller]
        for group in (Path(own), *Path(own).parents):
            folder = _CGROUPS / controller / group.relative_to("/")
            with suppress(OSError, ValueError, KeyError):  # It has no limit.
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                left.append(int((folder / limit).read_text()) - int(counts[used]))
    return int(min(left))
