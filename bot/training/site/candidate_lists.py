"""What the ranker learns from: the candidates that a site's past questions would have had."""

import random
from dataclasses import dataclass

import numpy as np

from bot.domain import Span
from bot.matching.batch import LinkFilter
from bot.matching.query import Query
from bot.matching.site_reader import SiteReader
from bot.reporting import Reporter
from bot.training.site.labels import MOST_DUPLICATES, LabelledQuestion, Labels
from models.ranking.ranker import Ranked

# The same on every site, so that the ranker learns nothing of a site's rate of duplicates.
_OTHERS_PER_DUPLICATE = 1.5
# A new site has few of its links or none, so the shipped ranker also trains that way.
_VISIBLE_LINK_SHARES = (1, 1, 1, 1, 1, 1, 0.2, 0)


@dataclass(frozen=True)
class CandidateList:
    case: LabelledQuestion
    ids: list[int]
    ranked: Ranked


def candidate_lists(
    reader: SiteReader,
    labels: Labels,
    seed: int,
    reporter: Reporter,
    hide_links: bool = False,
    most_duplicates: int = MOST_DUPLICATES,
) -> list[CandidateList]:
    dates = labels.duplicate_dates()[-most_duplicates:]
    cases = labels.cases(Span(dates[0]), round(len(dates) * _OTHERS_PER_DUPLICATE), seed)
    chance, found = random.Random(seed), []
    with reporter.task(f"Replaying {labels.site}'s closures", len(cases)) as advance:
        for batch in cases.batches():
            queries = [Query.replayed(case.question) for case in batch]
            keep_link = _some_links(chance, len(batch)) if hide_links else None
            candidates = reader.candidates(queries, keep_link)
            for case, rows in zip(batch, candidates.rows_by_query(len(batch)), strict=True):
                if one := candidates[rows]:
                    ranked = Ranked(one.features, np.isin(one.target, list(case.originals)))
                    found.append(CandidateList(case, one.target.tolist(), ranked))
            advance(len(batch))
    return found


def _some_links(chance: random.Random, queries: int) -> LinkFilter:
    drawn = [(chance.choice(_VISIBLE_LINK_SHARES), chance.getrandbits(32)) for _ in range(queries)]

    def is_kept(query: int, source: int) -> bool:
        share, salt = drawn[query]
        return hash((salt, source)) % 1000 < 1000 * share

    return lambda sources: np.fromiter(map(is_kept, *(ids.tolist() for ids in sources)), bool)
