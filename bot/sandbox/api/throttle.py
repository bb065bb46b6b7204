"""The API's three limits: requests a second, the daily quota and `backoff`. All in real time."""

import math
import time
from collections import Counter, deque

from bot.domain import DAY
from bot.sandbox.api.errors import ApiError, ErrorId, blocked_for
from bot.sandbox.people import Grant
from bot.sandbox.rules import Rules

_FLOOD_BAN_SECONDS = 30


class Throttle:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._last_second: deque[float] = deque()
        self._banned_until = -math.inf
        self._spent: Counter[int | str] = Counter()
        self._quota_resets_at = time.monotonic() + DAY
        self._backoff_until: dict[str, float] = {}
        self._good_replies = 0

    def admits_request(self) -> bool:
        now = time.monotonic()
        self._last_second.append(now)
        while self._last_second[0] <= now - 1:
            self._last_second.popleft()
        if len(self._last_second) > self._rules.requests_per_second:
            self._banned_until = now + _FLOOD_BAN_SECONDS
        return now >= self._banned_until

    def spend_quota(self, is_known: bool, grant: Grant | None) -> dict[str, int]:
        """Returns the wrapper's quota fields. A person's tokens share a quota of their own."""
        spender = grant.person.account_id if grant else "the app" if is_known else "anyone"
        now = time.monotonic()
        if now >= self._quota_resets_at:
            self._spent.clear()
            self._quota_resets_at = now + DAY
        quota = self._rules.key_quota if is_known else self._rules.keyless_quota
        if self._spent[spender] >= quota:
            raise blocked_for(math.ceil(self._quota_resets_at - now))
        self._spent[spender] += 1
        return {"quota_max": quota, "quota_remaining": quota - self._spent[spender]}

    def is_backing_off(self, route: str) -> bool:
        return time.monotonic() < self._backoff_until.get(route, -math.inf)

    def refuse_during_backoff(self, route: str) -> None:
        if self.is_backing_off(route):
            raise ApiError(ErrorId.THROTTLE_VIOLATION, "Violation of backoff parameter")

    def backoff_for_reply(self, route: str, forced: bool) -> int | None:
        self._good_replies += 1
        every = self._rules.backoff_every
        if not forced and not (every and self._good_replies % every == 0):
            return None
        self._backoff_until[route] = time.monotonic() + self._rules.backoff_seconds
        return self._rules.backoff_seconds
