"""Runs a `bot` command as a process, and watches it with all that it starts. Only on Linux."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# PSS takes the kernel milliseconds to count, so it is read again only as the processes grow.
_GROWTH, _PSS_SECONDS = 1.01, 5


class Use(NamedTuple):
    cpu: float  # seconds, so far
    # In bytes. PSS divides each shared page among the processes that share it, and RSS does not.
    pss: int
    rss: int


class Command:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process, self._root = process, psutil.Process(process.pid)
        self.most = self._counted = Use(0, 0, 0)
        self._counted_at = 0.0

    def tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._root, *self._root.children(recursive=True)]
        return []

    def uses(self, seconds: float) -> Iterator[Use]:
        """One in each interval, until the command ends."""
        while self.process.poll() is None:
            with suppress(psutil.Error):  # One of them has just ended.
                yield self._use(self.tree())
            time.sleep(seconds)

    def _use(self, tree: list[psutil.Process]) -> Use:
        # A process's times include those of its children that have ended.
        cpu = max(self.most.cpu, sum(sum(one.cpu_times()[:4]) for one in tree))
        rss, now = sum(one.memory_info().rss for one in tree), time.monotonic()
        if rss > _GROWTH * self._counted.rss or now > self._counted_at + _PSS_SECONDS:
            pss = sum(one.memory_full_info().pss for one in tree)
            self._counted, self._counted_at = Use(cpu, pss, rss), now
        use = Use(cpu, min(self._counted.pss, rss), rss)
        self.most = Use._make(map(max, self.most, use))
        return use


@contextmanager
def running(data: Path, *arguments: object) -> Iterator[Command]:
    """Its results can be read from `process.stdout`. Its progress goes to our own stderr."""
    line = [sys.executable, "-m", "bot", "--data", str(data), *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Command(process)
        finally:
            process.kill()
