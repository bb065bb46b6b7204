"""Runs `bot train --if-better` now and then, in its own process so that polling never waits."""

import logging
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile

from bot.config import Settings
from bot.daemon.ages import LastRuns
from bot.domain import DAY
from bot.store.engine.database import Database

log = logging.getLogger(__name__)

# Then it is taken to hang. The next try goes on from its checkpoint.
_LONGEST_RUN_SECONDS = 2 * DAY
_SECONDS_TO_STOP = 30


class Retrainer:
    def __init__(self, database: Database, settings: Settings, bot: Sequence[str]) -> None:
        """`bot` is the command line up to the command's name. It must end when its input does."""
        self._last_runs, self._settings, self._bot = LastRuns(database), settings, bot
        self._run: _Run | None = None

    def tend(self) -> None:
        """Reports on the run that has ended, or starts one that is due. One site at a time."""
        if run := self._run:
            if run.is_over():
                self._run = None
                self._report(run.site, *run.end())
        elif site := next(self._due_sites(), None):
            log.info("Retraining %s.", site)
            self._run = _Run(self._bot, site)

    def stop(self) -> None:
        """An interrupted run is due again at the next start, and goes on from its checkpoint."""
        if self._run:
            self._run.end()
            self._run = None

    def _report(self, site: str, finished: bool, words: str) -> None:
        if finished:
            log.info("%s: %s", site, words)
            self._last_runs.note(f"last retraining {site}")
        else:
            log.warning("Retraining %s failed, and will be tried again in a day. %s", site, words)
            self._last_runs.note(f"failed retraining {site}")

    def _due_sites(self) -> Iterator[str]:
        seconds, is_due = self._settings.training.retrain_days * DAY, self._last_runs.is_due
        for site in self._settings.sites:
            is_old = is_due(f"last retraining {site}", seconds, at_first=False)
            if seconds and is_old and is_due(f"failed retraining {site}", DAY):
                yield site


class _Run:
    def __init__(self, bot: Sequence[str], site: str) -> None:
        self.site, self._started = site, time.monotonic()
        # Left on the daemon's stderr, its progress would break a log in JSON.
        self._complaints = TemporaryFile("w+", errors="replace")  # noqa: SIM115
        # Not Popen's own pipe, which it closes before a stopped run has had time to unwind.
        its_end, self._lifeline = os.pipe()
        self._process = subprocess.Popen(
            [*bot, "train", "--site", site, "--if-better"],
            stdin=its_end,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // 2))},
        )
        os.close(its_end)

    def is_over(self) -> bool:
        overdue = time.monotonic() - self._started > _LONGEST_RUN_SECONDS
        return overdue or self._process.poll() is not None

    def end(self) -> tuple[bool, str]:
        """Whether it finished, and its last words."""
        self._process.terminate()
        try:
            result = self._process.communicate(timeout=_SECONDS_TO_STOP)[0].strip()
        except subprocess.TimeoutExpired:
            self._process.kill()
            result = self._process.communicate()[0].strip()
        os.close(self._lifeline)
        with self._complaints as file:
            file.seek(0)
            last_line = file.read().strip().rpartition("\n")[2]
        if not self._process.returncode:
            return True, result
        return False, f"Exit code {self._process.returncode}. {last_line}"
