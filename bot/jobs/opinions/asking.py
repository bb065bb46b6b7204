"""The daemon's job: has the language model read the likely duplicates and the near misses."""

import logging
import math
import threading
import time

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import HOUR
from bot.jobs.opinions import prompt, usage
from bot.jobs.opinions.judge import Case, Judge
from bot.jobs.opinions.server import NoOpinion
from bot.sites import question_url
from bot.store.content import posts
from bot.store.engine.database import Database
from bot.store.review import opinions
from bot.store.review.opinions import Wanted

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 30, HOUR


class OpinionAsker:
    def __init__(self, database: Database, settings: Settings, stop: threading.Event) -> None:
        self._database, self._sites, self._stop = database, settings.sites, stop
        self._cap = settings.second_opinion.daily_cap
        self._judge = Judge(database, settings, stop)
        self._is_asking, self._end = False, math.inf
        self._pause, self._paused_until = 0.0, -math.inf
        # When the last opinion came, and when each question that still lacks one last failed.
        self._answered_at = -math.inf
        self._failed_at: dict[str, float] = {}

    def ask(self, seconds: float = math.inf) -> None:
        """Until nothing is due or a request fails. It starts none after `seconds`."""
        self._end = end = time.monotonic() + seconds
        while not self._stop.is_set() and self._paused_until <= time.monotonic() < end:
            with self._database.read() as connection:
                if (one := self._next(connection)) is None:
                    return
                question = posts.by_id(connection, one.site, [one.question_id])[one.question_id]
                case = Case.of(connection, one.site, question, one.target_ids, one.as_of)
            self._ask_about(one, case)

    def is_reading(self, connection: Connection) -> bool:
        """Whether an announcement has reason to wait for it."""
        used = usage.today(connection)
        goes_on = used.has_room(self._cap) and not used.failing and time.monotonic() < self._end
        return self._is_asking or goes_on

    def _next(self, connection: Connection) -> Wanted | None:
        if not (used := usage.today(connection)).has_room(self._cap):
            return None
        wanted = (
            one
            for site in self._sites
            for one in opinions.wanted(connection, site, self._judge.model, prompt.VERSION)
            if used.has_room(self._cap * _share(one))
        )
        return max(wanted, key=self._urgency, default=None)

    def _urgency(self, one: Wanted) -> tuple[float, ...]:
        """Those that have failed go last, in turns. An announcement may wait for the newest."""
        failed_at = self._failed_at.get(_address(one), -math.inf)
        return -failed_at, -one.tries, one.flagged, one.asked_at

    def _ask_about(self, one: Wanted, case: Case) -> None:
        # The day's last request is worth waiting for, and one to a server that was failing is not.
        self._is_asking = not self._pause
        try:
            said = self._judge.read(case, _share(one))
        except NoOpinion as failure:
            if not self._stop.is_set():
                self._back_off(_address(one), case, failure)
            return
        finally:
            self._is_asking = False
        if said:
            self._pause, self._answered_at = 0, time.monotonic()
            self._failed_at.pop(_address(one), None)
            relations = ", ".join(f"{id_} {opinion.relation}" for id_, opinion in said.items())
            log.info("The language model has read %s: %s.", _address(one), relations)

    def _back_off(self, address: str, case: Case, failure: NoOpinion) -> None:
        self._pause = min(2 * self._pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        self._paused_until = time.monotonic() + self._pause
        log.warning("The language model has not read %s: %s", address, failure)
        # Whatever the failure, it is the question's if others are answered between its tries.
        fails_alone = self._failed_at.get(address, math.inf) < self._answered_at
        self._failed_at[address] = time.monotonic()
        if failure.may_be_the_pair or fails_alone:
            with self._database.write() as connection:
                for subject in self._judge.subjects(case):
                    opinions.note_try(connection, subject, None)


def _share(one: Wanted) -> float:
    return usage.FOR_LIKELY_DUPLICATES if one.flagged else usage.FOR_NEAR_MISSES


def _address(one: Wanted) -> str:
    return question_url(one.site, one.question_id)
