"""Runs `bot train --if-better` now and then, in its own process so that polling never waits."""

import logging
import os
import subprocess
import time
from collections.abc import Sequence

from bot.config import Settings
from bot.domain import DAY
from bot.store.database import Database
from bot.store.memos import Memos

log = logging.getLogger(__name__)


class Retrainer:
    def __init__(self, database: Database, settings: Settings, bot: Sequence[str]) -> None:
        """`bot` is the command line up to the command's name."""
        self._memos, self._settings, self._bot = Memos(database), settings, bot
        self._running: tuple[str, subprocess.Popen[str]] | None = None

    def tend(self) -> None:
        """Reports on the run that has ended, or starts one that is due. One site at a time."""
        if self._running:
            site, process = self._running
            if process.poll() is not None:
                self._running = None
                self._memos.put(_key(site), time.time())
                result = process.communicate()[0].strip() or f"exit code {process.returncode}"
                log.log(
                    logging.WARNING if process.returncode else logging.INFO, "%s: %s", site, result
                )
        elif site_due := next(filter(self._is_due, self._settings.sites), None):
            log.info("Retraining %s.", site_due)
            process = subprocess.Popen(
                [*self._bot, "train", "--site", site_due, "--if-better"],
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // 2))},
            )
            self._running = site_due, process

    def stop(self) -> None:
        """An interrupted run is due again at the next start, and goes on from its checkpoint."""
        if self._running:
            self._running[1].terminate()
            self._running[1].communicate()

    def _is_due(self, site: str) -> bool:
        if (last := self._memos.get(_key(site))) is None:
            self._memos.put(_key(site), last := time.time())
        days = self._settings.training.retrain_days
        return bool(days) and time.time() - last >= days * DAY


def _key(site: str) -> str:
    return f"last retraining {site}"
