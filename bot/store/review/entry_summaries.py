"""Carries each change of a queue entry into the tables that order, group and count the entries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete

from bot.domain import ReviewState
from bot.store.content import tallies
from bot.store.content.posts import split_tags
from bot.store.content.tallies import Tally
from bot.store.engine.statements import adding_upsert, execute_many, insert
from bot.store.review import flaggings
from bot.store.tables import cleanup_groups, queue_places

EVERY_TAG = NO_RELATION = ""
Entry = Mapping[str, Any]

_PLACE = tuple(queue_places.c.keys())
_ADD_PLACE = insert(queue_places).on_conflict_do_nothing()
_DROP_PLACE = delete(queue_places).where(*(one == bindparam(one.name) for one in queue_places.c))
_GROW_GROUP = adding_upsert(cleanup_groups, "size", "chances")
_DROP_EMPTY_GROUP = delete(cleanup_groups).where(
    *(one == bindparam(one.name) for one in cleanup_groups.primary_key), cleanup_groups.c.size == 0
)


class Change(NamedTuple):
    before: Entry | None
    after: Entry
    flagged_at: int | None


def update(connection: Connection, site: str, changes: Sequence[Change]) -> None:
    """Call it once the entries themselves are written."""
    before, after = [one.before for one in changes if one.before], [one.after for one in changes]
    _move(connection, _places(site, before), _places(site, after))
    _regroup(connection, site, before, after)
    tallies.add(connection, site, Tally.MATCHED, len(after) - len(before))
    was, now = (sum(one["live"] and _awaits(one) for one in some) for some in (before, after))
    tallies.add(connection, site, Tally.WAITING, now - was)
    ended = [one for one in changes if one.before and one.before["outcome"] != one.after["outcome"]]
    flaggings.recount_days(connection, site, [one.flagged_at for one in ended])


def _awaits(entry: Entry) -> bool:
    return bool(entry["flagged"] and entry["state"] == ReviewState.WAITING)


def _tags(entry: Entry) -> set[str]:
    return {EVERY_TAG, *split_tags(entry["tags"])}


def _places(site: str, entries: Sequence[Entry]) -> set[tuple[Any, ...]]:
    return {
        (
            *(site, tag, one["live"], str(one["state"]), one["flagged"]),
            *(one["relation"] or NO_RELATION, one["chance"], one["confidence"], one["question_id"]),
        )
        for one in entries
        if one["live"] or one["flagged"]
        for tag in _tags(one)
    }


def _move(connection: Connection, old: set[tuple[Any, ...]], new: set[tuple[Any, ...]]) -> None:
    if left := [dict(zip(_PLACE, row, strict=True)) for row in old - new]:
        connection.execute(_DROP_PLACE, left)
    execute_many(connection, _ADD_PLACE, _PLACE, sorted(new - old))


def _regroup(
    connection: Connection, site: str, before: Sequence[Entry], after: Sequence[Entry]
) -> None:
    sizes: Counter[tuple[str, int]] = Counter()
    chances: Counter[tuple[str, int]] = Counter()
    for sign, entries in ((-1, before), (1, after)):
        for one in entries:
            for tag in _tags(one) if _awaits(one) and not one["live"] else ():
                sizes[tag, one["target_id"]] += sign
                chances[tag, one["target_id"]] += sign * int(1000 * one["chance"])
    rows = [
        {"site": site, "tag": tag, "target_id": id_, "size": size, "chances": chances[tag, id_]}
        for (tag, id_), size in sizes.items()
    ]
    if rows:
        connection.execute(_GROW_GROUP, rows)
    if shrunk := [row for row, size in zip(rows, sizes.values(), strict=True) if size < 0]:
        connection.execute(_DROP_EMPTY_GROUP, shrunk)
