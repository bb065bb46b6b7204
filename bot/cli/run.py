import logging
import sys
from typing import Annotated

import typer

from bot.app import App
from bot.cli.context import app_of
from bot.cli.heap import keep_heap_small
from bot.cli.options import Sites, Tags
from bot.cli.signals import exit_on_sigterm, stop_signal
from bot.errors import UserError
from bot.services.operating.status import site_counts
from bot.serving import serve
from bot.wording import likely_duplicates

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
    sites: Sites = None,
    tags: Tags = None,
    once: Annotated[bool, typer.Option("--once", help="Make one full cycle and exit.")] = False,
) -> None:
    """Watch sites: match new questions, announce likely duplicates, and serve the pages.

    Example: bot run --site askubuntu
    """
    keep_heap_small()
    # A daemon has no end to fall short of, so being stopped is its success.
    context.with_resource(exit_on_sigterm(resumes=True) if once else exit_on_sigterm(0))
    app = app_of(context, sites=sites, tags=tags)
    settings = app.settings
    if not settings.sites:
        raise UserError("There is no site to watch. Give --site, or set `sites` in the config.")

    from bot.daemon.daemon import Daemon
    from bot.daemon.retrain import Retrainer
    from bot.web.app import create_app

    if once:
        Daemon(app).run_once()
        _print_summary(app)
        return
    config = ["--config", str(context.obj.config)] if context.obj.config else []
    bot = [sys.executable, "-P", "-m", "bot.cli.attached", *config, "--data", str(app.data)]
    daemon = Daemon(app, Retrainer(app.database, settings, bot))
    pages = create_app(app)
    daemon.check_sites()
    with (
        stop_signal() as stop,
        daemon.running(),
        serve(pages, settings.web.host, settings.web.port) as address,
    ):
        log.info("Polling %s every %.4g s.", ", ".join(settings.sites), daemon.pace().poll_seconds)
        if not (settings.chat.room or settings.announce):
            log.info("No room or webhook is set, so nothing will be announced.")
        print(f"The queue is at {settings.web.public_url or address}/", flush=True)
        stop.wait()
        log.info("Finishing the steps under way.")


def _print_summary(app: App) -> None:
    counts = site_counts(app)
    for site in app.settings.sites:
        searched, queued = app.coverage(site), counts[site].queued_questions
        print(f"{site}: {likely_duplicates(queued)} in the queue. {searched}")
