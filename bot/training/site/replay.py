"""The replay: each question is matched as of when it was asked, and checked against its closure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bot.domain import Match
from bot.matching.matcher import Matcher
from bot.matching.query import Query
from bot.matching.scoring import SHORTLIST, Scored
from bot.matching.site_reader import SiteReader
from bot.reporting import Advance
from bot.training.site.bm25 import Bm25
from bot.training.site.labels import LabelledQuestion
from models.evaluation.metrics import Outcome
from models.ranking.calibration import Calibration

BM25, ENCODER, WITHOUT_ASIM, PRODUCT = "bm25", "encoder", "without_asim", "product"


def replay(
    matcher: Matcher,
    batches: Iterable[list[LabelledQuestion]],
    advance: Advance,
    bm25: Bm25 | None = None,
) -> dict[str, list[Outcome]]:
    """Each system's outcome for each case."""
    outcomes = defaultdict(list)
    for batch in batches:
        queries = [Query.replayed(case.question) for case in batch]
        scored = matcher.score(queries)
        nearest, matches = _nearest(matcher.reader, queries), matcher.conclude(scored)
        for case, near, one, match in zip(batch, nearest, scored, matches, strict=True):
            if bm25:
                outcomes[BM25].append(_outcome(case, *bm25.best(case.question, SHORTLIST)))
            outcomes[ENCODER].append(_outcome(case, *near))
            outcomes[WITHOUT_ASIM].append(_without_asim(matcher.version.calibration, case, one))
            outcomes[PRODUCT].append(_product(matcher, case, one, match))
        advance(len(batch))
    return dict(outcomes)


def _nearest(reader: SiteReader, queries: list[Query]) -> list[tuple[list[int], list[float]]]:
    before = np.array([query.targets_before for query in queries])
    ids, cosines = reader.index.search(reader.vectors(queries)[0], SHORTLIST, before)
    return list(zip(ids.tolist(), cosines.tolist(), strict=True))


def _without_asim(calibration: Calibration, case: LabelledQuestion, scored: Scored) -> Outcome:
    confidences = calibration.confidences(scored.scores, scored.relations, use_asim=False)
    order = np.argsort(-confidences, kind="stable")
    return _outcome(case, scored.shortlist.target[order].tolist(), confidences[order].tolist())


def _product(matcher: Matcher, case: LabelledQuestion, scored: Scored, match: Match) -> Outcome:
    listed = match.suggestions
    outcome = _outcome(case, [one.target_id for one in listed], [one.confidence for one in listed])
    (chances,) = matcher.chances([scored])
    flaggable = scored.shortlist.target[matcher.flaggable(scored, chances)]
    if offers := [one for one in listed if one.target_id in flaggable]:
        likeliest = max(offers, key=lambda one: one.chance)
        lead = listed[0] if match.flagged else likeliest
        outcome = replace(outcome, if_flagged=_outcome(case, [lead.target_id], [likeliest.chance]))
    return replace(outcome, flagged=match.flagged, chance=listed[0].chance if listed else 0)


def _outcome(case: LabelledQuestion, targets: Sequence[int], scores: Sequence[float]) -> Outcome:
    ranks = (rank for rank, id_ in enumerate(targets, start=1) if id_ in case.originals)
    score = scores[0] if scores else 0.0
    return Outcome(bool(case.originals), next(ranks, None), score, case.weight)
