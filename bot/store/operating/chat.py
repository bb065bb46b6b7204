"""What the bot remembers of a chat room: who wants pings, and what its own answers were about."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select

from bot.domain import Key
from bot.store.engine.statements import insert
from bot.store.operating import key_values
from bot.store.operating.tables import opt_ins

# A site, a question and a target.
Pair = tuple[str, int, int]

_ANSWERS_KEPT = 200


def tags_of(connection: Connection, room: str, user_id: int) -> list[str]:
    found = select(opt_ins.c.tag).filter_by(room=room, user_id=user_id)
    return sorted(connection.scalars(found))


def add_tags(connection: Connection, room: str, user_id: int, tags: Collection[str]) -> None:
    if rows := [{"room": room, "tag": tag, "user_id": user_id} for tag in tags]:
        connection.execute(insert(opt_ins).on_conflict_do_nothing(), rows)


def remove_tags(connection: Connection, room: str, user_id: int, tags: Collection[str]) -> None:
    theirs = delete(opt_ins).filter_by(room=room, user_id=user_id)
    connection.execute(theirs.where(opt_ins.c.tag.in_(tags)))


def opted_in(connection: Connection, room: str, tags: Collection[str]) -> frozenset[int]:
    """The users who want any of these tags."""
    found = select(opt_ins.c.user_id).where(opt_ins.c.room == room, opt_ins.c.tag.in_(tags))
    return frozenset(connection.scalars(found))


def note_answer(
    connection: Connection, room: str, message_id: int, pair: Pair, doubts: bool
) -> None:
    """So that a reply to it counts as one to an announcement of that pair does.

    `doubts` is for an answer that does not call the pair a duplicate.
    """
    key = _answers(room, doubts)
    kept = key_values.get(connection, key) or []
    key_values.put(connection, key, [*kept, (message_id, *pair)][-_ANSWERS_KEPT:])


def pairs_answered(connection: Connection, room: str, message_id: int, doubts: bool) -> list[Pair]:
    kept = key_values.get(connection, _answers(room, doubts)) or []
    return [(site, asked, target) for id_, site, asked, target in kept if id_ == message_id]


def _answers(room: str, doubts: bool) -> Key[list[tuple[int, str, int, int]]]:
    return Key(f"{'doubts' if doubts else 'answers'} {room}")
