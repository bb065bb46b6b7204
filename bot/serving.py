"""Serves a WSGI application on loopback, from a background thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

from bot.errors import UserError


@contextmanager
def serve_on_loopback(app: WSGIApplication, port: int = 0) -> Iterator[str]:
    """Yields the server's address. Port 0 takes any free one."""
    sockets: dict[int, Any] = {}
    try:
        server: Any = create_server(app, map=sockets, host="127.0.0.1", port=port)
    except OSError as error:
        wasyncore.close_all(sockets)
        raise UserError(f"Can't listen on port {port}: {error.strerror}. Choose another.") from None
    thread = threading.Thread(target=server.run, name=f"http-{server.effective_port}", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.effective_port}"
    finally:
        server.task_dispatcher.shutdown()
        # Closed from the loop's own thread, which ends once it has no socket left.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
        thread.join(timeout=5)
