"""Turns the evidence about each candidate into the ranker's features."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bot.domain import DAY, Link, LinkKind
from bot.matching.candidates import VOTE_SOFTNESS, Evidence
from models.text import UnitText

Column = NDArray[np.float64]

_TITLE_WEIGHT = 0.25
_BROAD_SOFTNESS = 0.2
_RECENT_DAYS = 120


def features(evidence: Evidence) -> dict[str, Column]:
    """Each column has a value for each candidate. NaN means that there is nothing to measure."""
    ids = list(evidence.vectors)
    whole, titles = (np.array(side) for side in zip(*evidence.vectors.values(), strict=True))
    cosine, title_cosine = whole @ evidence.vector, titles @ evidence.title_vector
    similarity = (1 - _TITLE_WEIGHT) * cosine + _TITLE_WEIGHT * title_cosine
    place = {id_: row for row, id_ in enumerate(ids)}
    rows = [place[id_] for id_ in evidence.candidates]
    voter_rows = [place[id_] for id_ in evidence.voters] or rows
    best = similarity[voter_rows].max()
    crowd = np.sort(similarity[voter_rows])[::-1][: 30].mean()
    own = similarity[rows]
    columns = {
        "similarity": own,
        "behind_best": own - best,
        "above_crowd": own - crowd,
        "similarity_rank": (similarity[voter_rows][None] > own[:, None]).sum(1),
        "title_minus_whole": (title_cosine - cosine)[rows],
        "cross": (whole[rows] @ evidence.title_vector + titles[rows] @ evidence.vector) / 2 - own,
        "hub": whole[rows] @ whole[voter_rows[:30]].mean(0) - crowd,
        "best": np.full(len(rows), best),
    }
    return columns | _wording(evidence) | _state(evidence) | _history(
        evidence, dict(zip(ids, similarity.tolist(), strict=True)), float(best)
    )


def _wording(evidence: Evidence) -> dict[str, Column]:
    """Overlaps, weighted by how rare a word or tag is among the candidates."""
    question, facts = evidence.query.question, evidence.candidates.values()

    titles = [_words(one.title) for one in facts]
    tags = [set(one.tags) for one in facts]
    own_words, target_words = _overlap(_words(question.title), titles)
    own_tags, target_tags = _overlap(set(question.tags), tags)
    return {
        "own_words_shared": own_words,
        "target_words_shared": target_words,
        "tags_shared": (own_tags + target_tags) / 2,
        "title_words": np.array([len(title) for title in titles], float),
    }


@lru_cache(maxsize=20_000)
def _words(title: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", UnitText.from_html(title, "").title.lower()))


def _overlap(own: Set[str], others: Sequence[Set[str]]) -> tuple[Column, Column]:
    counts = Counter(item for items in (own, *others) for item in items)
    rarity = {item: math.log((len(others) + 2) / count) for item, count in counts.items()}

    def weight(items: Set[str]) -> float:
        return math.fsum(map(rarity.__getitem__, items))

    shared = np.array([weight(own & items) for items in others])
    return shared / (weight(own) or np.nan), shared / [weight(items) or np.nan for items in others]


def _state(evidence: Evidence) -> dict[str, Column]:
    facts = evidence.candidates.values()
    answers = np.array([one.answers for one in facts], float)
    age = np.array([abs(evidence.query.question.created_at - one.created_at) for one in facts])
    return {
        # Some dumps have no answers at all, which says nothing about their questions.
        "answers": answers if answers.any() else answers * np.nan,
        "age_days": age / DAY,
        "closed": np.array([one.closed for one in facts], float),
        "is_duplicate": np.array([id_ in evidence.originals for id_ in evidence.candidates], float),
    }


def _history(evidence: Evidence, similarity: dict[int, float], best: float) -> dict[str, Column]:
    count = len(evidence.candidates)
    row_of = {id_: row for row, id_ in enumerate(evidence.candidates)}
    own = np.array([similarity[id_] for id_ in evidence.candidates])

    def arrays(links: Iterable[tuple[int, int, int]]) -> tuple[NDArray[np.int64], Column, Column]:
        known = sorted(
            (row_of[candidate], similarity[other], (evidence.query.as_of - date) / DAY)
            for candidate, other, date in links
            if candidate in row_of and other in similarity
        )
        table = np.array(known, float).reshape(-1, 3)
        return table[:, 0].astype(np.int64), table[:, 1], table[:, 2]

    def incoming(links: Iterable[Link], closures: bool) -> set[tuple[int, int, int]]:
        return {
            (link.target_id, link.source_id, link.created_at)
            for link in links
            if (link.kind is not LinkKind.LINKED) == closures
        }

    columns: dict[str, Column] = {}
    for name, closures in (("closure", True), ("link", False)):
        rows, close, days = arrays(incoming(evidence.received + evidence.sent, closures))
        received = np.bincount(rows, minlength=count)
        nearest, latest = np.full(count, np.nan), np.full(count, np.nan)
        np.fmax.at(nearest, rows, close)
        np.fmin.at(latest, rows, days)
        recency = np.exp(-days / _RECENT_DAYS)
        sharp = np.exp((close - best) / VOTE_SOFTNESS)
        broad = np.exp((close - best) / _BROAD_SOFTNESS)
        votes = np.bincount(rows, sharp, count)
        recent_votes = np.bincount(rows, broad * recency, count)
        columns |= {
            f"{name}s": received,
            f"recent_{name}s": np.bincount(rows, recency, count),
            f"days_since_{name}": latest,
            f"nearest_{name}": nearest - best,
            f"mean_{name}": np.bincount(rows, close, count) / np.where(received, received, np.nan) - best,
            f"{name}_votes": votes,
            f"{name}_vote_share": votes / (votes.sum() + 0.5),
            f"recent_{name}_votes": recent_votes,
            f"recent_{name}_vote_share": recent_votes / (recent_votes.sum() + 0.5),
        }
    rows, close, _ = arrays((link.source_id, link.target_id, link.created_at) for link in evidence.sent)
    columns["sent_votes"] = np.bincount(rows, np.exp((close - best) / VOTE_SOFTNESS), count)
    pooled = np.exp((own - best) / VOTE_SOFTNESS) + columns["closure_votes"] + columns["link_votes"] / 3
    columns["vote_share"] = pooled / pooled.sum()
    columns["behind_most_voted"] = np.log(pooled / pooled.max())
    voters = set(evidence.voters[:30])
    closed_voters = {link.source_id for link in evidence.sent if link.source_id in voters and link.kind is not LinkKind.LINKED}
    columns["closed_neighbours"] = np.full(count, len(closed_voters) / max(1, len(voters)))
    return columns
