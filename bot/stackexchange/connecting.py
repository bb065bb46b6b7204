"""Notes a failure to connect, after which a request surely did not arrive.

The errors don't tell: the same ones come from a proxy or from TLS when a reply is lost.
"""

import threading
from functools import cache
from typing import Any

from requests.adapters import HTTPAdapter

_this_thread = threading.local()


def failed_to_connect() -> bool:
    """In this thread, which makes one request. Tunnels and handshakes are part of connecting."""
    return getattr(_this_thread, "failed", False)


class NotingAdapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _noting(type(pool).ConnectionCls)
        return pool


@cache
def _noting(kind: Any) -> Any:
    class Connection(kind):
        def connect(self) -> None:
            try:
                super().connect()
            except Exception:
                _this_thread.failed = True
                raise

    return Connection
