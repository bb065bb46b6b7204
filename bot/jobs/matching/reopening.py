"""Makes matched questions count as unmatched, for `backfill --rematch`.

One update of a large site would keep a daemon from writing for minutes. So it goes in steps, and a
note of what remains lets the next backfill finish it.
"""

from dataclasses import replace

from bot.domain import Key, Span
from bot.store.content import posts
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore
from bot.store.review.matches import Backlog

_STEP = 10_000


def reopen(database: Database, backlog: Backlog) -> None:
    site, (since, until) = backlog.site, (backlog.span.since, backlog.span.until)
    store = KeyValueStore(database)
    while since < until:
        store.put(_key(site), (since, until, list(backlog.tags)))
        with database.read() as connection:
            ids = posts.some_ids(connection, site, Span(since, until), _STEP)
            last = posts.by_id(connection, site, ids[-1:]) if len(ids) == _STEP else {}
        end = next((question.created_at + 1 for question in last.values()), until)
        with database.write() as connection:
            replace(backlog, span=Span(since, end)).reopen(connection)
        since = end
    store.put(_key(site), None)


def finish_reopening(database: Database, site: str) -> None:
    if remaining := KeyValueStore(database).get(_key(site)):
        since, until, tags = remaining
        reopen(database, Backlog(site, Span(since, until), tags, hindsight=False))


def _key(site: str) -> Key[tuple[int, int, list[str]]]:
    return Key(f"reopening {site}")
