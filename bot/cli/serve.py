from typing import Annotated

import typer

from bot import serving
from bot.cli.context import app_of
from bot.cli.heap import share_one_heap
from bot.cli.signals import stop_signal


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: web.port.")] = None,
) -> None:
    """Serve the moderators' pages alone."""
    share_one_heap()

    from bot.web.app import create_app

    app = app_of(context)
    pages = create_app(app)
    web = app.settings.web
    port = web.port if port is None else port
    with stop_signal() as stop, serving.serve(pages, web.host, port) as address:
        print(f"The queue is at {web.public_url or address}/", flush=True)
        stop.wait()
