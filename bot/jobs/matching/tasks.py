"""Embedding or matching one batch, in whichever process. It only reads: the caller stores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from bot.app import App
from bot.domain import Answer, Match, Question
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.matching.answers.finding import answer_tokens
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.store.content.answer_vectors import Place
from bot.store.content.vectors import Vectors
from models.manifest import Encoding
from models.text.passages import texts_to_embed
from models.text.rare_tokens import RareTokens, rare_tokens

Result = TypeVar("Result")


class Embedded(NamedTuple):
    questions: Sequence[Question]
    whole: Vectors
    titles: Vectors
    tokens: Sequence[RareTokens]


class AnswerBatch(NamedTuple):
    answers: Mapping[Place, Answer]
    characters: int  # of each, at most

    @property
    def posts(self) -> dict[Place, Question]:
        """To the isolator, an answer is a question without a title."""
        return {
            at: Question(one.id, one.created_at, "", one.body) for at, one in self.answers.items()
        }


class EmbeddedAnswer(NamedTuple):
    created_at: int
    vectors: Vectors  # a row for each passage
    tokens: frozenset[str]
    problem: str | None  # why the encoder could not read it


EmbeddedAnswers = dict[Place, EmbeddedAnswer]


@dataclass
class Job:
    """What the tasks in one process share. It keeps its model, even if the site changes version."""

    app: App
    isolator: Isolator
    site: str
    model: str | None
    encoding: Encoding

    @cached_property
    def matcher(self) -> Matcher:
        return self.app.matcher_for(self.site, self.app.models.load(self.site, self.model))

    def embed(self, questions: Sequence[Question]) -> tuple[Embedded, Reasons]:
        return embed_each(self.app, self.isolator, self.site, self.encoding, questions)

    def embed_answers(self, batch: AnswerBatch) -> EmbeddedAnswers:
        return embed_passages(self.app, self.isolator, self.site, self.encoding, batch)

    def match(self, queries: Sequence[Query], unreadable: Reasons) -> list[Match]:
        return match_each(self.matcher, self.isolator, unreadable, queries)


class Task(NamedTuple, Generic[Result]):
    run: Callable[[Job], Result]  # It can be pickled.
    # A process has died while it worked on one of the task's posts.
    is_suspect: bool = False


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

    posts = batch.posts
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
