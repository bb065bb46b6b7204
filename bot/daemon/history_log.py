"""Logs what a site's history will cost before it is fetched, and how far it has come."""

import logging
import time

from bot.app import App
from bot.jobs.fetching.estimate import stored_estimates
from bot.stackexchange.api.site_api import Api

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 60


class HistoryLog:
    def __init__(self, app: App, api: Api) -> None:
        self._app, self._api = app, api
        self._last_lines: dict[str, tuple[float, str]] = {}

    def note(self, site: str, at_once: bool = False) -> None:
        """It repeats nothing, and is silent on a history that was finished before it started."""
        at, last = self._last_lines.get(site, (None, None))
        if not at_once and at is not None and time.monotonic() - at < _SECONDS_BETWEEN_LINES:
            return
        settings, quota = self._app.settings, self._api.throttle.quota()
        with self._app.database.read() as connection:
            estimate = stored_estimates(connection, settings, quota, settings.sites).get(site)
        if estimate and (last or estimate.requests) and str(estimate) != last:
            log.info("History of %s: %s.", site, estimate)
            self._last_lines[site] = time.monotonic(), str(estimate)
