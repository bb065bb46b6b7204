"""When the API may next be asked. Everything here follows real time and outlives a restart."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Protocol

from bot.domain import DAY, HOUR, date_text
from bot.errors import UserError

KEYLESS_QUOTA = 300
KEYED_QUOTA = 10_000
# Calls made exactly when a backoff ends have been seen to fail.
_BACKOFF_MARGIN_SECONDS = 2
# A third of the rate at which the API drops an address.
_SECONDS_BETWEEN_REQUESTS = 0.1
_EVERY_METHOD = "*"
_UNTIL = itemgetter("until")
_SECONDS_BETWEEN_LOOKS = 0.05
# A process's own clients queue here, so that only one of them competes with other processes.
_TURNS: dict[str, threading.Lock] = {}


class Memory(Protocol):
    def get(self, key: str) -> Any: ...
    def put(self, key: str, value: Any) -> None: ...
    def exclusive(self, name: str) -> AbstractContextManager[None]: ...


class ApiError(UserError):
    """The API refused a request, and would refuse it again."""


class ApiUnavailable(ApiError):
    """The same request may work later."""


class OutcomeUnknown(ApiUnavailable):
    """The request may have had its effect."""


class TokenRefused(ApiError):
    """The person's token has expired, or was revoked."""


@dataclass(frozen=True)
class Quota:
    maximum: int
    remaining: int


class Throttle:
    def __init__(
        self,
        memory: Memory,
        api_url: str,
        has_key: bool,
        patience_seconds: float = 90,
        stop: threading.Event | None = None,
        for_token: bool = False,
    ) -> None:
        self._memory = memory
        self._url = api_url
        self._has_key = has_key
        self._patience = patience_seconds
        self.stop = stop or threading.Event()
        # What people do with their tokens comes out of other quotas than the daemon's.
        spender = "tokens" if for_token else "keyed" if has_key else "keyless"
        self._quota_key = f"quota {api_url} {spender}"
        self._spacing = threading.Lock()
        self._next_slot = 0.0
        # A wait that a full disk kept from being stored must still be kept.
        self._unstored: dict[str, Any] = {}

    def quota(self) -> Quota:
        seen = self._memory.get(self._quota_key)
        if seen is None:
            return Quota(*[KEYED_QUOTA if self._has_key else KEYLESS_QUOTA] * 2)
        renewed = time.time() - seen["at"] >= DAY
        return Quota(seen["maximum"], seen["maximum"] if renewed else max(0, seen["remaining"]))

    def note_quota(self, maximum: int, remaining: int) -> None:
        seen = {"maximum": maximum, "remaining": remaining, "at": time.time()}
        self._memory.put(self._quota_key, seen)
        if remaining <= 0:
            # Nothing says when the quota renews. Asking again gets either data or the exact wait.
            cure = "" if self._has_key else " (setting api.key raises it to 10,000)"
            self.hold(HOUR, f"the daily quota of {maximum} requests is used up{cure}")

    def back_off(self, method: str, seconds: float, reason: str) -> None:
        """Holds for every site, since nothing says that a backoff is for one alone."""
        self._extend(method, seconds + _BACKOFF_MARGIN_SECONDS, reason)

    def hold(self, seconds: float, reason: str) -> None:
        self._extend(_EVERY_METHOD, seconds, reason)

    @contextmanager
    def turn(self, method: str, lateness: float = 0) -> Iterator[None]:
        """For one request. Sleeps through a short wait and `lateness`, and raises at a long one."""
        while True:
            self._wait_out_holds(method, lateness)
            with self._only_caller(method):
                self._space_out()
                if self._longest_hold(method)["until"] <= time.time():
                    yield
                    return

    @contextmanager
    def _only_caller(self, method: str) -> Iterator[None]:
        """A second call in flight could break the backoff that the first is about to bring."""
        busy = ApiUnavailable(
            "An earlier request to the API, perhaps another `bot` command's, has yet to end."
        )
        deadline = time.monotonic() + self._patience
        turn = _TURNS.setdefault(self._hold_key(method), threading.Lock())
        name = "-".join(["api", *re.findall(r"\w+", method)])
        if not turn.acquire(timeout=self._patience):
            raise busy
        with ExitStack() as held:
            held.callback(turn.release)
            while True:
                with suppress(UserError):
                    held.enter_context(self._memory.exclusive(name))
                    break
                if time.monotonic() > deadline or self.stop.wait(_SECONDS_BETWEEN_LOOKS):
                    raise busy
            yield

    def _wait_out_holds(self, method: str, lateness: float) -> None:
        while (seconds := (hold := self._longest_hold(method))["until"] - time.time()) > 0:
            if seconds > self._patience or self.stop.wait(seconds + lateness):
                until = date_text(hold["until"], "%Y-%m-%d %H:%M:%S")
                raise ApiUnavailable(f"The API must wait until {until} UTC: {hold['reason']}.")

    def _space_out(self) -> None:
        with self._spacing:
            if self.stop.wait(max(0, self._next_slot - time.monotonic())):
                raise ApiUnavailable("The bot is stopping.")
            self._next_slot = time.monotonic() + _SECONDS_BETWEEN_REQUESTS

    def _extend(self, method: str, seconds: float, reason: str) -> None:
        hold = {"until": time.time() + seconds, "seconds": seconds, "reason": reason}
        self._unstored[method] = max(hold, self._unstored.get(method, hold), key=_UNTIL)
        if hold["until"] > self._stored_hold(method)["until"]:
            self._memory.put(self._hold_key(method), hold)
        self._unstored.pop(method, None)

    def _longest_hold(self, method: str) -> Any:
        scopes = (method, _EVERY_METHOD)
        unstored = filter(None, map(self._unstored.get, scopes))
        return max(*unstored, *map(self._stored_hold, scopes), key=_UNTIL)

    def _stored_hold(self, method: str) -> Any:
        hold = self._memory.get(self._hold_key(method)) or {"until": 0}
        # After the clock is set back, it would last that much longer, through any restart.
        if hold["until"] > (latest := time.time() + hold.get("seconds", DAY)):
            self._memory.put(self._hold_key(method), hold := hold | {"until": latest})
        return hold

    def _hold_key(self, method: str) -> str:
        # A key brings a quota of its own, so adding one must end a keyless hold.
        scope = self._quota_key if method == _EVERY_METHOD else f"{self._url}{method}"
        return f"hold {scope}"
