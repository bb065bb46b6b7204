"""Who does a site's embedding and matching. They only read: the caller stores what they return."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from bot.app import App
from bot.domain import Answer, Match, Question
from bot.errors import UserError
from bot.garbage import safe_for_threads
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.matching.answers.finding import answer_tokens
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.store.content.answer_vectors import Place
from bot.store.content.vectors import Vectors
from models.devices import pick_device
from models.manifest import Encoding
from models.text.passages import texts_to_embed
from models.text.rare_tokens import RareTokens, rare_tokens

Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Embedded(NamedTuple):
    questions: Sequence[Question]
    whole: Vectors
    titles: Vectors
    tokens: Sequence[RareTokens]


class AnswerBatch(NamedTuple):
    answers: Mapping[Place, Answer]
    characters: int  # of each, at most


class EmbeddedAnswer(NamedTuple):
    created_at: int
    vectors: Vectors  # a row for each passage
    tokens: frozenset[str]
    problem: str | None  # why the encoder could not read it


EmbeddedAnswers = dict[Place, EmbeddedAnswer]

# While a GPU works on one batch, the others are read from the database, cleaned and tokenised.
BATCHES_FOR_A_GPU = 3
_MOST_ON_A_GPU = 4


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

    def embed_answers(self, batches: Iterable[AnswerBatch]) -> Iterator[EmbeddedAnswers]: ...

    def match(
        self, batches: Iterable[Sequence[Query]], unreadable: Reasons
    ) -> Iterator[list[Match]]: ...


class ThisProcess:
    def __init__(self, app: App, site: str, encoding: Encoding | None = None) -> None:
        self._app, self.site, self.encoding = app, site, encoding or app.encoding(site)
        self._isolator = Isolator(app.database, f"backfill {site}")
        self.on_gpu = pick_device(app.settings.model.device) != "cpu"

    def embed(self, batches: Iterable[Sequence[Question]]) -> Iterator[tuple[Embedded, Reasons]]:
        work = partial(embed_each, self._app, self._isolator, self.site, self.encoding)
        return self._map(work, batches)

    def embed_answers(self, batches: Iterable[AnswerBatch]) -> Iterator[EmbeddedAnswers]:
        work = partial(embed_passages, self._app, self._isolator, self.site, self.encoding)
        return self._map(work, batches)

    def match(
        self, batches: Iterable[Sequence[Query]], unreadable: Reasons
    ) -> Iterator[list[Match]]:
        matcher = self._app.matcher(site := self.site)
        if matcher.reader.encoding != self.encoding:
            raise UserError(f"{site} has changed to a model with another encoder. Run this again.")
        return self._map(partial(match_each, matcher, self._isolator, unreadable), batches)

    def _map(self, work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
        return overlapped(work, batches, BATCHES_FOR_A_GPU) if self.on_gpu else map(work, batches)


def embed_each(
    app: App,
    isolator: Isolator,
    site: str,
    encoding: Encoding,
    questions: Sequence[Question],
    keep_states: bool = False,
) -> tuple[Embedded, Reasons]:
    """Those that the encoder can read, and why it can't read the others."""
    encoder = app.models.encoder(encoding)  # A failure to load it is no question's fault.

    def encode(some: Sequence[Question]) -> list[tuple[Vectors, Vectors, RareTokens]]:
        texts = [encoding.text(one.title, one.body) for one in some]
        both = np.asarray_chkfinite(encoder.unit_vectors(texts, keep_states))
        return list(zip(*both, [rare_tokens(one.title, one.body) for one in some], strict=True))

    encoded, reasons = isolator.each_that_works(site, encode, questions)
    whole, titles, tokens = zip(*encoded.values(), strict=True) if encoded else ((), (), ())
    return Embedded(list(encoded), np.array(whole), np.array(titles), tokens), reasons


def embed_passages(
    app: App, isolator: Isolator, site: str, encoding: Encoding, batch: AnswerBatch
) -> EmbeddedAnswers:
    encoder = app.models.encoder(encoding)

    def encode(some: Sequence[Question]) -> list[tuple[Vectors, frozenset[str]]]:
        each = [texts_to_embed(one.body, batch.characters) for one in some]
        vectors = np.asarray_chkfinite(encoder.vectors(list(chain(*each))))
        parts = np.split(vectors, np.cumsum([len(texts) for texts in each])[:-1])
        return list(zip(parts, [answer_tokens(one.body) for one in some], strict=True))

    # To the isolator, an answer is a question without a title.
    posts = {
        at: Question(one.id, one.created_at, "", one.body) for at, one in batch.answers.items()
    }
    encoded, reasons = isolator.each_that_works(site, encode, list(posts.values()))
    nothing = encoder.vectors([]), frozenset[str]()
    return {
        place: EmbeddedAnswer(one.created_at, *encoded.get(one, nothing), reasons.get(one))
        for place, one in posts.items()
    }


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
    found, reasons = isolator.each_that_works(matcher.reader.site, match, readable)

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
    with safe_for_threads():
        try:
            yield from in_order(pool, work, batches, threads)
        finally:
            pool.shutdown(cancel_futures=True)


def in_order(
    pool: Executor, work: Callable[[Batch], Result], batches: Iterable[Batch], ahead: int
) -> Iterator[Result]:
    """`pool.map` would take all the batches at once."""
    started: deque[Future[Result]] = deque()
    for batch in batches:
        started.append(pool.submit(work, batch))
        if len(started) > ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


def workers_for_a_gpu(cores: int) -> int:
    """Each takes some of the GPU's memory, and a core is left for storing their results."""
    return max(1, min(_MOST_ON_A_GPU, cores - 1))
