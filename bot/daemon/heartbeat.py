"""What the daemon keeps saying about itself in the database, for any process to judge."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from bot.daemon.ages import Ages
from bot.domain import HOUR, Key
from bot.jobs.attempts import Failure
from bot.jobs.fetching.pacing import Pace
from bot.store.content import sites
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import matches

_KEY = Key[dict[str, Any]]("pulse")


@dataclass(frozen=True)
class Heartbeat:
    at: float
    running: bool
    poll_seconds: float
    quota_remaining: int
    # By site: since when it is watched, and when its matching last moved or had nothing to do.
    watched_since: dict[str, float]
    progress: dict[str, float]
    # By step: since when it has been failing, and why.
    failing: dict[str, tuple[float, str]]


def last_heartbeat(database: Database) -> Heartbeat | None:
    stored = KeyValueStore(database).get(_KEY)
    return Heartbeat(**stored) if stored else None


class HeartbeatWriter:
    def __init__(
        self,
        database: Database,
        watched: Sequence[str],
        progress: dict[str, float],
        failures: Mapping[str, Failure],
        pace: Callable[[], Pace],
    ) -> None:
        """`progress` and `failures` are the daemon's own, and change as it works."""
        self._database, self._progress, self._failures = database, progress, failures
        self._watched_since = dict.fromkeys(watched, time.time())
        self._pace, self._ages = pace, Ages()

    def resume(self) -> Heartbeat | None:
        """Carries the last run's times over, so that restarts hide no stall. Returns its report."""
        last = last_heartbeat(self._database)
        with self._database.read() as connection:
            for site, now in self._watched_since.items():
                self._progress[site] = now
                if last and site in last.watched_since:
                    self._watched_since[site] = last.watched_since[site]
                    if matches.count_unmatched_live(connection, site):
                        self._progress[site] = last.progress[site]
        return last

    def beat(self, running: bool = True) -> None:
        """Its times are by the clock as it now stands, so that setting it back hides no stall."""
        pace, redated = self._pace(), self._ages.redated
        self._redate_sites()
        # A step that has had nothing to do for so long can't show that it works again.
        failing = {
            name: (redated(f"failing {name}", failure.since), failure.reason)
            for name, failure in dict(self._failures).items()
            if time.monotonic() < failure.retry_at + pace.poll_seconds + HOUR
        }
        watched_since, progress = (
            {site: redated(f"{kind} {site}", at) for site, at in dict(times).items()}
            for kind, times in [("watched", self._watched_since), ("progress", self._progress)]
        )
        quota = pace.quota.remaining
        heartbeat = Heartbeat(
            time.time(), running, pace.poll_seconds, quota, watched_since, progress, failing
        )
        KeyValueStore(self._database).put(_KEY, asdict(heartbeat))

    def _redate_sites(self) -> None:
        with self._database.write() as connection:
            for site in sites.every(connection):
                for column, at in [("polled_at", site.polled_at), ("sized_at", site.sized_at)]:
                    if at and (redated := self._ages.redated(f"{column} {site.name}", at)) != at:
                        sites.change(connection, site.name, **{column: redated})
