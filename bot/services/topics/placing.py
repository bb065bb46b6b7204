"""Stores what curators have decided about topics. The caller owns the transaction and the log."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from bot.services.topics import topic
from bot.store.topics import evidence, members
from bot.store.topics.members import Place, Summary

# As JSON: each question's former `Place`, or None, under its id.
Before = dict[str, Any]


def place(connection: Connection, site: str, wanted: Mapping[int, int | None]) -> Before:
    """Fixes each question under that canonical, or in no topic, through every later grouping."""
    heads = {id_: id_ for id_ in wanted.values() if id_ and id_ not in wanted}
    now = members.places(connection, site, {*wanted, *heads})
    # Under one that has meanwhile become a member, the others follow it.
    heads = {id_: _head(now, id_) for id_ in heads}
    wanted = {id_: to and heads.get(to, to) for id_, to in wanted.items()}
    wanted = {id_: id_ for id_ in heads.values()} | wanted
    # A member that a topic does not show, such as a deleted one, goes where its canonical goes.
    left = members.places_under(connection, site, (id_ for id_ in wanted if wanted[id_] != id_))
    now = members.places(connection, site, wanted) | left
    judged: dict[evidence.Pair, float] = {}
    for head in filter(None, set(wanted.values())):
        judged |= evidence.chances_against(connection, site, now.keys() | wanted.keys(), head)

    def moved(id_: int, to: int | None, is_placed: bool) -> Place:
        if id_ in now and now[id_].canonical_id == to:
            return now[id_]._replace(is_placed=is_placed)
        return Place(to, judged.get(evidence.pair(id_, to or 0)), is_placed=is_placed)

    changes: dict[int, Place | None] = {
        id_: moved(id_, to, one.is_placed) if (to := wanted[one.canonical_id or 0]) else None
        for id_, one in left.items()
    }
    changes |= {id_: moved(id_, to, True) for id_, to in wanted.items()}
    move(connection, site, changes)
    return {str(id_): list(now[id_]) if id_ in now else None for id_ in changes}


def restore(connection: Connection, site: str, before: Before) -> None:
    """Undoes `place`, for any part of what it returned."""
    changes = {int(id_): Place(*row) if row else None for id_, row in before.items()}
    # Those that have since come under a canonical that will be one no longer.
    demoted = [id_ for id_, one in changes.items() if not one or one.canonical_id != id_]
    changes = {**members.places_under(connection, site, demoted), **changes}
    heads = {one.canonical_id for one in changes.values() if one and one.canonical_id}
    stands = members.places(connection, site, heads) | changes
    for id_, one in list(changes.items()):
        if not (one and one.canonical_id):
            continue
        if (head := _head(stands, one.canonical_id)) != one.canonical_id:
            changes[id_] = Place(head, is_placed=one.is_placed)
        elif not (its := stands.get(head)):
            changes[head] = Place(head)
        elif its.canonical_id is None:  # It has been taken out of every topic.
            changes[id_] = None
    move(connection, site, changes)


def refresh(connection: Connection, site: str, question_ids: Iterable[int]) -> None:
    """Brings these questions' topics up to date in the list of topics.

    A verdict hardly moves a very large topic, and must not wait for all its members to be read.
    The next grouping counts those again.
    """
    places = members.places(connection, site, question_ids).values()
    heads = {one.canonical_id for one in places if one.canonical_id}
    listed = members.summaries_of(connection, site, heads)
    large = {one.canonical_id for one in listed if one.size > topic.LARGE}
    _sum_up(connection, site, (one for one in places if one.canonical_id not in large))


def _head(places: Mapping[int, Place | None], id_: int) -> int:
    return (one.canonical_id if (one := places.get(id_)) else None) or id_


def move(
    connection: Connection,
    site: str,
    changes: dict[int, Place | None],
    summed_up: Sequence[Summary] = (),
) -> None:
    """Sums up each topic that this touches, unless the caller has."""
    before, done = members.places(connection, site, changes), {s.canonical_id for s in summed_up}
    members.put(connection, site, {id_: to for id_, to in changes.items() if before.get(id_) != to})
    members.put_summaries(connection, site, (), summed_up)
    touched = *before.values(), *filter(None, changes.values())
    _sum_up(connection, site, (one for one in touched if one.canonical_id not in done))


def _sum_up(connection: Connection, site: str, touched: Iterable[Place]) -> None:
    if ids := {one.canonical_id for one in touched if one.canonical_id}:
        members.put_summaries(connection, site, ids, topic.quick_summaries(connection, site, ids))
