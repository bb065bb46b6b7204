"""Who does a site's embedding and matching. They only read: the caller stores what they return."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from bot.app import App
from bot.domain import Match, Question
from bot.errors import UserError
from bot.garbage import safe_for_threads
from bot.jobs.isolating import Isolator, Reasons
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.store.vectors import Vectors
from models.devices import pick_device
from models.manifest import Encoding

Batch = TypeVar("Batch")
Result = TypeVar("Result")
Embedded = tuple[Sequence[Question], Vectors, Vectors]

# While a GPU works on one batch, the others are read from the database, cleaned and tokenised.
BATCHES_FOR_A_GPU = 3


class Workers(Protocol):
    """Results come in the order of their batches, of which only a few are taken ahead.

    A question that breaks a model gets a reason in place of its vectors, or a match with an error.
    """

    site: str
    on_gpu: bool
    # The same for the whole job, even if the site changes its version meanwhile.
    encoding: Encoding

    def embed(
        self, batches: Iterable[Sequence[Question]]
    ) -> Iterator[tuple[Embedded, Reasons]]: ...

    def match(
        self, batches: Iterable[Sequence[Query]], unreadable: Reasons
    ) -> Iterator[list[Match]]: ...


class ThisProcess:
    def __init__(
        self,
        app: App,
        site: str,
        encoding: Encoding | None = None,
        *,
        isolator: Isolator | None = None,
        overlap: bool = True,
        keep_states: bool = False,
    ) -> None:
        """The defaults suit a long job. Without `overlap`, not even a GPU takes a batch ahead."""
        self._app, self.site, self.encoding = app, site, encoding or app.encoding(site)
        self._isolator = isolator or Isolator(app.database, f"backfill {site}")
        self._keep_states = keep_states
        self.on_gpu = overlap and pick_device(app.settings.model.device).type != "cpu"

    def embed(self, batches: Iterable[Sequence[Question]]) -> Iterator[tuple[Embedded, Reasons]]:
        self._app.models.encoder(self.encoding)  # A failure to load it is no question's fault.
        work = partial(embed_each, self._app, self._isolator, self.site, self.encoding)
        return self._map(partial(work, keep_states=self._keep_states), batches)

    def match(
        self, batches: Iterable[Sequence[Query]], unreadable: Reasons
    ) -> Iterator[list[Match]]:
        matcher = self._app.matcher(site := self.site)
        if matcher.searcher.encoding != self.encoding:
            raise UserError(f"{site} has changed to a model with another encoder. Run this again.")
        return self._map(partial(match_each, matcher, self._isolator, unreadable), batches)

    def _map(self, work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
        return overlapped(work, batches, BATCHES_FOR_A_GPU) if self.on_gpu else map(work, batches)


def embedded(
    app: App, encoding: Encoding, questions: Sequence[Question], keep_states: bool = False
) -> Embedded:
    texts = [encoding.text(question.title, question.body) for question in questions]
    return questions, *app.models.encoder(encoding).unit_vectors(texts, keep_states)


def embed_each(
    app: App,
    isolator: Isolator,
    site: str,
    encoding: Encoding,
    questions: Sequence[Question],
    keep_states: bool = False,
) -> tuple[Embedded, Reasons]:
    """Those that the encoder can read, and why it can't read the others."""

    def encode(some: Sequence[Question]) -> list[tuple[Vectors, Vectors]]:
        _, *both = embedded(app, encoding, some, keep_states)
        return list(zip(*np.asarray_chkfinite(both), strict=True))

    encoded, reasons = isolator.each_that_works(site, encode, questions)
    whole, titles = (np.array([pair[side] for pair in encoded.values()]) for side in (0, 1))
    return (list(encoded), whole, titles), reasons


def match_each(
    matcher: Matcher, isolator: Isolator, unreadable: Reasons, queries: Sequence[Query]
) -> list[Match]:
    """A question that is unreadable, or that breaks the matcher, is set aside."""
    by_id = {query.question.id: query for query in queries}

    def match(some: Sequence[Question]) -> list[Match]:
        found = matcher.match([replace(by_id[one.id], question=one) for one in some])
        # The database would refuse it, and with it the whole batch, each time.
        np.asarray_chkfinite(
            [
                [one.confidence, *one.probabilities.values()]
                for each in found
                for one in each.suggestions
            ]
        )
        return found

    readable = [query.question for query in queries if query.question not in unreadable]
    found, reasons = isolator.each_that_works(matcher.searcher.site, match, readable)

    def set_aside(query: Query) -> Match:
        model, question = matcher.version.manifest.name, query.question
        reason = reasons.get(question) or unreadable[question]
        return Match(question, query.as_of, model, False, 0, (), query.hindsight, reason)

    return [found.get(query.question) or set_aside(query) for query in queries]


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
