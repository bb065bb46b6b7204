import logging
import sys
from typing import Annotated

import typer

from bot.cli.context import Workspace, workspace_of
from bot.cli.heap import share_one_heap
from bot.cli.options import Sites, Tags
from bot.cli.signals import exit_on_sigterm, stop_signal
from bot.errors import UserError
from bot.matching.coverage import coverage
from bot.review import relay
from bot.serving import serve
from bot.store import queue

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
    sites: Sites = None,
    tags: Tags = None,
    once: Annotated[bool, typer.Option("--once", help="Make one full cycle and exit.")] = False,
) -> None:
    """Watch sites: match new questions, announce the flagged ones, and serve the moderators' pages.

    Example: bot run --site askubuntu
    """
    share_one_heap()
    context.with_resource(exit_on_sigterm())
    workspace = workspace_of(context, sites=sites, tags=tags)
    settings = workspace.settings
    if not settings.sites:
        raise UserError("There is no site to watch. Give --site, or set `sites` in the config.")

    from bot.jobs.watching.daemon import Daemon
    from bot.jobs.watching.retrain import Retrainer
    from bot.web.app import create_app

    engine = workspace.engine()
    if once:
        Daemon(engine).run_once()
        _print_summary(workspace)
        return
    config = ["--config", str(context.obj.config)] if context.obj.config else []
    bot = [sys.executable, "-P", "-m", "bot", *config, "--data", str(workspace.data)]
    daemon = Daemon(engine, Retrainer(workspace.database, settings, bot))
    app = create_app(workspace.database, settings, lambda: engine)
    daemon.check_sites()
    with (
        stop_signal() as stop,
        daemon.running(),
        serve(app, settings.web.host, settings.web.port) as address,
        relay.offer(engine),
    ):
        log.info("Polling %s every %.4g s.", ", ".join(settings.sites), daemon.pace().poll_seconds)
        if not (settings.chat.room or settings.announce):
            log.info("No room or webhook is set, so nothing will be announced.")
        print(f"The queue is at {settings.web.public_url or address}/", flush=True)
        stop.wait()
        log.info("Finishing the steps under way.")


def _print_summary(workspace: Workspace) -> None:
    with workspace.database.read() as connection:
        for site in workspace.settings.sites:
            queued = queue.count_flagged(connection, site)
            searched = coverage(connection, workspace.settings, site)
            print(f"{site}: {queued:,} flagged questions in the queue. {searched}")
