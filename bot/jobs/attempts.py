"""Runs the daemon's steps so that one's failure pauses only that one."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from bot.errors import UserError
from bot.stackexchange.posting import MaybePosted, PostingError
from bot.store.engine.integrity import database_failure
from bot.wording import sentence

log = logging.getLogger(__name__)

T = TypeVar("T")

# In first pauses. A destination gets longer, since each try may cost a request to re-read.
_LONGEST_PAUSE, _LONGEST_POSTING_PAUSE = 8, 60


class Attempt(Protocol):
    def __call__(self, name: str, step: Callable[..., T], *arguments: Any) -> T | None:
        """None when the step fails, or is pausing after a failure."""


@dataclass(frozen=True)
class Failure:
    since: float
    reason: str
    pause: float
    retry_at: float  # time.monotonic()


class Retrying:
    """Logs each failure, and doubles the step's pause until it works again."""

    def __init__(self, first_pause: float, stop: threading.Event) -> None:
        self._first_pause, self._stop = first_pause, stop
        self.failures: dict[str, Failure] = {}

    def __call__(self, name: str, step: Callable[..., T], *arguments: Any) -> T | None:
        if self.is_pausing(name):
            return None
        try:
            result = step(*arguments)
        except Exception as error:
            self._pause(name, error, self.failures.get(name))
            return None
        if self.failures.pop(name, None):
            log.info("%s is no longer failing.", name)
        return result

    def inherit(self, name: str, since: float, reason: str) -> None:
        """A step that was failing in the last run is tried at once, but has failed since then."""
        self.failures[name] = Failure(since, reason, self._first_pause / 2, time.monotonic())

    def is_pausing(self, name: str) -> bool:
        failure = self.failures.get(name)
        return self._stop.is_set() or bool(failure and time.monotonic() < failure.retry_at)

    def _pause(self, name: str, error: Exception, earlier: Failure | None) -> None:
        posting = isinstance(error, PostingError) and not isinstance(error, MaybePosted)
        longest = self._first_pause * (_LONGEST_POSTING_PAUSE if posting else _LONGEST_PAUSE)
        pause = min(2 * earlier.pause, longest) if earlier else self._first_pause
        wait = max(pause, error.retry_in) if isinstance(error, PostingError) else pause
        reason = in_words(error)
        since = earlier.since if earlier else time.time()
        stated = reason or f"An unexpected {type(error).__name__}; the log has its traceback."
        self.failures[name] = Failure(since, stated, pause, time.monotonic() + wait)
        if not reason:
            log.error("%s failed, and will be tried again", name, exc_info=error)
        elif not self._stop.is_set():
            log.warning("%s: %s", name, reason)


class NoRetry:
    """Keeps the failures that an operator can mend, to raise when every step has had its turn."""

    def __init__(self) -> None:
        self._failures: dict[str, str] = {}

    def __call__(self, name: str, step: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return None if name in self._failures else step(*arguments)
        except UserError as error:
            self._failures[name] = str(error)
            return None

    def raise_failures(self) -> None:
        if self._failures:
            raise UserError(" ".join(dict.fromkeys(self._failures.values())))


def in_words(error: Exception) -> str | None:
    """None for what may be a bug."""
    if isinstance(error, UserError):
        return str(error)
    if failure := database_failure(error):
        return f"The database failed: {failure}"
    if isinstance(error, OSError):
        return sentence(f"Can't use {error.filename or 'a file'}: {error.strerror or error}")
    return None
