"""Recalibrates each site once a day, in the gaps between live matching."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.app import App
from bot.daemon.scheduling import LastRuns
from bot.domain import DAY
from bot.matching.coverage import MOSTLY_SEARCHED
from bot.reporting import Advance, Reporter
from bot.store import results
from bot.training.recalibrate import recalibrate

log = logging.getLogger(__name__)

# A queue that never empties must not put recalibration off for ever.
_LONGEST_PAUSE_SECONDS = 60


class _Stopped(Exception):
    pass


class Recalibrator(Reporter):
    def __init__(self, app: App, stop: threading.Event) -> None:
        self._app, self._stop, self._last_runs = app, stop, LastRuns(app.database)

    def tend(self, site: str) -> None:
        app, key = self._app, f"last recalibration {site}"
        if not app.settings.training.recalibrate:
            return
        if not self._last_runs.is_due(key, DAY, at_first=False):
            return
        # First, so that a run which fails, or kills the process, is not repeated all day.
        self._last_runs.note(key)
        if not app.models.manifest(site, app.models.serving(site)).judges:
            return
        coverage = app.coverage(site)
        if coverage.indexed < coverage.stored * MOSTLY_SEARCHED:
            log.info("%s: Recalibration waits until the stored questions are indexed.", site)
            return
        with suppress(_Stopped):
            log.info("%s: %s", site, recalibrate(app, site, self).summary)

    @contextmanager
    def task(self, description: str, total: int) -> Iterator[Advance]:
        yield self._give_way

    def _give_way(self, amount: int) -> None:
        for _ in range(_LONGEST_PAUSE_SECONDS):
            if not self._is_anything_waiting() or self._stop.wait(1):
                break
        if self._stop.is_set():
            raise _Stopped

    def _is_anything_waiting(self) -> bool:
        with self._app.database.read() as connection:
            watched = self._app.settings.sites
            return any(results.count_unmatched_live(connection, site) for site in watched)
