"""What each page and job costs, and how long it holds the write lock, on two synthetic sites.

    python -m benchmarks.growth WORK [--small 40000] [--large 400000] [--rounds 11]

The sites take turns at each step. A figure is the median of the rounds, after one to warm up. It is
the CPU time of the thread that does the work, so it leaves out the sandbox and waits for the disk.
"""

import gc
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import faiss
import torch
import typer
from sqlalchemy import Connection

from benchmarks.large_site.making import made_site
from benchmarks.large_site.visiting import Refused, Step
from benchmarks.large_site.workload import workload
from bot.cli.printing import print_table
from bot.store.engine.database import Database

_QUESTIONS_A_ROUND = 2


class Meter:
    """For each step, and each site, the milliseconds of each round: in all, and in one write."""

    def __init__(self) -> None:
        self.taken: dict[str, tuple[list[float], ...]] = defaultdict(lambda: ([], []))
        self.locked: dict[str, tuple[list[float], ...]] = defaultdict(lambda: ([], []))
        self.refusals: set[str] = set()
        self._longest, self._turn = 0.0, 1

    def measure(self, sites: Iterable[Iterator[Step]]) -> None:
        write = Database.write

        @contextmanager
        def timed_write(database: Database) -> Iterator[Connection]:
            started = time.thread_time()
            with write(database) as connection:
                yield connection
            self._longest = max(self._longest, time.thread_time() - started)

        self._turn *= -1  # Whichever goes second finds the processor's caches warm.
        with patch.object(Database, "write", timed_write):
            for steps in zip(*sites, strict=True):
                for site, (name, work) in list(enumerate(steps))[:: self._turn]:
                    gc.collect(0)
                    self._longest, started = 0, time.thread_time()
                    try:
                        work()
                    except Refused as refusal:  # The other steps are still worth having.
                        self.refusals.add(str(refusal))
                        break
                    self.taken[name][site].append(1000 * (time.thread_time() - started))
                    self.locked[name][site].append(1000 * self._longest)

    def rows(self) -> list[list[str]]:
        return [
            [name, *_cells(self.taken[name]), *_cells(self.locked[name])]
            for name in self.taken
            if all(self.taken[name])
        ]


def _cells(rounds: tuple[list[float], ...]) -> list[str]:
    small, large = map(median, rounds)
    return [f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}×"] if small else ["", "", ""]


def main(work: Path, small: int = 40_000, large: int = 400_000, rounds: int = 11) -> None:
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    with ExitStack() as stack:
        sites = []
        for size in (small, large):
            made = made_site(work, size)
            copy = Path(stack.enter_context(TemporaryDirectory(dir=work))) / "data"
            sites.append(
                stack.enter_context(workload(shutil.copytree(made, copy), _QUESTIONS_A_ROUND))
            )
        Meter().measure(site.round() for site in sites)
        gc.disable()  # A collection would fall on one step, for garbage of all the others.
        meter = Meter()
        for _ in range(rounds):
            meter.measure(site.round() for site in sites)
        meter.measure(site.once() for site in sites)
    sizes = [f"{small:,}", f"{large:,}", "Ratio"]
    print_table(["ms", *sizes, f"Lock: {sizes[0]}", *sizes[1:]], meter.rows())
    if meter.refusals:
        raise SystemExit("\n".join(["Not measured:", *meter.refusals]))


if __name__ == "__main__":
    typer.run(main)
