import threading
from functools import partial
from typing import Annotated

import typer

from bot import serving
from bot.cli.context import app_of
from bot.cli.heap import keep_heap_small
from bot.cli.signals import stop_signal

_REFRESH_SECONDS = 2.0
_INDEX_SECONDS = 5.0


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: web.port.")] = None,
) -> None:
    """Serve the moderators' pages alone."""
    keep_heap_small()

    from bot.daemon.scheduling import Job, repeating
    from bot.jobs.matching.listed import ListIndexer
    from bot.jobs.refreshing import refresh_some
    from bot.web.app import create_app

    app = app_of(context)
    pages = create_app(app)
    web = app.settings.web
    port = web.port if port is None else port
    # No daemon may be there to finish what a block or the import of a list has begun.
    jobs = [
        Job("refresh", None, _REFRESH_SECONDS, partial(refresh_some, app.database)),
        Job("index", None, _INDEX_SECONDS, ListIndexer(app).index_some),
    ]
    with (
        stop_signal() as stop,
        repeating(jobs, threading.Event()),
        serving.serve(pages, web.host, port) as address,
    ):
        print(f"The queue is at {web.public_url or address}/", flush=True)
        stop.wait()
