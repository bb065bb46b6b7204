"""When the API may next be asked. Everything here follows real time and outlives a restart."""

import hashlib
import re
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypedDict, TypeVar

from bot.domain import DAY, HOUR, Key, date_text
from bot.errors import UserError
from bot.stackexchange import deadlines
from bot.stackexchange.deadlines import seconds_left
from bot.wording import counted

KEYLESS_QUOTA = 300
KEYED_QUOTA = 10_000
# Calls made exactly when a backoff ends have been seen to fail.
_BACKOFF_MARGIN_SECONDS = 2
# A reply that never arrived may have carried a backoff, and ten seconds is the usual one.
UNSEEN_BACKOFF_SECONDS = 10
# A request that began longer ago has ended, and so has any backoff that it brought.
_LONGEST_REQUEST_SECONDS = 600
# A third of the rate at which the API drops an address.
_SECONDS_BETWEEN_REQUESTS = 0.1
_SECONDS_BETWEEN_LOOKS = 0.05
# A process's own clients queue here, so that only one of them competes with other processes.
_TURNS: dict[str, threading.Lock] = {}

T = TypeVar("T")
# A deadline, and the reason for it.
_Hold = dict[str, Any]


class _SeenQuota(TypedDict):
    maximum: int
    remaining: int
    at: float


class KeyValues(Protocol):
    def get(self, key: Key[T]) -> T | None: ...
    def put(self, key: Key[T], value: T | None) -> None: ...
    def exclusive(self, name: str) -> AbstractContextManager[None]: ...


class ApiError(UserError):
    """The API refused a request, and would refuse it again."""


class ApiUnavailable(ApiError):
    """The same request may work later."""


class OutcomeUnknown(ApiUnavailable):
    """The request may have had its effect."""


class AccessTokenRefused(ApiError):
    """The person's token has expired, was revoked, or is another app's."""


class KeyRefused(ApiError):
    """The app's key has expired, or is wrong."""


@dataclass(frozen=True)
class Quota:
    maximum: int
    remaining: int


class Throttle:
    def __init__(
        self,
        store: KeyValues,
        api_url: str,
        has_key: bool,
        patience_seconds: float = 90,
        stop: threading.Event | None = None,
        token: str = "",
    ) -> None:
        self.store = store
        self._url = api_url
        self._has_key = has_key
        self._patience = patience_seconds
        self.stop = stop or threading.Event()
        self._is_personal = bool(token)
        # A key brings a quota of its own, so adding one must end a keyless hold. So does a token.
        spender = "keyed" if has_key else "keyless"
        if token:
            spender = f"token {hashlib.sha256(token.encode()).hexdigest()[:16]}"
        self._quota_key = Key[_SeenQuota](f"quota {api_url} {spender}")
        self._hold_key = Key[_Hold](f"hold {self._quota_key}")
        # Writes meet blocks that reads don't, so one that a person meets leaves the daemon alone.
        self._block_key = Key[_Hold](f"hold {api_url} people") if token else self._hold_key
        self._spacing = threading.Lock()
        self._next_slot = 0.0
        # A wait that a full disk kept from being stored must still be kept.
        self._unstored: dict[str, _Hold] = {}

    def quota(self) -> Quota:
        seen = self.store.get(self._quota_key)
        if seen is None:
            whole = KEYED_QUOTA if self._has_key else KEYLESS_QUOTA
            return Quota(whole, whole)
        # After the clock is set back, the figure's age is unknown. The next reply brings a new one.
        renewed = not 0 <= time.time() - seen["at"] < DAY
        return Quota(seen["maximum"], seen["maximum"] if renewed else max(0, seen["remaining"]))

    def note_quota(self, maximum: int, remaining: int) -> None:
        if not self._is_personal:  # Nothing is planned by those, and each sign-in would add one.
            seen = _SeenQuota(maximum=maximum, remaining=remaining, at=time.time())
            self.store.put(self._quota_key, seen)
        if remaining <= 0:
            # Nothing says when the quota renews. Asking again gets either data or the exact wait.
            cure = "" if self._has_key else " (setting api.key raises it to 10,000)"
            whose = "your" if self._is_personal else "the"
            self.hold(
                HOUR, f"{whose} daily quota of {counted(maximum, 'request')} is used up{cure}"
            )

    def back_off(self, method: str, seconds: float, reason: str) -> None:
        """Holds for every site, since nothing says that a backoff is for one alone."""
        self._extend(self._backoff_key(method), seconds + _BACKOFF_MARGIN_SECONDS, reason)

    def hold(self, seconds: float, reason: str) -> None:
        """Holds every method, for whoever spends this quota."""
        self._extend(self._hold_key, seconds, reason)

    def block(self, seconds: float, reason: str) -> None:
        """Like `hold`, but what one person meets holds for them all, as they share an address."""
        self._extend(self._block_key, seconds, reason)

    @contextmanager
    def turn(self, method: str, lateness: float = 0) -> Iterator[None]:
        """For one request. Sleeps through a short wait and `lateness`, and raises at a long one."""
        while True:
            self._wait_out_holds(method, lateness)
            with self._only_caller(method):
                self._space_out()
                self._allow_for_a_lost_reply(method)
                if not self._longest_wait(method)[0]:
                    self._forget_ended(method)
                    with self._in_flight(method):
                        yield
                    return

    @contextmanager
    def _in_flight(self, method: str) -> Iterator[None]:
        """Leaves its mark unless the reply was dealt with. A killed process can't say so later."""
        key = self._flight_key(method)
        self.store.put(key, deadlines.after(_LONGEST_REQUEST_SECONDS))
        try:
            yield
        except ApiError:
            self.store.put(key, None)
            raise
        self.store.put(key, None)

    def _allow_for_a_lost_reply(self, method: str) -> None:
        """Only the method's one caller may ask, so a mark that it finds is of no live request."""
        if mark := self.store.get(key := self._flight_key(method)):
            if seconds_left(mark):
                reason = "a request was cut short, and its reply may have asked for a pause"
                self.back_off(method, UNSEEN_BACKOFF_SECONDS, reason)
            self.store.put(key, None)

    @contextmanager
    def _only_caller(self, method: str) -> Iterator[None]:
        """A second call in flight could break the backoff that the first is about to bring."""
        busy = ApiUnavailable(
            "An earlier request to the API, perhaps another `bot` command's, has yet to end."
        )
        deadline = time.monotonic() + self._patience
        turn = _TURNS.setdefault(self._backoff_key(method), threading.Lock())
        name = "-".join(["api", *re.findall(r"\w+", method)])
        if not turn.acquire(timeout=self._patience):
            raise busy
        with ExitStack() as held:
            held.callback(turn.release)
            while True:
                with suppress(UserError):
                    held.enter_context(self.store.exclusive(name))
                    break
                if time.monotonic() > deadline or self.stop.wait(_SECONDS_BETWEEN_LOOKS):
                    raise busy
            yield

    def _wait_out_holds(self, method: str, lateness: float) -> None:
        while True:
            seconds, reason = self._longest_wait(method)
            if not seconds:
                return
            if seconds > self._patience or self.stop.wait(seconds + lateness):
                until = date_text(time.time() + seconds, "%Y-%m-%d %H:%M:%S")
                raise ApiUnavailable(f"The API must wait until {until} UTC: {reason}.")

    def _space_out(self) -> None:
        with self._spacing:
            if self.stop.wait(max(0, self._next_slot - time.monotonic())):
                raise ApiUnavailable("The bot is stopping.")
            self._next_slot = time.monotonic() + _SECONDS_BETWEEN_REQUESTS

    def _extend(self, key: Key[_Hold], seconds: float, reason: str) -> None:
        hold = deadlines.after(seconds) | {"reason": reason}
        self._unstored[key] = hold = max(hold, self._unstored.get(key, hold), key=seconds_left)
        stored = self.store.get(key)
        if not stored or seconds_left(hold) > seconds_left(stored):
            self.store.put(key, hold)
        self._unstored.pop(key, None)

    def _longest_wait(self, method: str) -> tuple[float, str]:
        """Its seconds, and the reason."""
        keys = self._keys(method)
        holds = filter(None, [*map(self._unstored.get, keys), *map(self.store.get, keys)])
        return max(((seconds_left(hold), hold["reason"]) for hold in holds), default=(0, ""))

    def _forget_ended(self, method: str) -> None:
        """Or a reboot with the clock set back could bring them to life again."""
        for key in self._keys(method):
            if (hold := self.store.get(key)) and not seconds_left(hold):
                self.store.put(key, None)

    def _keys(self, method: str) -> set[Key[_Hold]]:
        return {self._backoff_key(method), self._hold_key, self._block_key}

    def _flight_key(self, method: str) -> Key[_Hold]:
        return Key(f"in flight {self._url}{method}")

    def _backoff_key(self, method: str) -> Key[_Hold]:
        return Key(f"hold {self._url}{method}")
