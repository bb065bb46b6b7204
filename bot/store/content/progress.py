"""How much of a site has been fetched: cursors, and the spans of dates that are complete.

Both are kept for each tag. The empty tag stands for the whole site.
"""

from sqlalchemy import Connection, and_, delete, select

from bot.domain import Span
from bot.store.content.tables import cursors, spans
from bot.store.engine.statements import insert, upsert

WHOLE_SITE = ""
_POLL = "poll"


def cursor(connection: Connection, site: str, tag: str, name: str) -> int | None:
    return connection.scalar(
        select(cursors.c.position).where(
            cursors.c.site == site, cursors.c.tag == tag, cursors.c.name == name
        )
    )


def set_cursor(connection: Connection, site: str, tag: str, name: str, position: int) -> None:
    upsert(connection, cursors, [{"site": site, "tag": tag, "name": name, "position": position}])


def polled_until(connection: Connection, site: str, tag: str) -> int:
    return max(cursor(connection, site, scope, _POLL) or 0 for scope in (tag, WHOLE_SITE))


def advance_poll(connection: Connection, site: str, tag: str, stored: Span) -> None:
    """Every question of `stored` is in the database, and polling goes on from its end."""
    add_span(connection, site, tag, stored)
    set_cursor(connection, site, tag, _POLL, max(stored.until, polled_until(connection, site, tag)))


def add_span(connection: Connection, site: str, tag: str, span: Span) -> None:
    if not gaps(connection, site, tag, span):
        return
    touching = and_(
        spans.c.site == site,
        spans.c.tag == tag,
        spans.c.since <= span.until,
        spans.c.until >= span.since,
    )
    joined = connection.execute(select(spans).where(touching)).all()
    connection.execute(delete(spans).where(touching))
    since = min([span.since, *(row.since for row in joined)])
    until = max([span.until, *(row.until for row in joined)])
    connection.execute(insert(spans).values(site=site, tag=tag, since=since, until=until))


def gaps(connection: Connection, site: str, tag: str, within: Span) -> list[Span]:
    """The parts of `within` that may hold questions we lack, newest first."""
    stored = select(spans).where(spans.c.site == site, spans.c.tag.in_([tag, WHOLE_SITE]))
    found = []
    start = within.since
    for row in connection.execute(stored.order_by(spans.c.since)):
        found.append(Span(start, min(row.since, within.until)))
        start = max(start, row.until)
    found.append(Span(start, within.until))
    return [gap for gap in reversed(found) if gap.since < gap.until]


def is_complete(connection: Connection, site: str, span: Span) -> bool:
    return complete_since(connection, site, span.until) <= span.since or span.since >= span.until


def complete_since(connection: Connection, site: str, until: int) -> int:
    """From when on every question is stored, of the whole site or of each tag it is fetched by."""
    tags = fetched_tags(connection, site)
    scopes = [tag for tag in tags if tag != WHOLE_SITE] or [WHOLE_SITE]
    lacking = (gap for tag in scopes for gap in gaps(connection, site, tag, Span(0, until)))
    return max((gap.until for gap in lacking), default=0)


def fetched_tags(connection: Connection, site: str) -> list[str]:
    tags = select(spans.c.tag).where(spans.c.site == site).distinct().order_by(spans.c.tag)
    return list(connection.scalars(tags))
