"""Whether each page, and each write lock, keeps to its budget on a large synthetic site.

    python -m benchmarks.growth WORK [--size 400000] [--rounds 5]

A figure is the median of the rounds, after one to warm up. The budgets are on the CPU time of the
thread that does the work, which leaves out the sandbox, the disk and any other load.
"""

import gc
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import faiss
import numpy as np
import typer
from sqlalchemy import Connection

from benchmarks.large_site.making import made_site
from benchmarks.large_site.visiting import Step
from benchmarks.large_site.workload import workload
from bot.cli.printing import print_table
from bot.store.engine.database import Database
from models.devices import limit_cores

_PAGE_MS, _LOCK_MS = 300, 200


def measure(steps: Iterator[Step]) -> Iterator[tuple[str, tuple[float, float, float]]]:
    """Each step's seconds: of CPU, by the clock, and of CPU in its longest write."""
    write, locks = Database.write, [0.0]

    @contextmanager
    def timed_write(database: Database) -> Iterator[Connection]:
        started = time.thread_time()
        with write(database) as connection:
            yield connection
        locks.append(time.thread_time() - started)

    for name, work in steps:
        del locks[1:]
        cpu, clock = time.thread_time(), time.perf_counter()
        with patch.object(Database, "write", timed_write):
            work()
        yield name, (time.thread_time() - cpu, time.perf_counter() - clock, max(locks))


def main(work: Path, size: int = 400_000, rounds: int = 5) -> None:
    limit_cores(1)
    faiss.omp_set_num_threads(1)
    made, seconds = made_site(work, size), defaultdict(list)
    with (
        TemporaryDirectory(dir=work) as folder,
        workload(shutil.copytree(made, Path(folder) / "data"), batch=2) as site,
    ):
        list(measure(site.round()))
        gc.disable()  # A collection would fall on one step, for garbage of all the others.
        for steps in (*(site.round() for _ in range(rounds)), site.once()):
            for name, taken in measure(steps):
                seconds[name].append(taken)
    medians = {name: 1000 * np.median(taken, axis=0) for name, taken in seconds.items()}
    rows = [[name, *(f"{one:,.0f}" for one in ms)] for name, ms in medians.items()]
    print_table(["ms", "CPU", "Clock", "Longest lock"], rows)
    if over := [
        name
        for name, (cpu, _, lock) in medians.items()
        if lock > _LOCK_MS or (cpu > _PAGE_MS and name.startswith("GET"))
    ]:
        raise SystemExit(f"Over the budget: {', '.join(over)}")


if __name__ == "__main__":
    typer.run(main)
