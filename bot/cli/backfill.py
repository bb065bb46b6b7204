import re
from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.options import Offline, Since, Site, Tags, Until, span_of
from bot.cli.printing import TerminalReporter
from bot.cli.signals import exit_on_sigterm
from bot.errors import UserError
from bot.services.operating import backfill as service
from bot.wording import counted, likely_duplicates


def _ray_address(text: str) -> str:
    address = text.strip()
    if address != "auto" and not re.fullmatch(r"[\w.:\[\]-]+:\d{1,5}", address):
        raise UserError(
            f"{text!r} is not a Ray address. Give HOST:PORT as `ray start --head` printed it, "
            "or auto, and run this on one of the cluster's machines."
        )
    return address


def backfill(
    context: typer.Context,
    site: Site,
    since: Since = None,
    until: Until = None,
    tags: Tags = None,
    offline: Offline = False,
    rematch: Annotated[
        bool, typer.Option("--rematch", help="Match again what is matched. Resume without it.")
    ] = False,
    hindsight: Annotated[
        bool,
        typer.Option("--hindsight", help="Use today's answers and links, and newer originals."),
    ] = False,
    ray: Annotated[
        str | None,
        typer.Option(
            "--ray",
            parser=_ray_address,
            metavar="ADDRESS",
            help="Embed and match on the Ray cluster at HOST:PORT, or auto.",
        ),
    ] = None,
) -> None:
    """Match historical questions, each as of when it was asked. Announces nothing.

    Example: bot backfill --site askubuntu --since 2024-01-01
    """
    context.with_resource(exit_on_sigterm(resumes=True))
    app, reporter = app_of(context, tags=tags), TerminalReporter()
    how = {"offline": offline, "rematch": rematch, "hindsight": hindsight}
    done, fetched_all = service.backfill(app, site, span_of(since, until), reporter, ray=ray, **how)
    searched = app.coverage(site)
    found = likely_duplicates(done.flagged)
    print(f"{site}: matched {counted(done.matched, 'question')} and found {found}. {searched}")
    if done.set_aside:
        reporter.say(
            f"Questions set aside, for the reasons above: {done.set_aside:,}. "
            "An edit, or --rematch, has them tried again."
        )
    if not fetched_all:
        raise UserError(
            "Today's quota, less what a daemon needs, ran out before everything was fetched. "
            "Run this again tomorrow, with --rematch so that today's questions meet the fuller "
            "history too. A running daemon fetches the rest by itself."
        )
