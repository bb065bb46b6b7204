"""Training data for the ranker, ASIM and the final stage, drawn from a site's own past."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.domain import Span, Verdict
from bot.matching.batch import LinkFilter
from bot.matching.query import Query
from bot.matching.scoring import SHORTLIST, score
from bot.matching.searcher import Searcher
from bot.reporting import Reporter
from bot.training.labels import Case, Labels
from models.calibration import Observed
from models.classifier import Classifier, Example
from models.pairs import ISOLATED, Pair
from models.ranker import Ranked, Ranker

_MOST_DUPLICATES = 4000
# The same on every site, so that the ranker learns nothing of a site's rate of duplicates.
_OTHERS_PER_DUPLICATE = 1.5
# A new site has few of its links or none, so the shipped ranker also trains that way.
_VISIBLE_LINK_SHARES = (1, 1, 1, 1, 1, 1, 0.2, 0)
_RETRIEVED_PER_DUPLICATE = 3
_HELD_OUT_OTHERS = 2500


@dataclass(frozen=True)
class CandidateList:
    case: Case
    ids: list[int]
    ranked: Ranked


def candidate_lists(
    searcher: Searcher, labels: Labels, seed: int, hide_links: bool, reporter: Reporter
) -> list[CandidateList]:
    dates = labels.duplicate_dates()[-_MOST_DUPLICATES:]
    cases = labels.cases(Span(dates[0]), round(len(dates) * _OTHERS_PER_DUPLICATE), seed)
    chance, found = random.Random(seed), []
    with reporter.task(f"Replaying {labels.site}'s closures", len(cases)) as advance:
        for batch in cases.batches():
            queries = [Query.replayed(case.question) for case in batch]
            keep_link = _some_links(chance, len(batch)) if hide_links else None
            candidates = searcher.candidates(queries, keep_link)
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


def retrieved_pairs(
    labels: Labels, lists: Sequence[CandidateList], ranker: Ranker, seed: int
) -> list[Pair]:
    """Shortlisted originals beside their rivals, and the pairs that moderators rejected.

    Without these, ASIM would call everything that a search returns related.
    """
    chance, pairs = random.Random(seed), []
    for one in lists:
        if originals := one.case.originals:
            best = np.argsort(-ranker.scores(one.ranked.features))[:SHORTLIST]
            shortlist = [one.ids[row] for row in best]
            rivals = [id_ for id_ in shortlist if id_ not in originals]
            chosen = chance.sample(rivals, min(_RETRIEVED_PER_DUPLICATE, len(rivals)))
            chosen += [id_ for id_ in shortlist if id_ in originals]
            pairs += [labels.graph.pair(one.case.question.id, id_) for id_ in chosen]
    return pairs + [
        Pair(question, target, ISOLATED)
        for (question, target), verdict in labels.verdicts.items()
        if verdict is Verdict.WRONG and question in labels.asked and target in labels.asked
    ]


def asim_examples(
    searcher: Searcher,
    labels: Labels,
    pairs: Sequence[Pair],
    fields: Sequence[str],
    retrieved: bool,
) -> list[Example]:
    def texts(pair: Pair) -> tuple[str, str]:
        query = Query.replayed(labels.questions([pair.newer])[pair.newer])
        return searcher.texts(query, [pair.older], fields)[0]

    return [Example(texts(pair), pair.label, labels.site, retrieved) for pair in pairs]


def held_out(
    searcher: Searcher,
    labels: Labels,
    period: Span,
    ranker: Ranker,
    classifier: Classifier,
    fields: Sequence[str],
    seed: int,
    reporter: Reporter,
) -> list[Observed]:
    """The two models' outputs for questions that are later than any they trained on."""
    cases, observed = labels.cases(period, _HELD_OUT_OTHERS, seed), []
    with reporter.task(f"Calibrating on {labels.site}", len(cases)) as advance:
        for batch in cases.batches():
            queries = [Query.replayed(case.question) for case in batch]
            scored = score(searcher, ranker, classifier, fields, queries)
            for case, one in zip(batch, scored, strict=True):
                if one.shortlist:
                    is_original = np.isin(one.shortlist.target, list(case.originals))
                    observed.append(Observed(one.scores, one.relations, is_original, case.weight))
            advance(len(batch))
    return observed
