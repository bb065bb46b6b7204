"""Reads one site on behalf of the matcher and its training. It never writes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from bot.domain import KnowledgeUnit
from bot.matching.answers.choosing import Chosen, choose
from bot.matching.batch import Batch, LinkFilter
from bot.matching.candidates import Candidates, gather
from bot.matching.index.site_index import AnswerIndex, SiteIndex
from bot.matching.query import Query
from bot.matching.retrievers import RETRIEVERS, Retriever
from bot.store.content import posts, vectors
from bot.store.content.history import History
from bot.store.content.vectors import Vectors
from bot.store.engine.database import Database
from models.classifiers.classifier import TextPair
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import Encoding

UnitPair = tuple[KnowledgeUnit, KnowledgeUnit]  # the question, then its target


@dataclass(frozen=True)
class SiteReader:
    database: Database
    site: str
    index: SiteIndex
    answer_index: AnswerIndex
    encoder: SentenceEncoder
    encoding: Encoding
    retrievers: Sequence[Retriever] = RETRIEVERS

    def candidates(
        self,
        queries: Sequence[Query],
        keep_link: LinkFilter | None = None,
        embedded: tuple[Vectors, Vectors] | None = None,
    ) -> Candidates:
        with self.batch(queries, embedded or self.vectors(queries), keep_link) as batch:
            return gather(batch, self.retrievers)

    @contextmanager
    def batch(
        self,
        queries: Sequence[Query],
        embedded: tuple[Vectors, Vectors],
        keep_link: LinkFilter | None = None,
    ) -> Iterator[Batch]:
        times, indexes = [query.as_of for query in queries], (self.index, self.answer_index)
        for index in indexes:
            index.catch_up()
        with self.database.read() as connection:
            history = History(connection, self.site, min(times, default=0), max(times, default=0))
            yield Batch(queries, embedded, history, *indexes, self.encoding, keep_link)

    def vectors(self, queries: Sequence[Query]) -> tuple[Vectors, Vectors]:
        """Each question's whole vector and its title's: the stored ones, if its text is theirs."""
        questions = [query.question for query in queries]
        with self.database.read() as connection:
            stored = vectors.current(connection, self.site, self.index.encoder, questions)
        new = [one for one, known in zip(questions, stored, strict=True) if not known]
        texts = [self.encoding.text(one.title, one.body) for one in new]
        embedded = zip(*self.encoder.unit_vectors(texts, keep_states=True), strict=True)
        both = np.array([known or next(embedded) for known in stored], np.float32)
        both = both.reshape(len(queries), 2, self.encoder.width)
        return both[:, 0].copy(), both[:, 1].copy()

    def helping(
        self, wanted: Sequence[tuple[Query, Sequence[int]]], embedded: tuple[Vectors, Vectors]
    ) -> list[Chosen]:
        """For each query, the likeliest answer of each of its targets."""
        each = [(query.question, targets, query.as_of) for query, targets in wanted]
        with self.database.read() as connection:
            return choose(
                connection, self.site, self.encoding, each, [*zip(*embedded, strict=True)]
            )

    def units(self, wanted: Sequence[tuple[Query, Sequence[int]]]) -> list[UnitPair]:
        """Each query beside each of its targets, with the answers that the target had by then.

        The question gets no answers: a new one has none.
        """
        with self.database.read() as connection:
            units = posts.units(connection, self.site, {id_ for _, ids in wanted for id_ in ids})
        return [
            (KnowledgeUnit(query.question), _as_of(units[id_], query.as_of))
            for query, targets in wanted
            for id_ in targets
        ]

    def texts(self, pairs: Sequence[UnitPair], fields: Sequence[str]) -> list[TextPair]:
        """A classifier's input for each."""
        return [(self._text(asked, fields), self._text(older, fields)) for asked, older in pairs]

    def _text(self, unit: KnowledgeUnit, fields: Sequence[str]) -> str:
        answers = [answer.body for answer in unit.answers] if "answers" in fields else []
        return self.encoding.text(unit.question.title, unit.question.body, answers).joined(fields)


def _as_of(unit: KnowledgeUnit, time: int) -> KnowledgeUnit:
    return replace(unit, answers=tuple(one for one in unit.answers if one.created_at < time))
