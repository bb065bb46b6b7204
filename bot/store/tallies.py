"""Counts that only monitoring asks for."""

from sqlalchemy import Connection, func, select

from bot.store.tables import matches, outbox, questions


def announcements(connection: Connection) -> list[tuple[str, str, int]]:
    """How many each destination has in each state."""
    groups = outbox.c.destination, outbox.c.state
    counted = select(*groups, func.count()).group_by(*groups).order_by(*groups)
    return [
        (destination, state, count) for destination, state, count in connection.execute(counted)
    ]


def set_aside(connection: Connection, site: str) -> int:
    """Polled questions whose present text could not be matched."""
    counted = (
        select(func.count())
        .join_from(questions, matches, matches.c.id == questions.c.match_id)
        .where(questions.c.site == site, questions.c.live, matches.c.error.is_not(None))
    )
    return connection.execute(counted).scalar_one()
