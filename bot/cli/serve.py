from typing import Annotated

import typer

from bot.cli.context import stop_signal, workspace_of
from bot.serving import serve_on_loopback


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: web.port.")] = None,
) -> None:
    """Serve the queue page alone, on loopback."""
    from bot.web.app import create_app

    workspace = workspace_of(context)
    app = create_app(workspace.database, workspace.settings)
    port = workspace.settings.web.port if port is None else port
    with stop_signal() as stop, serve_on_loopback(app, port) as address:
        print(f"The queue is at {address}/", flush=True)
        stop.wait()
