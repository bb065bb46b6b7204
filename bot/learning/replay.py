"""The replay: each question is matched as of when it was asked, and checked against its closure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bot.domain import Relation
from bot.learning.bm25 import Bm25
from bot.learning.labels import Case
from bot.matching.matcher import Classified, Matcher
from bot.matching.query import Query
from bot.matching.shortlist import SHORTLIST, Searcher
from bot.reporting import Advance
from bot.store import vectors
from models.metrics import Outcome

BM25, ENCODER, WITHOUT_ASIM, PRODUCT = "bm25", "encoder", "without_asim", "product"


def replay(
    matcher: Matcher, batches: Iterable[list[Case]], advance: Advance, bm25: Bm25 | None = None
) -> dict[str, list[Outcome]]:
    """Each system's outcome for each case."""
    outcomes = defaultdict(list)
    for batch in batches:
        considered = matcher.consider([Query.replayed(case.question) for case in batch])
        for case, classified in zip(batch, considered, strict=True):
            if bm25:
                outcomes[BM25].append(_outcome(case, *bm25.best(case.question, SHORTLIST)))
            for system, outcome in _outcomes(matcher, case, classified):
                outcomes[system].append(outcome)
        advance(len(batch))
    return dict(outcomes)


def _outcomes(matcher: Matcher, case: Case, found: Classified) -> Iterator[tuple[str, Outcome]]:
    shortlist = found.shortlist
    yield ENCODER, _outcome(case, *_nearest(matcher.searcher, shortlist.query))

    calibration = matcher.version.calibration
    confidences = calibration.confidences(shortlist.scores, found.relations, use_asim=False)
    order = np.argsort(-confidences, kind="stable")
    targets = [shortlist.targets[row] for row in order]
    yield WITHOUT_ASIM, _outcome(case, targets, confidences[order].tolist())

    match = matcher.conclude(found)
    targets = [one.target_id for one in match.suggestions]
    outcome = _outcome(case, targets, [one.confidence for one in match.suggestions])
    flaggable = any(one.relation is Relation.DUPLICATE for one in match.suggestions[:1])
    yield PRODUCT, replace(outcome, flagged=match.flagged, flaggable=flaggable)


def _nearest(searcher: Searcher, query: Query) -> tuple[list[int], list[float]]:
    vector, _ = searcher.vectors(query)
    ids = searcher.index.nearest(vector, SHORTLIST, query.targets_before)
    with searcher.database.read() as connection:
        best = vectors.load(connection, searcher.site, searcher.index.encoder, ids[:1])
    return ids, [float(whole @ vector) for whole, _ in best.values()]


def _outcome(case: Case, targets: Sequence[int], scores: Sequence[float]) -> Outcome:
    ranks = (rank for rank, id_ in enumerate(targets, start=1) if id_ in case.originals)
    score = scores[0] if scores else 0.0
    return Outcome(bool(case.originals), next(ranks, None), score, case.weight)
