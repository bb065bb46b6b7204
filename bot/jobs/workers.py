"""Who does a long job's embedding and matching. They only read: the job stores what they return."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from bot.domain import Match, Question
from bot.garbage import safe_for_threads
from bot.matching.engine import Engine
from bot.matching.query import Query
from bot.store.vectors import Vectors
from models.devices import pick_device
from models.text import UnitText

Batch = TypeVar("Batch")
Result = TypeVar("Result")
Embedded = tuple[Sequence[Question], Vectors, Vectors]

# While a GPU works on one batch, the others are read from the database, cleaned and tokenised.
BATCHES_FOR_A_GPU = 3


class Workers(Protocol):
    """Results come in the order of their batches, of which only a few are taken ahead."""

    on_gpu: bool

    def embed(self, batches: Iterable[Sequence[Question]]) -> Iterator[Embedded]: ...

    def match(self, site: str, batches: Iterable[Sequence[Query]]) -> Iterator[list[Match]]: ...


class ThisProcess:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.on_gpu = pick_device(engine.settings.model.device).type != "cpu"

    def embed(self, batches: Iterable[Sequence[Question]]) -> Iterator[Embedded]:
        return self._map(lambda questions: embedded(self._engine, questions), batches)

    def match(self, site: str, batches: Iterable[Sequence[Query]]) -> Iterator[list[Match]]:
        return self._map(self._engine.matcher(site).match, batches)

    def _map(self, work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
        return overlapped(work, batches, BATCHES_FOR_A_GPU) if self.on_gpu else map(work, batches)


def embedded(engine: Engine, questions: Sequence[Question], keep_states: bool = False) -> Embedded:
    texts = [UnitText.from_html(question.title, question.body) for question in questions]
    return questions, *engine.encoder().unit_vectors(texts, keep_states)


def overlapped(
    work: Callable[[Batch], Result], batches: Iterable[Batch], threads: int
) -> Iterator[Result]:
    """Like `map`, but the next batches are under way while the caller has a result."""
    pool = ThreadPoolExecutor(threads)
    started: deque[Future[Result]] = deque()
    with safe_for_threads():
        try:
            for batch in batches:
                started.append(pool.submit(work, batch))
                if len(started) > threads:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
