"""A session of the `requests` library that knows whether a failed request can have arrived."""

import threading
from functools import cache
from typing import Any

import requests
from requests.adapters import HTTPAdapter

# Each request has a thread of its own.
_this_thread = threading.local()


class Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        for scheme in ("http://", "https://"):
            self.mount(scheme, _NotingAdapter())

    @property
    def failed_to_connect(self) -> bool:
        """For this thread's request."""
        return getattr(_this_thread, "failed_to_connect", False)


class _NotingAdapter(HTTPAdapter):
    """Notes a failure to connect, tunnel or shake hands, after which a request did not arrive.

    The errors don't tell: the same ones come from a proxy or from TLS when a reply is lost.
    """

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
                _this_thread.failed_to_connect = True
                raise

    return Connection
