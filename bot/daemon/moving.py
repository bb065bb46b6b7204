"""Moves a site from an earlier shipped version to today's. The earlier one serves meanwhile."""

import logging
import threading
from collections.abc import Iterator
from itertools import islice

from bot.app import App
from bot.jobs.matching.embed import embed_gently
from bot.jobs.matching.isolating import Isolator
from bot.store.content import sites

log = logging.getLogger(__name__)

# A few minutes' work, so that a single cycle still ends.
_BATCHES_AT_ONCE = 64


class Mover:
    def __init__(self, app: App, site: str, stop: threading.Event) -> None:
        self._app, self._site, self._stop = app, site, stop
        self._work: Iterator[None] | None = None

    def advance(self) -> None:
        # It is kept only after a good turn, since a generator that has raised is spent.
        work, self._work = self._work or self._move(), None
        if self._app.models.is_superseded(self._site):
            for _ in islice(work, _BATCHES_AT_ONCE):
                if self._stop.is_set():
                    break
            self._work = work

    def _move(self) -> Iterator[None]:
        app, site = self._app, self._site
        encoding, isolator = app.models.encoding(), Isolator(app.database, f"move {site}")
        log.info("Embedding %s for the new shipped version, which serves once that is done.", site)
        done = 0
        # The first pass may take hours, and the second is for what came meanwhile.
        for _ in range(2):
            with app.database.read() as connection:
                revision = sites.get(connection, site).revision
            yield from embed_gently(app, isolator, site, encoding, done)
            done = revision
        app.index(site, encoding).save()
        app.models.move_on(site)
        log.info("%s is now served by %s.", site, app.models.manifest(site, None).name)
