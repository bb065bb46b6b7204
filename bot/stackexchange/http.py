"""HTTP requests that end: by a deadline, at a size, or soon after the process is told to stop."""

import json
import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from requests import Response

    from bot.stackexchange.session import Session

USER_AGENT = "askedbefore (a duplicate finder for moderators)"
# One to connect, one for the first byte, and one for the rest.
_TIMEOUTS_IN_ALL = 3
_SECONDS_TO_FINISH_ON_STOP = 5
_CHUNK = 2**16

# Its warnings and debug lines quote the address, which may hold a key or be a secret.
logging.getLogger("urllib3").setLevel(logging.ERROR)


class NoReply(Exception):
    """Its text never quotes the address."""

    def __init__(self, reason: str, sent: bool = True) -> None:
        super().__init__(reason)
        self.sent = sent


@dataclass(frozen=True)
class Received:
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    def json(self) -> Any:
        """None when it is something else."""
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            return None


class Client:
    def __init__(
        self,
        timeout: float,
        largest: int,
        stop: threading.Event | None = None,
        seconds_on_stop: float = _SECONDS_TO_FINISH_ON_STOP,
    ) -> None:
        """`largest` counts a reply's bytes after decompression."""
        # Slow to import, and many commands make no request.
        from bot.stackexchange.session import Session

        self._timeout, self._largest, self._stop = timeout, largest, stop or threading.Event()
        self._seconds_on_stop = seconds_on_stop
        self._session = Session()
        self._session.headers["User-Agent"] = USER_AGENT
        self.cookies = self._session.cookies

    def request(self, verb: str, url: str, redirects: bool = False, **options: Any) -> Received:
        # A socket's timeout starts again with each byte, and doesn't cover looking up a name.
        # So the request runs in a thread that can be left behind.
        exchange = _Exchange(self._largest)
        options |= {"timeout": self._timeout, "allow_redirects": redirects}
        arguments = (self._session, verb, url, options)
        threading.Thread(target=exchange.run, args=arguments, daemon=True).start()
        seconds = self._timeout * _TIMEOUTS_IN_ALL
        deadline = time.monotonic() + seconds
        while not wait([exchange.outcome], timeout=0.1).done:
            if self._stop.is_set():
                deadline = min(deadline, time.monotonic() + self._seconds_on_stop)
            if time.monotonic() > deadline:
                exchange.abandon()
                stopped = self._stop.is_set()
                raise NoReply("the bot stopped" if stopped else f"unfinished after {seconds:g} s")
        return exchange.outcome.result()


class _Exchange:
    def __init__(self, largest: int) -> None:
        self.outcome: Future[Received] = Future()
        self._largest = largest
        self._abandoned = False
        self._response: Response | None = None
        self._content = bytearray()

    def run(self, session: "Session", verb: str, url: str, options: Any) -> None:
        try:
            # In a hook, because the library would read a redirect's body without any limit.
            hooks = {"response": self._read}
            response = session.request(verb, url, stream=True, hooks=hooks, **options)
            self.outcome.set_result(
                Received(response.status_code, response.headers, bytes(self._content))
            )
        except NoReply as error:
            self.outcome.set_exception(error)
        except Exception as error:
            sent = not session.failed_to_connect
            self.outcome.set_exception(NoReply(type(error).__name__, sent))
        finally:
            self._content.clear()

    def abandon(self) -> None:
        self._abandoned = True
        if self._response is not None:
            with suppress(OSError, RuntimeError, ValueError):  # It has just ended by itself.
                self._response.raw.shutdown()

    def _read(self, response: "Response", **_: object) -> None:
        self._response = response
        self._content.clear()
        with response:
            if self._abandoned:
                raise NoReply("abandoned")
            for chunk in response.iter_content(_CHUNK):
                self._content += chunk
                if len(self._content) > self._largest:
                    raise NoReply(f"it ran past the limit of {self._largest / 1e6:g} MB")
