"""Matches a site's old questions, after fetching those that are not yet stored."""

from contextlib import ExitStack
from importlib.util import find_spec
from typing import TYPE_CHECKING

from bot.app import App
from bot.domain import Span
from bot.errors import UserError
from bot.jobs.fetching.backlog import fetch_lacking
from bot.jobs.fetching.fetch import connect
from bot.jobs.matching.reopening import reopen
from bot.reporting import Reporter
from bot.services.sites import require_stored
from bot.services.topics.regrouping import regroup
from bot.store.review.matches import Backlog

if TYPE_CHECKING:
    from bot.jobs.matching.backfill import Backfilled


def backfill(
    app: App,
    site: str,
    span: Span,
    reporter: Reporter,
    *,
    offline: bool = False,
    rematch: bool = False,
    hindsight: bool = False,
    ray: str | None = None,
) -> tuple["Backfilled", bool]:
    """Also returns whether the day's quota was enough to fetch everything."""
    database, settings = app.database, app.settings
    backlog = Backlog(site, span, settings.for_site(site).tags, hindsight)
    if offline:
        require_stored(app, site)
    if ray and not find_spec("ray"):
        raise UserError("--ray needs Ray. In askedbefore's folder, run `pip install '.[ray]'`.")

    app.active_version(site)
    fetched_all = offline or fetch_lacking(
        database, connect(database, settings.api), settings, backlog, reporter
    )
    # With an `App` of its own, whose indexes are gone before grouping needs the memory.
    done = _match(App(database, settings, app.data), backlog, reporter, rematch, ray)
    regroup(app, site, *backlog.tags)
    return done, fetched_all


def _match(
    app: App, backlog: Backlog, reporter: Reporter, rematch: bool, ray: str | None
) -> "Backfilled":
    from bot.jobs.matching import backfill as job
    from bot.jobs.matching.workers import Workers

    with ExitStack() as stack:
        if ray:
            from bot.jobs.matching.cluster.driver import cluster

            workers = stack.enter_context(cluster(ray, app, backlog.site, reporter))
        else:
            workers = Workers(app, backlog.site)
            _ = workers.job.matcher  # A damaged model is refused before hours of embedding.
        if rematch:
            reopen(app.database, backlog)
        return job.backfill(app, backlog, reporter, workers)
