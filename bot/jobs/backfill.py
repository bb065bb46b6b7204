"""Matches a site's historical questions, after fetching what the database lacks."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from sqlalchemy import Connection

from bot.app import App
from bot.config import Settings
from bot.domain import DAY, Match, Span
from bot.jobs.embed import index_readable
from bot.jobs.fetching.fetch import count_site, fetch_span
from bot.jobs.fetching.history import fetch_originals, fetch_rechecks
from bot.jobs.fetching.pacing import Pace
from bot.jobs.match import store_match
from bot.jobs.reopening import finish_reopening
from bot.jobs.workers import ThisProcess, Workers, set_aside
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.sites import question_url
from bot.stackexchange.api import PAGE_SIZE, Api, Page
from bot.store import progress, sites
from bot.store.database import Database
from bot.store.results import Backlog

_BATCH, _GPU_BATCH = 64, 256


@dataclass
class Backfilled:
    matched: int = 0
    flagged: int = 0
    set_aside: int = 0


def fetch_lacking(
    database: Database,
    api: Api,
    settings: Settings,
    backlog: Backlog,
    reporter: Reporter,
) -> bool:
    """The window first, then the rest that its questions are matched against.

    False if the quota ran out before the end.
    """
    site, window = backlog.site, backlog.span
    now = count_site(database, api, site)
    until = min(window.until, now)
    parts = [Span(window.since, until), Span(0, min(window.since, until))]
    if backlog.hindsight:
        parts.append(Span(until, now))
    with database.read() as connection:
        gaps = _gaps(connection, backlog, parts)
    counts = [api.count(site, tag, gap)[0] for tag, gap in gaps]
    # Each page begins with the last item of the one before.
    requests = sum(max(1, math.ceil((count - 1) / (PAGE_SIZE - 1))) for count in counts)
    if gaps:
        reporter.say(
            f"Fetching {sum(counts):,} questions takes about {requests:,} requests; "
            f"{_allowance(database, api, settings):,} are available today."
        )
    pages: Iterator[Page] = chain(
        *(fetch_span(database, api, site, tag, gap) for tag, gap in gaps),
        fetch_rechecks(database, api, site, now),
        fetch_originals(database, api, site),
    )
    with reporter.task("Fetching", requests) as advance:
        while _allowance(database, api, settings) > 0:
            if next(pages, None) is None:
                return True
            advance(1)
    with database.read() as connection:
        return not _gaps(connection, backlog, parts)


def _gaps(connection: Connection, backlog: Backlog, parts: list[Span]) -> list[tuple[str, Span]]:
    return [
        (tag, gap)
        for part in parts
        for tag in backlog.tags or [progress.WHOLE_SITE]
        for gap in progress.gaps(connection, backlog.site, tag, part)
    ]


def _allowance(database: Database, api: Api, settings: Settings) -> int:
    """Leaves a daemon what it needs."""
    with database.read() as connection:
        watched: Sequence[sites.Site] = [
            site for site in sites.every(connection) if time.time() - (site.polled_at or 0) < DAY
        ]
    quota = api.throttle.quota()
    return Pace(settings.polling, quota, len(watched), len(settings.tags)).spare_requests


def backfill(
    app: App, backlog: Backlog, reporter: Reporter, workers: Workers | None = None
) -> Backfilled:
    """Each batch is stored in a short transaction of its own, so it can be stopped at any time."""
    site, database = backlog.site, app.database
    if not workers:
        app.matcher(site)  # A model that can't be loaded is refused before hours of embedding.
        workers = ThisProcess(app, site)
    finish_reopening(database, site)
    _, unreadable = index_readable(app, site, reporter, workers)
    with database.read() as connection:
        total = backlog.count(connection)
    done = Backfilled()
    skipped: list[Query] = []

    def readable(batches: Iterator[list[Query]]) -> Iterator[list[Query]]:
        for batch in batches:
            skipped.extend(query for query in batch if query.question in unreadable)
            if rest := [query for query in batch if query.question not in unreadable]:
                yield rest

    batches = readable(_queries(database, backlog, _GPU_BATCH if workers.on_gpu else _BATCH))
    with reporter.task(f"Matching {total:,} questions", total) as advance:
        for matches in workers.match(site, batches):
            _store(app, site, matches, done, reporter)
            advance(len(matches))
        if skipped:
            model = app.models.manifest(site, app.models.serving(site)).name
            matches = [set_aside(query, model, unreadable[query.question]) for query in skipped]
            _store(app, site, matches, done, reporter)
            advance(len(matches))
    return done


def _store(app: App, site: str, matches: list[Match], done: Backfilled, reporter: Reporter) -> None:
    with app.database.write() as connection:
        stored = [
            store_match(connection, site, match, app.settings.flagging, False) for match in matches
        ]
    for match in stored:
        if match.error:
            reporter.say(f"Set {question_url(site, match.question.id)} aside: {match.error}")
            done.set_aside += 1
        else:
            done.matched += 1
            done.flagged += match.flagged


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
