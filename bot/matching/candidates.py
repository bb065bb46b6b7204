"""Gathers a question's candidate targets, and the evidence about them.

People close against a few well-known originals, worded unlike the new question but like its
earlier duplicates. So the nearest questions are candidates, and also vote for what they link to.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from bot.domain import DAY, Link, LinkKind, TargetRule, Verdict
from bot.matching.index import SiteIndex
from bot.matching.query import Query
from bot.store import curation, vectors
from bot.store.history import Facts, History
from bot.store.vectors import Vectors

VOTERS = 200
NEAREST = 50
MOST_VOTED = 60
# A voter this much less similar than the nearest counts 1/e as much.
VOTE_SOFTNESS = 0.07
CLOSURE_VOTES = 3  # against one for a plain link
_LONGEST_CHAIN = 10
_STALE_AFTER = 90 * DAY

LinkFilter = Callable[[Link], bool]


@dataclass(frozen=True)
class Evidence:
    query: Query
    vector: Vectors
    title_vector: Vectors
    candidates: dict[int, Facts]
    voters: list[int]  # nearest first
    sent: list[Link]  # by voters and candidates
    received: list[Link]  # by candidates
    vectors: dict[int, tuple[Vectors, Vectors]]
    # For each candidate that is a duplicate, the end of its chain of closures.
    originals: dict[int, int]
    pinned: set[int]

    @property
    def present(self) -> int:
        """What ages count from. In an old dump, everything would otherwise look long forgotten."""
        newest = max(facts.created_at for facts in self.candidates.values())
        return min(self.query.as_of, newest + _STALE_AFTER)


def gather(
    history: History,
    index: SiteIndex,
    query: Query,
    embedded: tuple[Vectors, Vectors],
    keep_link: LinkFilter | None = None,
) -> Evidence:
    """`keep_link` lets training hide links, as a site without a dump would."""
    connection, site, own_id = history.connection, history.site, query.question.id
    vector, title_vector = embedded

    def usable(links: Iterable[Link]) -> list[Link]:
        # The question's own links are the answer, not evidence.
        others = (link for link in links if own_id not in (link.source_id, link.target_id))
        return list(filter(keep_link, others))

    nearest = [
        id_ for id_ in index.nearest(vector, VOTERS + 1, query.targets_before) if id_ != own_id
    ]
    loaded = vectors.load(connection, site, index.encoder, nearest[:VOTERS])
    voters = [id_ for id_ in nearest if id_ in loaded]
    sent = usable(history.sent(voters))
    closeness = {id_: float(loaded[id_][0] @ vector) for id_ in voters}

    rules = curation.rules(connection, site) if query.curated else {}
    pinned = {id_ for id_, rule in rules.items() if rule is TargetRule.PINNED}
    verdicts = curation.verdicts_on(connection, site, own_id) if query.curated else {}
    rejected = {id_ for id_, verdict in verdicts.items() if verdict is not Verdict.DUPLICATE}
    proposed = {*voters[:NEAREST], *_most_voted(sent, closeness), *pinned}
    proposed -= (rules.keys() - pinned) | rejected | {own_id}

    facts = history.facts(proposed)
    originals, circular = _follow_closures(history, facts, own_id, keep_link)
    received = usable(history.received(facts))
    sent += usable(history.sent(facts.keys() - set(voters)))
    mentioned = {link.source_id for link in received} | facts.keys()
    loaded |= vectors.load(connection, site, index.encoder, mentioned - loaded.keys())
    candidates = {
        id_: facts[id_]
        for id_ in sorted(facts)
        if facts[id_].created_at < query.targets_before and id_ in loaded and id_ not in circular
    }
    return Evidence(
        query, vector, title_vector, candidates, voters, sent, received, loaded, originals, pinned
    )


def _most_voted(sent: list[Link], closeness: dict[int, float]) -> list[int]:
    best = max(closeness.values(), default=0)
    votes: dict[int, float] = defaultdict(float)
    for link in sent:
        weight = math.exp((closeness[link.source_id] - best) / VOTE_SOFTNESS)
        votes[link.target_id] += weight * (1 if link.kind is LinkKind.LINKED else CLOSURE_VOTES)
    return sorted(votes, key=lambda id_: (-votes[id_], id_))[:MOST_VOTED]


def _follow_closures(
    history: History, ids: Collection[int], own_id: int, keep_link: LinkFilter | None
) -> tuple[dict[int, int], set[int]]:
    """Where each duplicate's closures end, and which of `ids` lead back to the question."""
    closed_as: dict[int, list[int]] = {}
    frontier, seen = set(ids), {own_id, *ids}
    for _ in range(_LONGEST_CHAIN):
        closures = list(filter(keep_link, history.closures_sent(frontier))) if frontier else []
        present = (
            {own_id, *history.facts({link.target_id for link in closures})} if closures else ()
        )
        for link in closures:
            if link.target_id in present:
                closed_as.setdefault(link.source_id, []).append(link.target_id)
        frontier = {link.target_id for link in closures} - seen
        seen |= frontier

    originals, circular = {}, set()
    for start in closed_as.keys() & set(ids):
        reached = [start]
        for id_ in reached:
            reached += [target for target in closed_as.get(id_, ()) if target not in reached]
        if own_id in reached:
            circular.add(start)
        else:
            # Questions that were closed against each other have no end, so take the first step.
            originals[start] = next((id_ for id_ in reached if id_ not in closed_as), reached[1])
    return originals, circular
