"""Curators' lists of canonical questions. Pins and blocks are the entries of two built-in lists.

The blocked questions are no canonicals, so a reader leaves them out unless it is asked for them.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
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

from bot.domain import CanonicalList, ListEntry, Listing, Question, TargetRule
from bot.store.content import to_fetch
from bot.store.content.tables import (
    canonical_lists,
    former_lists,
    questions,
    trigger_keys,
    wanted_questions,
)
from bot.store.content.tables import list_entries as entries
from bot.store.engine.statements import count_rows, id_list, is_among_ids, upsert
from bot.triggers import QuestionWords, key_of

_MOST_FORMER = 50
_SINGLY = "added one by one"
_ABOUT = ("source", "imported_by", "imported_at")

# Built once: they run for every question that the daemon matches.
_OF_SITE = entries.c.site == bindparam("site")
_IS_CANONICAL = entries.c.list_name != TargetRule.BLOCKED
IS_ORDINARY = _IS_CANONICAL & (entries.c.list_name != TargetRule.PINNED)
_AMONG = select(entries.c.question_id).where(_OF_SITE, is_among_ids(entries.c.question_id))
_LISTED = _AMONG.where(IS_ORDINARY)
_LISTINGS = _AMONG.add_columns(*entries.c["list_name", "triggers", "not_for", "note"])
_ANY_ENTRY = select(entries.c.question_id).where(_OF_SITE, IS_ORDINARY).limit(1)
_BUILT_IN = select(entries.c.question_id).where(_OF_SITE, entries.c.list_name == bindparam("name"))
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


def keep(connection: Connection, site: str, name: str, by: str) -> int:
    """As it is now, so that it can be restored under the id that this returns."""
    return _keep(connection, site, load(connection, site, [name]), by)


def put(connection: Connection, site: str, question_id: int, listing: Listing, by: str) -> None:
    """An entry that is there keeps its place, and a new one goes last. It may begin a list."""
    of_list = {"site": site, "list_name": listing.name}
    places = select(func.max(entries.c.position)).filter_by(**of_list)
    position = connection.scalar(places.filter_by(question_id=question_id))
    if position is None:
        position = (connection.scalar(places) or 0) + 1
    if not connection.scalar(select(canonical_lists).filter_by(site=site, name=listing.name)):
        about = {"source": _SINGLY, "imported_by": by, "imported_at": time.time()}
        upsert(connection, canonical_lists, [about | {"site": site, "name": listing.name}])
    take_off(connection, site, question_id, listing.name)
    entry = ListEntry(question_id, listing.triggers, listing.not_for, listing.note)
    _add(connection, site, [(listing.name, position, entry)])


def take_off(connection: Connection, site: str, question_id: int, name: str) -> None:
    """A list that this empties keeps its row, for the sake of an undo."""
    for table in (entries, trigger_keys):
        named = delete(table).filter_by(site=site, list_name=name, question_id=question_id)
        connection.execute(named)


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
    found = found.where(canonical_lists.c.name != TargetRule.BLOCKED)
    return dict(sorted((row.name, row.source) for row in connection.execute(found)))


def summaries(connection: Connection, site: str, names: Collection[str]) -> list[Summary]:
    """In order of name, and without any that is empty."""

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
        held[row.list_name].append(_entry(row.question_id, row.triggers, row.not_for, row.note))
    return [CanonicalList(name, tuple(held[name])) for name in sorted(held)]


def every_id(connection: Connection, site: str) -> set[int]:
    found = select(entries.c.question_id).filter_by(site=site).where(_IS_CANONICAL)
    return set(connection.scalars(found))


def ids_on(connection: Connection, site: str, name: str, limit: int, offset: int) -> list[int]:
    """In the list's order."""
    found = select(entries.c.question_id).filter_by(site=site, list_name=name)
    return list(connection.scalars(found.order_by(entries.c.position).limit(limit).offset(offset)))


def count(connection: Connection, site: str, name: str | None = None) -> int:
    """The entries of one list, or of all."""
    chosen = entries.c.list_name == name if name else _IS_CANONICAL
    return count_rows(connection, entries.c.site == site, chosen)


def rules(connection: Connection, site: str) -> dict[int, TargetRule]:
    """In order of id."""
    found = {
        id_: rule
        for rule in TargetRule
        for id_ in connection.scalars(_BUILT_IN, {"site": site, "name": rule})
    }
    return dict(sorted(found.items()))


def has_any(connection: Connection, site: str) -> bool:
    """Like `listed_among`, it leaves out the pins, which are favoured in their own way."""
    return connection.scalar(_ANY_ENTRY, {"site": site}) is not None


def has_triggers(connection: Connection, site: str) -> bool:
    return connection.scalar(_ANY_TRIGGER, {"site": site}) is not None


def listed_among(connection: Connection, site: str, ids: Collection[int]) -> set[int]:
    return set(connection.scalars(_LISTED, {"site": site} | id_list(ids)))


def listings(
    connection: Connection, site: str, ids: Collection[int], with_blocks: bool = False
) -> dict[int, tuple[Listing, ...]]:
    """For each id, the lists that have it, in order of name. Most have none."""
    found: dict[int, tuple[Listing, ...]] = dict.fromkeys(ids, ())
    rows = connection.execute(_LISTINGS, {"site": site} | id_list(ids))
    for id_, name, triggers, not_for, note in sorted(map(tuple, rows)):
        if with_blocks or name != TargetRule.BLOCKED:
            found[id_] += (Listing(name, tuple(triggers), tuple(not_for), note),)
    return found


def not_for(connection: Connection, site: str, ids: Collection[int]) -> dict[int, list[str]]:
    """The "not for" phrases of those that have any."""
    listed = listings(connection, site, ids).items()
    every = {id_: [phrase for one in some for phrase in one.not_for] for id_, some in listed}
    return {id_: phrases for id_, phrases in every.items() if phrases}


def ruled_out(
    connection: Connection, site: str, question: Question, ids: Collection[int]
) -> set[int]:
    """The targets that have a "not for" phrase which the question contains."""
    words = QuestionWords(question)
    return {id_ for id_, some in not_for(connection, site, ids).items() if words.found(some)}


def filed_under(connection: Connection, site: str, keys: Collection[int]) -> list[tuple[str, int]]:
    """The trigger phrases of the entries that have one of the keys, each with its question."""
    found = connection.execute(_UNDER_KEYS, {"site": site} | id_list(keys))
    return [(phrase, id_) for id_, phrases in found for phrase in phrases]


def _keep(connection: Connection, site: str, lost: Sequence[CanonicalList], by: str) -> int:
    stored = connection.execute(select(canonical_lists).filter_by(site=site)).mappings()
    rows = {row["name"]: dict(row) for row in stored}
    content = [
        rows[one.name]
        | {"entries": [(e.question_id, e.triggers, e.not_for, e.note) for e in one.entries]}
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
    about = [{name: getattr(one, name) for name in _ABOUT} | {"name": one.held.name} for one in new]
    upsert(connection, canonical_lists, [one | {"site": site} for one in about])
    placed = ((one.held.name, *each) for one in new for each in enumerate(one.held.entries))
    _add(connection, site, placed)
    to_fetch.clear_unlisted(connection, site)
    return former_id


def _add(connection: Connection, site: str, placed: Iterable[tuple[str, int, ListEntry]]) -> None:
    """Each comes after its list's name and its position."""
    rows, keys = [], []
    for name, position, entry in placed:
        row = {"site": site, "list_name": name, "question_id": entry.question_id}
        said = {"triggers": entry.triggers, "not_for": entry.not_for, "note": entry.note}
        rows.append(row | said | {"position": position})
        keys += [row | {"key": key} for key in set(map(key_of, entry.triggers))]
    for table, added in ((entries, rows), (trigger_keys, keys)):
        if added:
            connection.execute(insert(table), added)


def _entry(id_: int, triggers: list[str], not_for: Sequence[str] = (), note: str = "") -> ListEntry:
    """A list that an earlier release took away has only the first two."""
    return ListEntry(id_, tuple(triggers), tuple(not_for), note)


def _load_former(connection: Connection, site: str, id_: int) -> list[_Stored]:
    def imported(one: Mapping[str, Any]) -> _Stored:
        held = tuple(_entry(*entry) for entry in one["entries"])
        return _Stored(CanonicalList(one["name"], held), *(one[name] for name in _ABOUT))

    content = connection.scalar(select(former_lists.c.content).filter_by(site=site, id=id_))
    return [imported(one) for one in content or ()]


def _forget(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(former_lists).where(former_lists.c.id.in_(ids)))
