"""The one matcher: a question and a time go in, suggestions come out. It only reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.config import Settings
from bot.domain import DAY, Match, Relation, Span, Suggestion
from bot.matching.coverage import searched_share
from bot.matching.query import Query
from bot.matching.shortlist import Searcher, Shortlist
from bot.store import posts, sites
from models.classifier import Classifier
from models.pairs import RELATIONS
from models.text import UnitText, plain_text
from models.version import ModelVersion

_RATE_DAYS = 30


@dataclass(frozen=True)
class Classified:
    shortlist: Shortlist
    relations: NDArray[np.float64]  # [targets, 4], as ASIM gave them


def classify(
    searcher: Searcher,
    classifier: Classifier,
    shortlists: Sequence[Shortlist],
    fields: Sequence[str],
) -> list[Classified]:
    pairs = [pair for one in shortlists for pair in searcher.texts(one.query, one.targets, fields)]
    relations = classifier.probabilities(pairs, retrieved=True)
    ends = np.cumsum([len(one.targets) for one in shortlists], dtype=int)
    return list(map(Classified, shortlists, np.split(relations, ends)))


class Matcher:
    def __init__(self, searcher: Searcher, version: ModelVersion, settings: Settings) -> None:
        self.searcher, self.version, self._flagging = searcher, version, settings.flagging
        self._tags = settings.tags
        self._classifier = version.classifier(searcher.encoder)

    def match(self, queries: Sequence[Query]) -> list[Match]:
        return [self.conclude(classified) for classified in self.consider(queries)]

    def consider(self, queries: Sequence[Query]) -> list[Classified]:
        shortlists = [
            self.searcher.shortlist(query, self.version.ranker)
            if _has_text(query)
            else Shortlist(query, [], np.empty(0), set(), {})
            for query in queries
        ]
        return classify(self.searcher, self._classifier, shortlists, self.version.manifest.fields)

    def conclude(self, classified: Classified) -> Match:
        query, site = classified.shortlist.query, self.searcher.site
        with self.searcher.database.read() as connection:
            size = sites.get(connection, site).size
        return Match(
            question=query.question,
            as_of=query.as_of,
            model=self.version.manifest.name,
            calibrated=self.version.manifest.calibrated_for == site,
            searched_share=searched_share(len(self.searcher.index), size),
            suggestions=tuple(self._suggestions(classified)),
            hindsight=query.hindsight,
            error=None if _has_text(query) else "the question has no text",
        )

    def _suggestions(self, classified: Classified) -> Iterator[Suggestion]:
        shortlist = classified.shortlist
        calibration = self.version.calibration
        confidences = calibration.confidences(shortlist.scores, classified.relations)
        chances = calibration.probabilities(classified.relations, confidences)
        threshold = self._threshold(shortlist.query)
        for rank, row in enumerate(np.argsort(-confidences, kind="stable"), start=1):
            target, relation = shortlist.targets[row], Relation(RELATIONS[chances[row].argmax()])
            passes = bool(confidences[row] >= threshold) and relation is Relation.DUPLICATE
            if rank == 1 and not passes:
                threshold = np.inf  # A question is flagged for its best target or not at all.
            yield Suggestion(
                question_id=shortlist.query.question.id,
                target_id=target,
                rank=rank,
                relation=relation,
                probabilities=dict(
                    zip(map(Relation, RELATIONS), chances[row].tolist(), strict=True)
                ),
                confidence=float(confidences[row]),
                flagged=passes,
                target_answered=target in shortlist.answered,
                target_original_id=shortlist.originals.get(target),
            )

    def _threshold(self, query: Query) -> float:
        calibration, budget = self.version.calibration, self._flagging.daily_budget
        if budget is None:
            return calibration.threshold_for_precision(self._flagging.precision)
        asked = query.question.created_at
        with self.searcher.database.read() as connection:
            recent = Span(asked - _RATE_DAYS * DAY, asked)
            count = posts.count_questions(connection, self.searcher.site, recent, self._tags)
        return calibration.threshold_for_share(budget * _RATE_DAYS / max(1, count))


def _has_text(query: Query) -> bool:
    title, body = query.question.title, query.question.body
    return bool(UnitText.from_html(title, "").title or plain_text(body))
