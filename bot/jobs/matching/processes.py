"""Runs tasks on this machine: in this process and, for a long job, in one more for each core.

Only this process writes, so only it can count crashes. It therefore runs each task that another
has failed at, and each that is suspect.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from more_itertools import ichunked, spy
from threadpoolctl import threadpool_limits

from bot.app import open_app
from bot.config import Settings
from bot.garbage import safe_for_threads
from bot.jobs.matching.capacity import process_count, usable_cores
from bot.jobs.matching.isolating import Isolator
from bot.jobs.matching.tasks import Job, Result, Task
from models.caching import BoundedCache
from models.devices import CPU, core_count, limit_cores
from models.manifest import Encoding

log = logging.getLogger(__name__)

# A fork could use neither a GPU nor SQLite's locks.
_STARTER = multiprocessing.get_context("spawn")
# It takes this many tasks for each process to repay their starting.
_FEWEST_TASKS = 4
# For each process. The others must not run out of tasks while this one is busy with its own.
_AHEAD = 3
# After so many for each process, all pause. SQLite's log grows for as long as anyone is reading.
_ROUND = 32
_REPLACEMENTS = 3
# So two processes keep no more than one would.
_CACHE_SHARE = 0.5

Order = tuple[Task[Any], Future[Any]]


class ThisMachine:
    def __init__(self, job: Job) -> None:
        self._job, self.on_gpu = job, job.app.models.device() != CPU

    def map(self, tasks: Iterator[Task[Result]], matching: bool) -> Iterator[Result]:
        """The other processes end with the last task, which frees their memory for the indexes."""
        wanted = self._job.app.settings.model.workers or core_count()
        first, tasks = spy(tasks, _FEWEST_TASKS * wanted)
        most = len(first) // _FEWEST_TASKS
        if most < 2 or (count := process_count(self._job, self.on_gpu, matching, most)) < 2:
            yield from (task.run(self._job) for task in tasks)
            return
        with safe_for_threads(), ExitStack() as stack:
            stack.callback(_confine, core_count(), cache_share=1)
            _confine(max(1, usable_cores() // count), _CACHE_SHARE)
            team = _Team(self._job, matching, count, stack)
            for some in ichunked(tasks, _ROUND * count) if matching else [tasks]:
                yield from team.map(some)


def _confine(threads: int, cache_share: float) -> None:
    """The processes that start afterwards inherit the limit on threads."""
    limit_cores(threads)
    threadpool_limits(threads)  # Those of FAISS and of BLAS.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    BoundedCache.share = cache_share


class _Team:
    """Whoever is free takes the next task, so nothing waits for a process to start."""

    def __init__(self, job: Job, matching: bool, count: int, stack: ExitStack) -> None:
        self._job, self._matching, self._count, self._stack = job, matching, count, stack
        self._untaken = SimpleQueue[Order | None]()
        self._replacements = _REPLACEMENTS * count
        for _ in range(count - 1):
            self._start()

    def map(self, tasks: Iterator[Task[Result]]) -> Iterator[Result]:
        orders = deque[Order]()
        while True:
            for task in islice(tasks, _AHEAD * self._count - len(orders)):
                orders.append((task, Future()))
                if not task.is_suspect:
                    self._untaken.put(orders[-1])
            if not orders:
                return
            task, result = orders[0]
            if not (task.is_suspect or result.done()) and (own := self._take()):
                own[1].set_result(own[0].run(self._job))
            else:
                yield self._result(*orders.popleft())

    def _take(self) -> Order | None:
        with suppress(Empty):
            return self._untaken.get_nowait()
        return None

    def _result(self, task: Task[Result], result: Future[Result]) -> Result:
        if task.is_suspect:
            return task.run(self._job)
        with suppress(CancelledError):
            return result.result()
        log.warning("A worker process was lost, perhaps for lack of memory. Its batch is redone.")
        found = task.run(self._job)
        if self._replacements:
            self._replacements -= 1
            self._start()
        return found

    def _start(self) -> None:
        job, (ours, theirs) = self._job, _STARTER.Pipe()
        given = job.app.settings, job.app.data, job.site, job.model, job.encoding, self._matching
        process = _STARTER.Process(target=_work, args=(theirs, *given), daemon=True)
        with theirs, _ctrl_c_held_back():
            process.start()
        self._stack.callback(self._untaken.put, None)
        self._stack.callback(process.join)
        self._stack.callback(process.kill)  # It only reads.
        threading.Thread(target=self._feed, args=[ours], daemon=True).start()

    def _feed(self, pipe: Connection) -> None:
        """Each has a pipe of its own. A shared one would hang when a writer died in mid-message."""
        with pipe, suppress(EOFError, OSError):
            pipe.recv()  # It has started.
            while order := self._untaken.get():
                task, result = order
                try:
                    pipe.send(task)
                    result.set_result(pipe.recv())
                finally:
                    result.cancel()  # Unless it is done.


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process that starts meanwhile inherits this, so Ctrl-C can't break into its imports."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # Its start would let the signal through again.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _work(
    pipe: Connection,
    settings: Settings,
    data: Path,
    site: str,
    model: str | None,
    encoding: Encoding,
    matching: bool,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle.
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    BoundedCache.share = _CACHE_SHARE
    try:
        with open_app(settings, data) as app:
            job = Job(app, Isolator(None), site, model, encoding)
            _ = job.matcher if matching else app.models.encoder(encoding)
            pipe.send(None)
            while True:
                pipe.send(pipe.recv().run(job))
    except (EOFError, ConnectionError):
        pass
    except Exception as error:  # If the fault lasts, the command will meet it and explain it.
        sys.exit(f"A worker process failed with {type(error).__name__}.")


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os._exit(1)
