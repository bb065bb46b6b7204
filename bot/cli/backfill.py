from typing import Annotated

import typer

from bot.cli.context import workspace_of
from bot.cli.options import Since, Site, Tags, Until, span_of
from bot.cli.printing import TerminalReporter
from bot.errors import UserError
from bot.jobs.fetch import connect
from bot.matching.coverage import coverage
from bot.store import sites
from bot.store.results import Backlog


def backfill(
    context: typer.Context,
    site: Site,
    since: Since = None,
    until: Until = None,
    tags: Tags = None,
    offline: Annotated[bool, typer.Option("--offline", help="Use only what is stored.")] = False,
    rematch: Annotated[
        bool, typer.Option("--rematch", help="Match again what is matched. Resume without it.")
    ] = False,
    hindsight: Annotated[
        bool,
        typer.Option("--hindsight", help="Use today's answers and links, and newer originals."),
    ] = False,
) -> None:
    """Match historical questions, newest first, each as of when it was asked. Announces nothing.

    Example: bot backfill --site askubuntu --since 2024-01-01
    """
    workspace, reporter = workspace_of(context, tags=tags), TerminalReporter()
    database, settings = workspace.database, workspace.settings
    backlog = Backlog(site, span_of(since, until), settings.tags, hindsight)
    if offline:
        with database.read() as connection:
            sites.get(connection, site)

    from bot.jobs import backfill as job

    engine = workspace.engine()
    engine.active_version(site)
    fetched_all = offline or job.fetch_lacking(
        database, connect(database, settings.api), settings, backlog, reporter
    )
    if rematch:
        with database.write() as connection:
            backlog.reopen(connection)
    done = job.backfill(engine, backlog, reporter)
    with database.read() as connection:
        searched = coverage(connection, settings, site)
    print(f"{site}: matched {done.matched:,} questions and flagged {done.flagged:,}. {searched}")
    if not fetched_all:
        raise UserError(
            "Today's quota, less what a daemon needs, ran out before everything was fetched. "
            "Run this again tomorrow, with --rematch so that today's questions meet the fuller "
            "history too. A running daemon fetches the rest by itself."
        )
