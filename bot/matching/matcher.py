"""The one matcher: a question and a time go in, suggestions come out. It only reads."""

from collections.abc import Iterator, Sequence

import numpy as np

from bot.config import Settings
from bot.domain import Match, Relation, Stage, Suggestion
from bot.matching import flagging
from bot.matching.answers.standing import with_answers, with_places
from bot.matching.closures import NO_ORIGINAL
from bot.matching.query import Query
from bot.matching.rows import Bools, Floats, Ints
from bot.matching.scoring import Scored, score
from bot.matching.search.coverage import searched_share
from bot.matching.site_reader import SiteReader
from bot.store.content import sites
from bot.store.review import audits
from models.pairs import DIRECT, DUPLICATE, RELATIONS
from models.ranking.judgement import relations_of
from models.version import ModelVersion

_RELATIONS = tuple(map(Relation, RELATIONS))


class Matcher:
    def __init__(self, reader: SiteReader, version: ModelVersion, settings: Settings) -> None:
        self.reader, self.version = reader, version
        self._agreement = settings.flagging.agreement
        self._classifier = version.classifier(reader.encoder)
        if (every_pair := settings.model.read_every_pair) is None:
            every_pair = reader.encoder.device != "cpu"
        self._screen = None if every_pair else version.judgement

    @property
    def threshold(self) -> float:
        return self.threshold_for(self._agreement)

    def threshold_for(self, agreement: float) -> float:
        """Read each time, since an audit in another process may have moved it."""
        with self.reader.database.read() as connection:
            shift = audits.shift(connection, self.reader.site)
        return flagging.threshold(self.version.spread, agreement, shift)

    def match(self, queries: Sequence[Query]) -> list[Match]:
        return self.conclude(self.score(queries))

    def score(self, queries: Sequence[Query]) -> list[Scored]:
        ranker, fields = self.version.ranker, self.version.manifest.fields
        return score(self.reader, ranker, self._classifier, fields, queries, self._screen)

    def conclude(self, scored: Sequence[Scored]) -> list[Match]:
        """Calibrates the scores, and decides what to flag."""
        site, line = self.reader.site, self.threshold
        with self.reader.database.read() as connection:
            size = sites.get(connection, site).size
        return [
            Match(
                question=one.query.question,
                as_of=one.query.as_of,
                model=self.version.manifest.name,
                calibrated=self.version.manifest.calibrated_for == site,
                searched_share=searched_share(len(self.reader.index), size),
                suggestions=tuple(self._suggestions(one, line, judged)),
                hindsight=one.query.hindsight,
                error=None if one.query.has_text else "the question has no text",
            )
            for one, judged in zip(scored, self._judged(scored), strict=True)
        ]

    def chances(self, scored: Sequence[Scored]) -> list[Floats]:
        """For each query, its targets' chances of the four relations."""
        each = zip(scored, self._judged(scored), strict=True)
        return [with_answers(judged, one.shortlist.claim) for one, judged in each]

    def _judged(self, scored: Sequence[Scored]) -> list[Floats]:
        """The same, by the questions alone."""
        judgement, calibration = self.version.judgement, self.version.calibration
        if not (judgement and scored):
            return [calibration.probabilities(one.scores, one.relations) for one in scored]
        each = [one.columns for one in scored]
        columns = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
        ends = np.cumsum([len(one.scores) for one in scored])
        return np.split(judgement.probabilities(columns), ends[:-1])

    def flaggable(self, scored: Scored, chances: Floats) -> Bools:
        """The targets that a low enough threshold would flag."""
        is_duplicate: Bools = self.relations(chances) == DUPLICATE
        return is_duplicate & flagging.eligible(self.reader.site, scored)

    def relations(self, chances: Floats) -> Ints:
        judgement = self.version.judgement
        return relations_of(chances, judgement.cuts if judgement else None)

    def _suggestions(self, scored: Scored, line: float, judged: Floats) -> Iterator[Suggestion]:
        chances = with_answers(judged, scored.shortlist.claim)
        shortlist, relations, screened = scored.shortlist, self.relations(chances), scored.screened
        passes = self.flaggable(scored, chances) & (chances[:, DUPLICATE] >= line)
        # The confidence orders the targets. It puts the real original first more often than the
        # chance does, and pins and lists act through it. The first that is flagged leads.
        scores = scored.scores_after(self.version.judgement)
        confidences = self.version.calibration.confidences(scores, scored.relations)
        order = np.argsort(-confidences, kind="stable").tolist()
        lead = next((row for row in order if passes[row]), None)
        order.sort(key=lambda row: row != lead)
        claiming = sorted(np.flatnonzero(shortlist.claim).tolist(), key=shortlist.claim.item)
        order = with_places(order, claiming[::-1])
        stages = [Stage.SCREEN if one else Stage.CLASSIFIER for one in screened]
        by_answer = (relations == DIRECT) & (self.relations(judged) > DIRECT)
        for row in np.flatnonzero(by_answer).tolist():
            stages[row] = Stage.ANSWER
        # Whole columns turn into Python's numbers far quicker than their cells do.
        columns = shortlist.target, shortlist.original, shortlist.answered
        rows = [*zip(*(one.tolist() for one in (*columns, relations, chances)), strict=True)]
        for rank, row in enumerate(order, start=1):
            target, original, answered, relation, probabilities = rows[row]
            helping = shortlist.helping[row]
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
                judged_by=stages[row],
                differences=scored.differences[row],
                answer_id=helping.answer.id if helping else None,
                passage=helping.passage if helping else "",
            )
