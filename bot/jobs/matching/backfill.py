"""Matches a site's historical questions, some thousands at a time, from the newest back."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from more_itertools import chunked

from bot.app import App
from bot.jobs.matching.by_subject import by_subject
from bot.jobs.matching.embed import index_readable
from bot.jobs.matching.match import store_matches
from bot.jobs.matching.reopening import finish_reopening
from bot.jobs.matching.workers import Workers
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.sites import question_url
from bot.store.content import sites, vectors
from bot.store.review.matches import Backlog
from bot.wording import counted

_BATCH, _GPU_BATCH = 64, 256
# So many of the next questions are dealt into batches by their subjects.
_WINDOW = 8192


@dataclass
class Backfilled:
    matched: int = 0
    flagged: int = 0
    set_aside: int = 0


def backfill(
    app: App, backlog: Backlog, reporter: Reporter, workers: Workers | None = None
) -> Backfilled:
    """Each batch is stored in a short transaction of its own, so it can be stopped at any time."""
    site, database = backlog.site, app.database
    workers = workers or Workers(app, site)
    finish_reopening(database, site)
    _, unreadable = index_readable(app, site, reporter, workers)
    with database.read() as connection:
        total = backlog.count(connection)
    done = Backfilled()
    batches = _queries(app, backlog, workers.encoding.key, _GPU_BATCH if workers.on_gpu else _BATCH)
    with reporter.task(f"Matching {counted(total, 'question')}", total) as advance:
        for found in workers.match(batches, unreadable):
            with database.write() as connection:
                stored = store_matches(connection, app.settings, site, found)
            for match in stored:
                if match.error:
                    url = question_url(site, match.question.id)
                    reporter.say(f"Set {url} aside: {match.error}")
                    done.set_aside += 1
                else:
                    done.matched += 1
                    done.flagged += match.flagged
            advance(len(stored))
    return done


def _queries(app: App, backlog: Backlog, encoder: str, size: int) -> Iterator[list[Query]]:
    with app.database.read() as connection:
        now = sites.get(connection, backlog.site).time(time.time())
    for ids in _batches(app, backlog, encoder, size):
        # Only now, since one may have been edited or matched while it waited for its turn.
        with app.database.read() as connection:
            questions = backlog.among(connection, ids)
        if questions:
            yield [
                Query(one, now, hindsight=True) if backlog.hindsight else Query.when_asked(one)
                for one in questions
            ]


def _batches(app: App, backlog: Backlog, encoder: str, size: int) -> Iterator[list[int]]:
    # With either of these, whether a question is flagged depends on what was stored before it.
    in_order = backlog.hindsight or app.settings.for_site(backlog.site).flagging.daily_budget
    last = None
    while True:
        with app.database.read() as connection:
            window = backlog.next(connection, last, size if in_order else _WINDOW)
            ids = [id_ for _, id_ in window]
            embedded, stored = vectors.wholes(connection, backlog.site, encoder, ids)
        if not window:
            return
        last = window[-1]
        if len(ids) <= size:
            yield ids
            continue
        yield from ([embedded[row] for row in rows] for rows in by_subject(stored, size))
        yield from chunked(sorted({*ids}.difference(embedded)), size)
