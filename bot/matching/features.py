"""Turns the evidence about each candidate into the ranker's features.

Each column has a value for each candidate, and NaN where there is nothing to measure. A trained
ranker finds its columns by name, so a column's meaning must never change: add another.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence, Set
from functools import lru_cache

import numpy as np

from bot.domain import DAY
from bot.matching.candidates import Evidence
from bot.matching.history_features import CROWD, Column, history_features
from models.text import UnitText

_TITLE_WEIGHT = 0.25


def features(evidence: Evidence) -> dict[str, Column]:
    whole, titles = (np.array(side) for side in zip(*evidence.vectors.values(), strict=True))
    cosine, title_cosine = whole @ evidence.vector, titles @ evidence.title_vector
    similarity = (1 - _TITLE_WEIGHT) * cosine + _TITLE_WEIGHT * title_cosine
    place = {id_: row for row, id_ in enumerate(evidence.vectors)}
    rows = [place[id_] for id_ in evidence.candidates]
    voter_rows = [place[id_] for id_ in evidence.voters] or rows
    own, voters = similarity[rows], np.sort(similarity[voter_rows])[::-1]
    best, crowd = float(voters[0]), voters[:CROWD].mean()
    crossed = (whole[rows] @ evidence.title_vector + titles[rows] @ evidence.vector) / 2
    meaning = {
        "similarity": own,
        "behind_best": own - best,
        "above_crowd": own - crowd,
        "similarity_rank": (voters[None] > own[:, None]).sum(1),
        "title_minus_whole": (title_cosine - cosine)[rows],
        "titles_against_bodies": crossed - own,
        # High for a question that is close to everything in the neighbourhood.
        "hub": whole[rows] @ whole[voter_rows[:CROWD]].mean(0) - crowd,
        "best": np.full(len(rows), best),
    }
    history = history_features(evidence, place, whole, similarity - best)
    return meaning | _wording(evidence) | _state(evidence) | history


def _wording(evidence: Evidence) -> dict[str, Column]:
    question, facts = evidence.query.question, evidence.candidates.values()
    titles = [_words(one.title) for one in facts]
    own_words, target_words = _overlap(_words(question.title), titles)
    own_tags, target_tags = _overlap(set(question.tags), [set(one.tags) for one in facts])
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
    """The shared part of each side, weighted by how rare an item is among the candidates."""
    counts = Counter(item for items in (own, *others) for item in items)
    rarity = {item: math.log((len(others) + 2) / count) for item, count in counts.items()}

    def weight(items: Set[str]) -> float:
        return math.fsum(map(rarity.__getitem__, items))

    shared = np.array([weight(own & items) for items in others])
    return shared / (weight(own) or np.nan), shared / [weight(items) or np.nan for items in others]


def _state(evidence: Evidence) -> dict[str, Column]:
    facts, present = evidence.candidates.values(), evidence.present
    answers = np.array([one.answers for one in facts], float)
    return {
        # Some dumps have no answers at all, which says nothing about their questions.
        "answers": answers if answers.any() else answers * np.nan,
        "age_days": np.array([(present - one.created_at) / DAY for one in facts]),
        "closed": np.array([one.closed for one in facts], float),
        "is_duplicate": np.array([id_ in evidence.originals for id_ in evidence.candidates], float),
    }
