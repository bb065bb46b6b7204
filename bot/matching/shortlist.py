"""From a question to the few targets that are worth ASIM's time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.domain import KnowledgeUnit
from bot.matching.candidates import Evidence, LinkFilter, gather
from bot.matching.features import features
from bot.matching.index import SiteIndex
from bot.matching.query import Query
from bot.store import posts, vectors
from bot.store.database import Database
from bot.store.history import History
from bot.store.vectors import Vectors
from models.encoder import SentenceEncoder
from models.ranker import Ranker
from models.text import UnitText

SHORTLIST = 10
_PINNED_LOG_ODDS = 1.0


@dataclass(frozen=True)
class Shortlist:
    query: Query
    targets: list[int]  # best first
    scores: NDArray[np.float64]
    answered: set[int]
    originals: dict[int, int]


@dataclass(frozen=True)
class Searcher:
    """Reads one site on behalf of the matcher and its training. It never writes."""

    database: Database
    site: str
    index: SiteIndex
    encoder: SentenceEncoder

    def evidence(self, query: Query, keep_link: LinkFilter | None = None) -> Evidence:
        embedded = self.vectors(query)
        self.index.catch_up()
        with self.database.read() as connection:
            history = History(connection, self.site, query.as_of)
            return gather(history, self.index, query, embedded, keep_link)

    def vectors(self, query: Query) -> tuple[Vectors, Vectors]:
        question, key = query.question, self.index.encoder
        with self.database.read() as connection:
            if vectors.is_current(connection, self.site, key, question):
                return vectors.load(connection, self.site, key, [question.id])[question.id]
        text = UnitText.from_html(question.title, question.body)
        whole, titles = self.encoder.unit_vectors([text], keep_states=True)
        return whole[0], titles[0]

    def shortlist(self, query: Query, ranker: Ranker) -> Shortlist:
        evidence = self.evidence(query)
        ids = list(evidence.candidates)
        scores = ranker.scores(features(evidence)) if ids else np.empty(0)
        scores += _PINNED_LOG_ODDS * np.isin(ids, list(evidence.pinned))
        best = np.argsort(-scores, kind="stable")[:SHORTLIST]
        answered = {id_ for id_, facts in evidence.candidates.items() if facts.answers}
        return Shortlist(
            query, [ids[row] for row in best], scores[best], answered, evidence.originals
        )

    def texts(
        self, query: Query, targets: Sequence[int], fields: Sequence[str]
    ) -> list[tuple[str, str]]:
        """ASIM's input for each pair. The question gets no answers: a new one has none."""
        asked = UnitText.from_html(query.question.title, query.question.body).joined(fields)
        with self.database.read() as connection:
            units = posts.units(connection, self.site, targets, query.as_of)
        return [(asked, _text(units[id_], fields)) for id_ in targets]


def _text(unit: KnowledgeUnit, fields: Sequence[str]) -> str:
    answers = [answer.body for answer in unit.answers] if "answers" in fields else []
    return UnitText.from_html(unit.question.title, unit.question.body, answers).joined(fields)
