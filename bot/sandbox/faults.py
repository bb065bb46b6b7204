"""Failures that can be ordered up, and what they do to a reply."""

import gzip
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto

from flask import Response

HANG_SECONDS = 5
_DRIP_SECONDS = 0.05
_BOMB_MEGABYTES = 1000


class Fault(Enum):
    # Anywhere, in place of the request's effect.
    RATE_LIMITED = auto()
    CHALLENGE = auto()
    BAD_GATEWAY = auto()
    # Anywhere, after the request has had its effect.
    HANG = auto()
    DRIP = auto()
    BROKEN_OFF = auto()
    HTML = auto()
    OVERSIZED = auto()
    # Only in the API.
    UNAVAILABLE = auto()
    IP_BLOCKED = auto()
    BACKOFF = auto()
    REPEATED_PAGE = auto()
    # Only in the API's reads by id. Any other request gets a good reply.
    EMPTY_BY_ID = auto()
    SHORT_BY_ID = auto()
    # Only in chat.
    CONFLICT = auto()
    SIGNED_OUT = auto()


class Faults:
    """One service's. Each request takes the next that was ordered, or else asks `choose`."""

    def __init__(self, stopping: threading.Event) -> None:
        self.choose: Callable[[Mapping[str, str]], Fault | None] = lambda params: None
        self._ordered: deque[Fault] = deque()
        self._stopping = stopping
        self._lock = threading.Lock()

    def fail_next(self, fault: Fault, times: int = 1) -> None:
        self._ordered.extend([fault] * times)

    def take(self, params: Mapping[str, str]) -> Fault | None:
        with self._lock:
            return self._ordered.popleft() if self._ordered else self.choose(params)

    def spoil(self, fault: Fault | None, reply: Response) -> Response:
        match fault:
            case Fault.HANG:
                self._stopping.wait(HANG_SECONDS)
            case Fault.DRIP:
                return Response(self._drip(), reply.status, content_type=reply.content_type)
            case Fault.BROKEN_OFF:
                whole = reply.get_data() or b"ok"
                reply.response = iter([whole[: len(whole) // 2]])
                reply.content_length = len(whole)
            case Fault.HTML:
                return page("We are down for maintenance")
            case Fault.OVERSIZED:
                bomb = gzip.compress(b" " * 10**6) * _BOMB_MEGABYTES
                return Response(bomb, reply.status, {"Content-Encoding": "gzip"})
        return reply

    def _drip(self) -> Iterator[bytes]:
        """Until the client gives up, at which the server ends the iteration."""
        while not self._stopping.wait(_DRIP_SECONDS):
            yield b" "


def refusal(fault: Fault | None) -> Response | None:
    """What stands in front of the service, such as Cloudflare, sends in its place."""
    match fault:
        case Fault.RATE_LIMITED:
            return Response("error code: 1015", 429, mimetype="text/plain")
        case Fault.CHALLENGE:
            return page("Just a moment...", status=403)
        case Fault.BAD_GATEWAY:
            return page("Bad gateway", status=502)
    return None


def page(title: str, body: str = "", status: int = 200) -> Response:
    head = f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
    return Response(f"{head}<h1>{title}</h1>{body}", status)
