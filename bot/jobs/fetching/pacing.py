"""Shares the daily quota: polling first, then re-reading, and history gets what is left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bot.config import PollingSettings, Settings
from bot.domain import DAY
from bot.stackexchange.api.throttle import KEYLESS_QUOTA, Quota

_POLLING_SHARE = 0.45
_REREADING_SHARE = 0.12
# Of re-reading's share, for the pairs that are about to be announced.
_ANNOUNCING_REQUESTS = 18
# For second pages, retries, confirming deletions and the daily count of each site.
_SLACK = 1.08


@dataclass(frozen=True)
class Pace:
    polling: PollingSettings
    quota: Quota
    sites: int
    requests_a_poll: int
    announces: bool = False

    @classmethod
    def of(
        cls, settings: Settings, quota: Quota, sites: Sequence[str], announces: bool = False
    ) -> Self:
        # The API can't be asked for any of several tags, so each is polled on its own.
        requests = sum(max(1, len(settings.for_site(site).tags)) for site in sites)
        return cls(settings.polling, quota, len(sites), requests, announces)

    @property
    def poll_seconds(self) -> float:
        affordable = DAY * self.requests_a_poll / (_POLLING_SHARE * self.quota.maximum)
        return max(self.polling.interval_seconds, affordable)

    @property
    def requests_a_reread(self) -> int:
        return 1 if self.quota.maximum <= KEYLESS_QUOTA else 5

    @property
    def reread_seconds(self) -> float:
        requests = self.sites * self.requests_a_reread
        affordable = DAY * requests / (_REREADING_SHARE * self.quota.maximum - self._checks)
        return max(self.polling.reread_interval_seconds, affordable)

    @property
    def spare_requests(self) -> int:
        """What remains beyond a whole day's watching, since the hour of renewal is unknown."""
        polls = self.requests_a_poll * DAY / self.poll_seconds
        rereads = self.sites * self.requests_a_reread * DAY / self.reread_seconds
        return max(0, self.quota.remaining - math.ceil((polls + rereads + self._checks) * _SLACK))

    @property
    def _checks(self) -> float:
        return self.announces * min(_ANNOUNCING_REQUESTS, _REREADING_SHARE * self.quota.maximum / 2)
