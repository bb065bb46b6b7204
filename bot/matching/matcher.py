"""The one matcher: a question and a time go in, suggestions come out. It only reads."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bot.config import FlaggingRule, Settings
from bot.domain import DAY, Match, Relation, Span, Stage, Suggestion
from bot.matching import flagging
from bot.matching.closures import NO_ORIGINAL
from bot.matching.query import Query
from bot.matching.rows import Bools, Floats, Ints
from bot.matching.scoring import Scored, score
from bot.matching.search.coverage import searched_share
from bot.matching.site_reader import Searcher
from bot.store.content import posts, sites
from models.pairs import DUPLICATE, RELATIONS
from models.ranking.judgement import relations_of
from models.version import ModelVersion

_RATE_DAYS = 30
_RELATIONS = tuple(map(Relation, RELATIONS))


class Matcher:
    def __init__(self, searcher: Searcher, version: ModelVersion, settings: Settings) -> None:
        self.searcher, self.version, self._flagging = searcher, version, settings.flagging
        self._tags = settings.tags
        self._classifier = version.classifier(searcher.encoder)
        if (every_pair := settings.model.read_every_pair) is None:
            every_pair = searcher.encoder.device.type != "cpu"
        self._screen = None if every_pair else version.judgement

    @property
    def rule(self) -> FlaggingRule:
        return self._flagging.rule(self.version.judgement is not None)

    def match(self, queries: Sequence[Query]) -> list[Match]:
        return self.conclude(self.score(queries))

    def score(self, queries: Sequence[Query]) -> list[Scored]:
        ranker, fields = self.version.ranker, self.version.manifest.fields
        return score(self.searcher, ranker, self._classifier, fields, queries, self._screen)

    def conclude(self, scored: Sequence[Scored]) -> list[Match]:
        """Calibrates the scores, and decides what to flag."""
        site = self.searcher.site
        with self.searcher.database.read() as connection:
            size = sites.get(connection, site).size
        return [
            Match(
                question=one.query.question,
                as_of=one.query.as_of,
                model=self.version.manifest.name,
                calibrated=self.version.manifest.calibrated_for == site,
                searched_share=searched_share(len(self.searcher.index), size),
                suggestions=tuple(self._suggestions(one, chances)),
                hindsight=one.query.hindsight,
                error=None if one.query.has_text else "the question has no text",
                rule=self.rule,
            )
            for one, chances in zip(scored, self.chances(scored), strict=True)
        ]

    def confidences(self, scored: Scored) -> Floats:
        scores = scored.scores_after(self.version.judgement)
        return self.version.calibration.confidences(scores, scored.relations)

    def chances(self, scored: Sequence[Scored]) -> list[Floats]:
        """For each query, its targets' chances of the four relations."""
        judgement, calibration = self.version.judgement, self.version.calibration
        if not (judgement and scored):
            return [calibration.probabilities(s.relations, self.confidences(s)) for s in scored]
        each = [one.columns for one in scored]
        columns = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
        ends = np.cumsum([len(one.scores) for one in scored])
        return np.split(judgement.probabilities(columns), ends[:-1])

    def eligible(self, scored: Scored) -> Bools:
        return flagging.eligible(self.searcher.site, scored, self.version.judgement is not None)

    def offered(self, scored: Scored) -> int | None:
        """The row of the target that would still flag the question at the highest threshold."""
        (chances,) = self.chances([scored])
        return flagging.offered(self._sureness(scored, chances), self.eligible(scored))

    def relations(self, chances: Floats) -> Ints:
        judgement = self.version.judgement
        return relations_of(chances, judgement.cuts if judgement else None)

    def _sureness(self, scored: Scored, chances: Floats) -> Floats:
        """What the threshold is on."""
        return chances[:, DUPLICATE] if self.rule == "agreement" else self.confidences(scored)

    def _suggestions(self, scored: Scored, chances: Floats) -> Iterator[Suggestion]:
        shortlist, is_eligible = scored.shortlist, self.eligible(scored)
        confidences, relations = self.confidences(scored), self.relations(chances)
        sureness = self._sureness(scored, chances)
        passes = sureness >= self._threshold(scored.query)
        passes &= is_eligible & (relations == DUPLICATE)
        flagged, screened = flagging.offered(confidences, passes), scored.screened
        # Whole columns turn into Python's numbers far quicker than their cells do.
        columns = shortlist.target, shortlist.original, shortlist.answered
        rows = [*zip(*(one.tolist() for one in (*columns, relations, chances)), strict=True)]
        for rank, row in enumerate(flagging.order(confidences, flagged).tolist(), start=1):
            target, original, answered, relation, probabilities = rows[row]
            yield Suggestion(
                question_id=scored.query.question.id,
                target_id=target,
                rank=rank,
                relation=_RELATIONS[relation],
                probabilities=dict(zip(_RELATIONS, probabilities, strict=True)),
                confidence=confidences.item(row),
                flagged=passes.item(row),
                target_answered=answered,
                target_original_id=None if original == NO_ORIGINAL else original,
                judged_by=Stage.SCREEN if screened.item(row) else Stage.CLASSIFIER,
                differences=scored.differences[row],
            )

    def _threshold(self, query: Query) -> float:
        if (budget := self._flagging.daily_budget) is None:
            return self._fixed_threshold
        asked = query.question.created_at
        with self.searcher.database.read() as connection:
            recent = Span(asked - _RATE_DAYS * DAY, asked)
            count = posts.count_questions(connection, self.searcher.site, recent, self._tags)
        return self.version.calibration.threshold_for_share(budget * _RATE_DAYS / max(1, count))

    @cached_property
    def _fixed_threshold(self) -> float:
        if self.version.judgement and self.rule == "agreement":
            return self.version.judgement.threshold_for_agreement(self._flagging.agreement)
        return self.version.calibration.threshold_for_precision(self._flagging.precision)
