"""The one matcher: a question and a time go in, suggestions come out. It only reads."""

from collections.abc import Iterator, Sequence

from bot.config import FlaggingRule, Settings
from bot.domain import DAY, Match, Relation, Span, Suggestion
from bot.matching import flagging
from bot.matching.closures import NO_ORIGINAL
from bot.matching.coverage import searched_share
from bot.matching.query import Query
from bot.matching.rows import Bools, Floats
from bot.matching.scoring import Scored, score
from bot.matching.searcher import Searcher
from bot.store import posts, sites
from models.pairs import DUPLICATE, RELATIONS
from models.version import ModelVersion

_RATE_DAYS = 30


class Matcher:
    def __init__(self, searcher: Searcher, version: ModelVersion, settings: Settings) -> None:
        self.searcher, self.version, self._flagging = searcher, version, settings.flagging
        self._tags = settings.tags
        self._classifier = version.classifier(searcher.encoder)

    @property
    def rule(self) -> FlaggingRule:
        return self._flagging.rule(self.version.judgement is not None)

    def match(self, queries: Sequence[Query]) -> list[Match]:
        return self.conclude(self.score(queries))

    def score(self, queries: Sequence[Query]) -> list[Scored]:
        ranker, fields = self.version.ranker, self.version.manifest.fields
        return score(self.searcher, ranker, self._classifier, fields, queries)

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
                suggestions=tuple(self._suggestions(one)),
                hindsight=one.query.hindsight,
                error=None if one.query.has_text else "the question has no text",
                rule=self.rule,
            )
            for one in scored
        ]

    def calibrated(self, scored: Scored) -> tuple[Floats, Floats]:
        """Each target's confidence, and its chances of the four relations."""
        calibration = self.version.calibration
        confidences = calibration.confidences(scored.scores, scored.relations)
        if judgement := self.version.judgement:
            return confidences, judgement.probabilities(scored.columns)
        return confidences, calibration.probabilities(scored.relations, confidences)

    def eligible(self, scored: Scored) -> Bools:
        return flagging.eligible(self.searcher.site, scored, self.version.judgement is not None)

    def offered(self, scored: Scored) -> int | None:
        """The row of the one target that can get the question flagged."""
        return flagging.offered(self.calibrated(scored)[0], self.eligible(scored))

    def _suggestions(self, scored: Scored) -> Iterator[Suggestion]:
        shortlist, is_eligible = scored.shortlist, self.eligible(scored)
        confidences, chances = self.calibrated(scored)
        sureness = chances[:, DUPLICATE] if self.rule == "agreement" else confidences
        passes = sureness >= self._threshold(scored.query)
        passes &= is_eligible & (chances.argmax(1) == DUPLICATE)
        best = flagging.offered(confidences, is_eligible)
        # A question is flagged for its best eligible target or not at all.
        flagged = best if best is not None and passes[best] else None
        for rank, row in enumerate(flagging.order(confidences, flagged), start=1):
            original = shortlist.original[row]
            yield Suggestion(
                question_id=scored.query.question.id,
                target_id=int(shortlist.target[row]),
                rank=rank,
                relation=Relation(RELATIONS[chances[row].argmax()]),
                probabilities=dict(
                    zip(map(Relation, RELATIONS), chances[row].tolist(), strict=True)
                ),
                confidence=float(confidences[row]),
                flagged=flagged is not None and bool(passes[row]),
                target_answered=bool(shortlist.answered[row]),
                target_original_id=None if original == NO_ORIGINAL else int(original),
            )

    def _threshold(self, query: Query) -> float:
        calibration, budget = self.version.calibration, self._flagging.daily_budget
        if self.version.judgement and self.rule == "agreement":
            return self.version.judgement.threshold_for_agreement(self._flagging.agreement)
        if budget is None:
            return calibration.threshold_for_precision(self._flagging.precision)
        asked = query.question.created_at
        with self.searcher.database.read() as connection:
            recent = Span(asked - _RATE_DAYS * DAY, asked)
            count = posts.count_questions(connection, self.searcher.site, recent, self._tags)
        return calibration.threshold_for_share(budget * _RATE_DAYS / max(1, count))
