"""Groups a site's questions again, or some of them, and stores their topics."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from more_itertools import chunked, constrained_batches
from sqlalchemy import Connection

from bot.app import App
from bot.domain import Key, Relation, Verdict
from bot.jobs.matching.ruling import deciding_model
from bot.services.topics.chances import Chances
from bot.services.topics.grouping import CUT, Known, Places, group
from bot.services.topics.placing import move
from bot.services.topics.topic import Topic, list_topics, summaries
from bot.store.content import lists, posts, sites, vectors
from bot.store.operating import key_values
from bot.store.review import opinions
from bot.store.topics import evidence, members
from bot.store.topics.evidence import Standing
from bot.triggers import QuestionWords
from models.manifest import Encoding

_READ_AT_ONCE, _WRITTEN_AT_ONCE, _MATCHES_AT_ONCE = 10_000, 300, 5000
# The judge's log-odds of `duplicate` as a line in the similarity of the two vectors, fitted to the
# suggestions of windowsphone.
_SLOPE, _INTERCEPT = 18.0, -15.2


def regroup(app: App, site: str, *tags: str | None) -> None:
    """The questions with any of the tags, or all. Their topics may reach into other tags."""
    named = [tag for tag in tags if tag]
    with app.database.read() as connection:
        sites.get(connection, site)
        last = evidence.last_match_id(connection)
        ids = evidence.tagged_ids(connection, site, named)
    _regroup_around(app, site, ids)
    if not named:
        with app.database.write() as connection:
            key_values.put(connection, _grouped_through(site), last)


def fresh_topics(app: App, site: str, tag: str | None) -> tuple[list[Topic], int]:
    """Groups first. Also returns how many of the questions have yet to be matched."""
    regroup(app, site, tag)
    with app.database.read() as connection:
        return list_topics(connection, site, tag), evidence.count_unmatched(connection, site, tag)


def regroup_newly_matched(app: App, site: str) -> None:
    """One step, for the daemon."""
    with app.database.read() as connection:
        after = key_values.get(connection, _grouped_through(site)) or 0
        last = min(after + _MATCHES_AT_ONCE, evidence.last_match_id(connection))
        ids = evidence.matched_between(connection, site, after, last)
    if last != after:
        _regroup_around(app, site, ids)
        with app.database.write() as connection:
            key_values.put(connection, _grouped_through(site), last)


def _grouped_through(site: str) -> Key[int]:
    return Key(f"grouped through {site}")


def _regroup_around(app: App, site: str, seeds: Collection[int]) -> None:
    with app.database.read() as connection:
        ids = _within_reach(connection, site, seeds)
        placed = _placed(connection, site, ids)
        topics = group(_known(app, connection, site, ids, placed))
    # The largest first, so that each is summed up only once.
    ordered = sorted(topics.values(), key=len, reverse=True)
    for batch in constrained_batches(ordered, _WRITTEN_AT_ONCE, strict=False):
        _store(app, site, batch, placed)
    for some in chunked(ids.difference(*ordered), _WRITTEN_AT_ONCE):
        with app.database.write() as connection:
            left = members.places(connection, site, some)
            # A curator's places stay, but what is left of their topics is summed up again.
            stays = {id_: one if one.is_placed else None for id_, one in left.items()}
            move(connection, site, stays)


def _store(app: App, site: str, topics: Collection[Places], placed: Places) -> None:
    """Leaves out a topic in which a curator has moved a question since `placed` was read."""
    # A large topic takes too long to sum up under the write lock.
    with app.database.read() as connection:
        summed = summaries(connection, site, {id_: one[id_] for one in topics for id_ in one})
    with app.database.write() as connection:
        now = _placed(connection, site, chain(*topics))
        kept = (one for one in topics if all(now.get(id_) == placed.get(id_) for id_ in one))
        new = {id_: place for one in kept for id_, place in one.items()}
        former = members.places_under(connection, site, new)
        gone = {id_: None for id_, one in former.items() if not one.is_placed}
        move(connection, site, gone | new, [one for one in summed if one.canonical_id in new])


def _placed(connection: Connection, site: str, ids: Iterable[int]) -> Places:
    return {id_: one for id_, one in members.places(connection, site, ids).items() if one.is_placed}


def _within_reach(connection: Connection, site: str, seeds: Collection[int]) -> set[int]:
    """The seeds that could be in a topic, what they lead to, and all of those ones' topics."""
    ids: set[int] = set()
    for some in chunked(seeds, _READ_AT_ONCE):
        chances = evidence.chances(connection, site, some)
        ids.update(*(both for both, chance in chances.items() if chance >= CUT))
    ids.update(*_ties(connection, site, {*seeds, *ids}))
    places = members.places(connection, site, {*seeds, *ids})
    heads = {one.canonical_id for one in places.values() if one.canonical_id}
    return ids.union(members.places_under(connection, site, heads))


def _ties(connection: Connection, site: str, ids: Collection[int]) -> Iterator[tuple[int, int]]:
    yield from evidence.closures(connection, site, ids)
    verdicts = evidence.verdicts_touching(connection, site, ids)
    yield from (both for both, verdict in verdicts.items() if verdict is Verdict.DUPLICATE)


def _known(app: App, connection: Connection, site: str, ids: set[int], placed: Places) -> Known:
    standings, parts = dict[int, Standing](), list(chunked(sorted(ids), _READ_AT_ONCE))
    for some in parts:
        standings |= evidence.standings(connection, site, some, bodies=False)
    judged = chain.from_iterable(evidence.chances(connection, site, some).items() for some in parts)
    chances = Chances(one for one in judged if ids.issuperset(one[0]))
    return Known(
        standings,
        chances,
        _estimator(connection, site, app.encoding(site), ids),
        evidence.closures(connection, site, ids),
        evidence.verdicts_touching(connection, site, ids),
        # Those under a canonical that has been deleted need another.
        {id_: one for id_, one in placed.items() if (one.canonical_id or id_) in standings},
        _rulings(app, connection, site, ids),
    )


def _rulings(
    app: App, connection: Connection, site: str, ids: Collection[int]
) -> Callable[[int, int], bool]:
    phrases = lists.not_for(connection, site, ids)
    model = deciding_model(connection, app.settings, site)
    said = opinions.current(connection, site, model=model) if model else {}
    refused = {evidence.pair(*both) for both in said if said[both].relation != Relation.DUPLICATE}

    def is_ruled_out(id_: int, canonical_id: int) -> bool:
        if canonical_id in phrases:
            words = QuestionWords(posts.by_id(connection, site, [id_])[id_])
            if words.found(phrases[canonical_id]):
                return True
        return evidence.pair(id_, canonical_id) in refused

    return is_ruled_out


def _estimator(
    connection: Connection, site: str, encoding: Encoding, ids: Collection[int]
) -> Callable[[int, int], float | None]:
    def read(some: list[int]) -> dict[int, vectors.Vectors]:
        return dict(zip(*vectors.wholes(connection, site, encoding.key, some), strict=True))

    # A whole site's vectors would not fit in memory, so the rest are read as they are needed.
    first = read(list(islice(ids, _READ_AT_ONCE)))

    @lru_cache(_READ_AT_ONCE)
    def stored(id_: int) -> vectors.Vectors | None:
        return (first if id_ in first else read([id_])).get(id_)

    def estimate(one: int, other: int) -> float | None:
        if (ours := stored(one)) is None or (theirs := stored(other)) is None:
            return None
        similarity = encoding.similarity(float(np.dot(ours, theirs)))
        return 1 / (1 + math.exp(-_SLOPE * similarity - _INTERCEPT))

    return estimate
