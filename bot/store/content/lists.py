"""Curators' lists of canonical questions, with their trigger phrases."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    case,
    delete,
    func,
    insert,
    select,
)

from bot.domain import CanonicalList, ListEntry, Listing
from bot.store.content import to_fetch
from bot.store.content.tables import (
    canonical_lists,
    former_lists,
    questions,
    trigger_keys,
    wanted_questions,
)
from bot.store.content.tables import list_entries as entries
from bot.store.engine.statements import id_list, is_among_ids
from bot.triggers import key_of

_MOST_FORMER = 50
_ABOUT = ("source", "imported_by", "imported_at")

# Built once: they run for every question that the daemon matches.
_OF_SITE = entries.c.site == bindparam("site")
_LISTED = select(entries.c.question_id).where(_OF_SITE, is_among_ids(entries.c.question_id))
_LISTINGS = _LISTED.add_columns(entries.c.list_name, entries.c.triggers)
_ANY_ENTRY = select(entries.c.question_id).where(_OF_SITE).limit(1)
_KEYED = select(trigger_keys.c.question_id).where(trigger_keys.c.site == bindparam("site"))
_ANY_TRIGGER = _KEYED.limit(1)
_PHRASES = select(entries.c.triggers).filter_by(
    site=trigger_keys.c.site,
    list_name=trigger_keys.c.list_name,
    question_id=trigger_keys.c.question_id,
)
_UNDER_KEYS = _KEYED.add_columns(_PHRASES.scalar_subquery()).where(is_among_ids(trigger_keys.c.key))


@dataclass(frozen=True)
class Summary:
    name: str
    source: str
    imported_by: str
    imported_at: float
    questions: int
    # Of those: how many have trigger phrases, are still to be fetched, and are not on the site.
    with_triggers: int
    waiting: int
    missing: int


@dataclass(frozen=True)
class Former:
    """What one removal or import took away. `name` is the first list's."""

    id: int
    name: str
    lists: int
    questions: int
    taken_by: str
    taken_at: float


@dataclass(frozen=True)
class _Stored:
    held: CanonicalList
    source: str
    imported_by: str
    imported_at: float


def save(
    connection: Connection, site: str, found: Sequence[CanonicalList], source: str, by: str
) -> int | None:
    """Each replaces any list of its name. None may be empty.

    Like the next two, it returns the id under which what it took away is kept, if anything is.
    """
    now = time.time()
    new = [_Stored(one, source, by, now) for one in found]
    return _replace(connection, site, [one.name for one in found], new, by)


def remove(connection: Connection, site: str, names: Collection[str], by: str) -> int | None:
    return _replace(connection, site, names, [], by)


def restore(connection: Connection, site: str, former_id: int, by: str) -> int | None:
    new = _load_former(connection, site, former_id)
    _forget(connection, [former_id] if new else [])
    return _replace(connection, site, [one.held.name for one in new], new, by)


def former(connection: Connection, site: str) -> list[Former]:
    """The latest first."""
    found = select(*former_lists.c[tuple(one.name for one in fields(Former))]).filter_by(site=site)
    return [Former(*row) for row in connection.execute(found.order_by(former_lists.c.id.desc()))]


def load_former(connection: Connection, site: str, id_: int) -> list[CanonicalList]:
    """Empty if there is no such thing."""
    is_kept = id_ in {one.id for one in former(connection, site)}
    return [one.held for one in _load_former(connection, site, id_)] if is_kept else []


def sources(connection: Connection, site: str) -> dict[str, str]:
    """Each list's name and source, in order of name."""
    found = select(*canonical_lists.c["name", "source"]).filter_by(site=site)
    return dict(sorted((row.name, row.source) for row in connection.execute(found)))


def summaries(connection: Connection, site: str, names: Collection[str]) -> list[Summary]:
    """In order of name."""

    def counted(condition: ColumnElement[bool]) -> ColumnElement[int]:
        return func.count(case((condition, 1)))

    id_ = entries.c.question_id
    keyed = select(trigger_keys).filter_by(
        site=site, list_name=entries.c.list_name, question_id=id_
    )
    is_waiting = select(wanted_questions).filter_by(site=site, question_id=id_).exists()
    is_stored = select(questions.c.id).filter_by(site=site, id=id_, deleted_at=None).exists()
    about = canonical_lists.c["name", "source", "imported_by", "imported_at"]
    found = (
        select(*about, func.count(), counted(keyed.exists()))
        .add_columns(counted(is_waiting & ~is_stored), counted(~is_waiting & ~is_stored))
        .join(entries, and_(entries.c.site == site, entries.c.list_name == canonical_lists.c.name))
        .where(canonical_lists.c.site == site, canonical_lists.c.name.in_(names))
        .group_by(*about)
    )
    return sorted((Summary(*row) for row in connection.execute(found)), key=lambda one: one.name)


def load(connection: Connection, site: str, names: Collection[str]) -> list[CanonicalList]:
    """In order of name."""
    found = select(entries).where(entries.c.site == site, entries.c.list_name.in_(names))
    held = defaultdict(list)
    for row in connection.execute(found.order_by(entries.c.position)):
        held[row.list_name].append(ListEntry(row.question_id, tuple(row.triggers)))
    return [CanonicalList(name, tuple(held[name])) for name in sorted(held)]


def every_id(connection: Connection, site: str) -> set[int]:
    return set(connection.scalars(select(entries.c.question_id).filter_by(site=site)))


def has_any(connection: Connection, site: str) -> bool:
    return connection.scalar(_ANY_ENTRY, {"site": site}) is not None


def has_triggers(connection: Connection, site: str) -> bool:
    return connection.scalar(_ANY_TRIGGER, {"site": site}) is not None


def listed_among(connection: Connection, site: str, ids: Collection[int]) -> set[int]:
    return set(connection.scalars(_LISTED, {"site": site} | id_list(ids)))


def listings(
    connection: Connection, site: str, ids: Collection[int]
) -> dict[int, tuple[Listing, ...]]:
    """For each id, the lists that have it, in order of name. Most have none."""
    found: dict[int, tuple[Listing, ...]] = dict.fromkeys(ids, ())
    rows = connection.execute(_LISTINGS, {"site": site} | id_list(ids))
    for id_, name, triggers in sorted(map(tuple, rows)):
        found[id_] += (Listing(name, tuple(triggers)),)
    return found


def filed_under(connection: Connection, site: str, keys: Collection[int]) -> list[tuple[str, int]]:
    """The trigger phrases of the entries that have one of the keys, each with its question."""
    found = connection.execute(_UNDER_KEYS, {"site": site} | id_list(keys))
    return [(phrase, id_) for id_, phrases in found for phrase in phrases]


def _keep(connection: Connection, site: str, lost: Sequence[CanonicalList], by: str) -> int:
    stored = connection.execute(select(canonical_lists).filter_by(site=site)).mappings()
    rows = {row["name"]: dict(row) for row in stored}
    content = [
        rows[one.name] | {"entries": [(e.question_id, e.triggers) for e in one.entries]}
        for one in lost
    ]
    sizes = {"lists": len(lost), "questions": sum(len(one.entries) for one in lost)}
    kept = insert(former_lists).values(
        site=site, name=lost[0].name, taken_by=by, taken_at=time.time(), content=content, **sizes
    )
    connection.execute(kept)
    ids = [one.id for one in former(connection, site)]
    _forget(connection, ids[_MOST_FORMER:])
    return ids[0]


def _replace(
    connection: Connection, site: str, names: Collection[str], new: Sequence[_Stored], by: str
) -> int | None:
    unchanged = {one.held for one in new}
    lost = [one for one in load(connection, site, names) if one not in unchanged]
    former_id = _keep(connection, site, lost, by) if lost else None
    for name in (canonical_lists.c.name, entries.c.list_name, trigger_keys.c.list_name):
        connection.execute(delete(name.table).filter_by(site=site).where(name.in_(names)))
    lists, rows, keys = [], [], []
    for one in new:
        about = {name: getattr(one, name) for name in _ABOUT}
        lists.append(about | {"site": site, "name": one.held.name})
        for position, entry in enumerate(one.held.entries):
            row = {"site": site, "list_name": one.held.name, "question_id": entry.question_id}
            rows.append(row | {"position": position, "triggers": entry.triggers})
            keys += [row | {"key": key} for key in set(map(key_of, entry.triggers))]
    for table, added in ((canonical_lists, lists), (entries, rows), (trigger_keys, keys)):
        if added:
            connection.execute(insert(table), added)
    to_fetch.clear_unlisted(connection, site)
    return former_id


def _load_former(connection: Connection, site: str, id_: int) -> list[_Stored]:
    def imported(one: Mapping[str, Any]) -> _Stored:
        held = tuple(ListEntry(id_, tuple(triggers)) for id_, triggers in one["entries"])
        return _Stored(CanonicalList(one["name"], held), *(one[name] for name in _ABOUT))

    content = connection.scalar(select(former_lists.c.content).filter_by(site=site, id=id_))
    return [imported(one) for one in content or ()]


def _forget(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(former_lists).where(former_lists.c.id.in_(ids)))
