"""Training data for the ranker, ASIM and the final stage, drawn from a site's own past."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.domain import Link, Span, Verdict
from bot.learning.labels import Case, Labels
from bot.matching.candidates import LinkFilter
from bot.matching.features import features
from bot.matching.matcher import classify
from bot.matching.query import Query
from bot.matching.shortlist import SHORTLIST, Searcher
from bot.reporting import Reporter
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
class Candidates:
    case: Case
    ids: list[int]
    ranked: Ranked


def candidate_lists(
    searcher: Searcher, labels: Labels, seed: int, hide_links: bool, reporter: Reporter
) -> list[Candidates]:
    dates = labels.duplicate_dates()[-_MOST_DUPLICATES:]
    cases = labels.cases(Span(dates[0]), round(len(dates) * _OTHERS_PER_DUPLICATE), seed)
    chance, found = random.Random(seed), []
    with reporter.task(f"Replaying {labels.site}'s closures", len(cases)) as advance:
        for case in (case for batch in cases.batches() for case in batch):
            keep_link = _some_links(chance) if hide_links else None
            evidence = searcher.evidence(Query.replayed(case.question), keep_link)
            if ids := list(evidence.candidates):
                is_original = np.isin(ids, list(case.originals))
                found.append(Candidates(case, ids, Ranked(features(evidence), is_original)))
            advance(1)
    return found


def _some_links(chance: random.Random) -> LinkFilter:
    share, salt = chance.choice(_VISIBLE_LINK_SHARES), chance.getrandbits(32)

    def keep(link: Link) -> bool:
        return hash((salt, link.source_id)) % 1000 < 1000 * share

    return keep


def retrieved_pairs(
    labels: Labels, lists: Sequence[Candidates], ranker: Ranker, seed: int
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
            shortlists = [searcher.shortlist(Query.replayed(c.question), ranker) for c in batch]
            for case, one in zip(
                batch, classify(searcher, classifier, shortlists, fields), strict=True
            ):
                if targets := one.shortlist.targets:
                    is_original = np.isin(targets, list(case.originals))
                    observed.append(
                        Observed(one.shortlist.scores, one.relations, is_original, case.weight)
                    )
            advance(len(batch))
    return observed
