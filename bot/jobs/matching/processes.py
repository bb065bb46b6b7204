"""Spreads a long job over this machine's cores. Only the process that started it writes.

One process can't clean, tokenise and search fast enough for a GPU, so several share it.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

from bot.app import App, open_app
from bot.config import Settings
from bot.domain import Match, Question
from bot.errors import UserError
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.jobs.matching.workers import (
    AnswerBatch,
    Batch,
    Embedded,
    EmbeddedAnswers,
    Result,
    ThisProcess,
    Workers,
    embed_each,
    embed_passages,
    in_order,
    match_each,
    workers_for_a_gpu,
)
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from models.devices import CPU, core_count, limit_cores
from models.manifest import Encoding

# In a worker, what it was started with.
_app: App
_lifetime = ExitStack()


@contextmanager
def local_workers(app: App, site: str) -> Iterator[Workers]:
    """As many as `model.workers` asks for. They end with this process, however that ends."""
    on_gpu, cores = app.models.device() != CPU, core_count()
    count = app.settings.model.workers or (workers_for_a_gpu(cores) if on_gpu else 1)
    if count == 1:
        yield ThisProcess(app, site)
        return
    # A plain fork can't use a GPU.
    starter = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    given = app.settings, app.data, max(1, cores // count)
    pool = ProcessPoolExecutor(count, starter, _start, given)
    try:
        yield Processes(app, site, pool, count, on_gpu)
    except BrokenProcessPool:
        raise UserError(
            "A worker died, perhaps for lack of memory. Run this again to resume. If it happens "
            "again, set model.workers to 1, which also sets aside a question that causes it."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


class Processes:
    def __init__(
        self, app: App, site: str, pool: ProcessPoolExecutor, count: int, on_gpu: bool
    ) -> None:
        self.site, self.on_gpu, self._pool, self._count = site, on_gpu, pool, count
        self._model = app.models.serving(site)
        self.encoding = app.models.encoding(site, self._model)

    def embed(self, batches: Iterable[Sequence[Question]]) -> Iterator[tuple[Embedded, Reasons]]:
        return self._map(partial(_embed, self.site, self.encoding), batches)

    def embed_answers(self, batches: Iterable[AnswerBatch]) -> Iterator[EmbeddedAnswers]:
        return self._map(partial(_embed_answers, self.site, self.encoding), batches)

    def match(
        self, batches: Iterable[Sequence[Query]], unreadable: Reasons
    ) -> Iterator[list[Match]]:
        return self._map(partial(_match, self.site, self._model, unreadable), batches)

    def _map(self, work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
        # Each has its next batch waiting, so that none idles while results are stored.
        return in_order(self._pool, work, batches, ahead=2 * self._count)


def _start(settings: Settings, data: Path, threads: int) -> None:
    global _app
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle.
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    limit_cores(threads)
    _app = _lifetime.enter_context(open_app(settings, data))


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os._exit(1)


def _embed(site: str, encoding: Encoding, asked: Sequence[Question]) -> tuple[Embedded, Reasons]:
    return embed_each(_app, Isolator(None), site, encoding, asked)


def _embed_answers(site: str, encoding: Encoding, batch: AnswerBatch) -> EmbeddedAnswers:
    return embed_passages(_app, Isolator(None), site, encoding, batch)


def _match(
    site: str, model: str | None, unreadable: Reasons, queries: Sequence[Query]
) -> list[Match]:
    return match_each(_matcher(site, model), Isolator(None), unreadable, queries)


@cache
def _matcher(site: str, model: str | None) -> Matcher:
    return _app.matcher_for(site, _app.models.load(site, model))
