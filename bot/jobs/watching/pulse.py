"""What the daemon keeps saying about itself in the database, for any process to judge."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

from bot.domain import HOUR
from bot.jobs.attempts import Trouble
from bot.jobs.fetching.pacing import Pace
from bot.store import results
from bot.store.database import Database
from bot.store.memos import Memos

_KEY = "pulse"


@dataclass(frozen=True)
class Pulse:
    at: float
    running: bool
    poll_seconds: float
    quota_remaining: int
    # By site: since when it is watched, and when its matching last moved or had nothing to do.
    watched_since: dict[str, float]
    progress: dict[str, float]
    # By step: since when it has been failing, and why.
    failing: dict[str, tuple[float, str]]


def last_pulse(database: Database) -> Pulse | None:
    stored = Memos(database).get(_KEY)
    return Pulse(**stored) if stored else None


class Heart:
    def __init__(
        self,
        database: Database,
        sites: Sequence[str],
        progress: dict[str, float],
        troubles: Mapping[str, Trouble],
        pace: Callable[[], Pace],
    ) -> None:
        """`progress` and `troubles` are the daemon's own, and change as it works."""
        self._database, self._progress, self._troubles = database, progress, troubles
        self._watched_since = dict.fromkeys(sites, time.time())
        self._pace = pace

    def resume(self) -> Pulse | None:
        """Carries the last run's times over, so that restarts hide no stall. Returns its pulse."""
        last = last_pulse(self._database)
        with self._database.read() as connection:
            for site, now in self._watched_since.items():
                self._progress[site] = now
                if last and site in last.watched_since:
                    self._watched_since[site] = last.watched_since[site]
                    if results.count_unmatched_live(connection, site):
                        self._progress[site] = last.progress[site]
        return last

    def beat(self, running: bool = True) -> None:
        pace = self._pace()
        # A step that has had nothing to do for so long can't show that it works again.
        failing = {
            name: (trouble.since, trouble.reason)
            for name, trouble in dict(self._troubles).items()
            if time.monotonic() < trouble.retry_at + pace.poll_seconds + HOUR
        }
        times = self._watched_since, dict(self._progress)
        pulse = Pulse(
            time.time(), running, pace.poll_seconds, pace.quota.remaining, *times, failing
        )
        Memos(self._database).put(_KEY, asdict(pulse))
