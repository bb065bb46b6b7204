"""Matches a site's historical questions, newest first."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from bot.app import App
from bot.jobs.matching.embed import index_readable
from bot.jobs.matching.match import store_matches
from bot.jobs.matching.reopening import finish_reopening
from bot.jobs.matching.workers import Workers
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.sites import question_url
from bot.store.content import sites
from bot.store.engine.database import Database
from bot.store.review.matches import Backlog
from bot.wording import counted

_BATCH, _GPU_BATCH = 64, 256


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
    batches = _queries(database, backlog, _GPU_BATCH if workers.on_gpu else _BATCH)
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


def _queries(database: Database, backlog: Backlog, size: int) -> Iterator[list[Query]]:
    with database.read() as connection:
        now = sites.get(connection, backlog.site).time(time.time())
    last = None
    while True:
        with database.read() as connection:
            questions = backlog.next(connection, last, size)
        if not questions:
            return
        last = questions[-1]
        yield [
            Query(question, now, hindsight=True)
            if backlog.hindsight
            else Query.when_asked(question)
            for question in questions
        ]
