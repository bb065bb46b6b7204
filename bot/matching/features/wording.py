"""The title words and the tags that a candidate shares with the query."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count

import numpy as np

from bot.matching.evidence import Evidence
from bot.matching.rows import Floats, Pairs, join, totals
from models.text.preparation import UnitText

_WORD = re.compile(r"\w+")


def columns(evidence: Evidence) -> dict[str, Floats]:
    questions, facts = [query.question for query in evidence.batch.queries], evidence.facts
    titles = [_words(title) for title in facts.titles]
    own_words, target_words = _overlap(evidence, [_words(one.title) for one in questions], titles)
    own_tags, target_tags = _overlap(
        evidence, [set(one.tags) for one in questions], [set(tags) for tags in facts.tags]
    )
    return {
        "own_words_shared": own_words,
        "target_words_shared": target_words,
        "tags_shared": (own_tags + target_tags) / 2,
        "title_words": np.array([len(words) for words in titles], float)[evidence.fact_rows],
    }


def _words(title: str) -> Collection[str]:
    # A title is prepared only to remove a suffix such as [duplicate].
    plain = UnitText.from_html(title, "").title if "]" in title else title
    return dict.fromkeys(_WORD.findall(plain.lower()))


def _overlap(
    evidence: Evidence, of_queries: Sequence[Collection[str]], of_facts: Sequence[Collection[str]]
) -> tuple[Floats, Floats]:
    """The shared part of each side, weighted by how rare an item is among a query's candidates."""
    query, queries = evidence.pairs.query, len(evidence.batch)
    numbers: dict[str, int] = defaultdict(count().__next__)

    def numbered(lists: Sequence[Collection[str]]) -> Pairs:
        items = np.fromiter(map(numbers.__getitem__, chain.from_iterable(lists)), np.int64)
        return Pairs(np.repeat(np.arange(len(lists)), [len(one) for one in lists]), items)

    own, (fact, item) = numbered(of_queries), numbered(of_facts)
    pair, rows = join(fact, evidence.fact_rows)
    # An entry is one item for one query, however many of its candidates have it.
    keys = np.concatenate([own.keys, Pairs(query[pair], item[rows]).keys])
    _, entries, uses = np.unique(keys, return_inverse=True, return_counts=True)
    own_entries, their_entries = np.split(entries, [len(own.id)])
    sizes = np.bincount(query, minlength=queries) + 2
    own_rarity = np.log(sizes[own.query] / uses[own_entries])
    their_rarity = np.log(sizes[query[pair]] / uses[their_entries])
    is_shared = np.isin(their_entries, own_entries, kind="table")
    shared = totals(pair, their_rarity * is_shared, len(evidence))

    def share_of(weights: Floats) -> Floats:
        return shared / np.where(weights > 0, weights, np.nan)

    own_weight = totals(own.query, own_rarity, queries)[query]
    return share_of(own_weight), share_of(totals(pair, their_rarity, len(evidence)))
