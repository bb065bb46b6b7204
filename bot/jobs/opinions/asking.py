"""Asks a language model about the pairs near or above the flagging line, one at a time."""

import logging
import math
import threading
import time

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import HOUR, Key
from bot.jobs.opinions import prompt, usage
from bot.jobs.opinions.server import NoOpinion, OptionRefused, Server
from bot.sites import question_url
from bot.stackexchange import deadlines
from bot.store.content import posts
from bot.store.engine.database import Database
from bot.store.operating import key_values
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import opinions
from bot.store.review.opinions import Subject, Wanted

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 30, HOUR
# The options that the server has refused, by its fingerprint.
_REFUSED = Key[dict[str, list[str]]]("second opinion options")


class OpinionAsker:
    """No transaction is open while it waits for the server."""

    def __init__(self, database: Database, settings: Settings, stop: threading.Event) -> None:
        self._database, self._sites, self._stop = database, settings.sites, stop
        self._cap = settings.second_opinion.daily_cap
        self._server = Server(settings.second_opinion, stop)
        self._pause, self._paused_until = 0.0, -math.inf
        # When the last opinion came, and when each pair that still lacks one last failed.
        self._answered_at = -math.inf
        self._failed_at: dict[Subject, float] = {}

    def ask(self, seconds: float = math.inf) -> None:
        """Until nothing is due or a request fails. It starts none after `seconds`."""
        end = time.monotonic() + seconds
        while not self._stop.is_set() and self._paused_until <= time.monotonic() < end:
            with self._database.read() as connection:
                if (pair := self._next(connection)) is None:
                    return
                subject = pair.subject
                ids = [subject.question_id, subject.target_id]
                units = posts.units(connection, subject.site, ids, pair.as_of)
            asked, target = units[subject.question_id].question, units[subject.target_id]
            self._ask_about(pair, prompt.messages(subject.site, asked, target))

    def _next(self, connection: Connection) -> Wanted | None:
        used = usage.today(connection)
        if used.asked >= self._cap or (used.hold and deadlines.seconds_left(used.hold)):
            return None
        wanted = (
            pair
            for site in self._sites
            for pair in opinions.wanted(connection, site, self._server.model, prompt.VERSION)
            # The cap's second half is kept for the flags that the rest of the day will bring.
            if pair.flagged or used.asked < self._cap / 2
        )
        return max(wanted, key=self._urgency, default=None)

    def _urgency(self, pair: Wanted) -> tuple[float, ...]:
        """Pairs that have failed go last, in turns. Of those about as sure, the newest is first."""
        failed_at = self._failed_at.get(pair.subject, -math.inf)
        return -failed_at, -pair.tries, pair.flagged, round(pair.chance, 1), pair.asked_at

    def _ask_about(self, pair: Wanted, messages: list[dict[str, str]]) -> None:
        # Counted first, so that no crash can lose a request.
        with self._database.write() as connection:
            usage.change(connection, asked=(asked := usage.today(connection).asked + 1))
            known = key_values.get(connection, _REFUSED) or {}
        if asked == self._cap:
            log.info("Second opinions have reached their cap of %d until midnight UTC.", asked)
        refused = known.get(self._server.fingerprint, [])
        try:
            opinion = self._server.ask(messages, refused)
        except OptionRefused as option:
            log.info("The second opinion's server refuses %s, which won't be sent again.", option)
            known = {self._server.fingerprint: [*refused, str(option)]}
            KeyValueStore(self._database).put(_REFUSED, known)
        except NoOpinion as failure:
            if not self._stop.is_set():
                self._back_off(pair, failure)
        else:
            self._pause, self._answered_at = 0, time.monotonic()
            self._failed_at.pop(pair.subject, None)
            with self._database.write() as connection:
                opinions.note_try(connection, pair, opinion)
                usage.change(connection, failing=False)
            log.info("The second opinion on %s is %s.", _address(pair), opinion.relation)

    def _back_off(self, pair: Wanted, failure: NoOpinion) -> None:
        self._pause = min(2 * self._pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        self._paused_until = time.monotonic() + self._pause
        log.warning("No second opinion on %s: %s", _address(pair), failure)
        # Whatever the failure, it is the pair's if others are answered between its tries.
        fails_alone = self._failed_at.get(pair.subject, math.inf) < self._answered_at
        self._failed_at[pair.subject] = time.monotonic()
        with self._database.write() as connection:
            if failure.may_be_the_pair or fails_alone:
                opinions.note_try(connection, pair, None)
            usage.change(
                connection,
                last_failure=str(failure),
                failed_at=time.time(),
                failing=True,
                hold=deadlines.after(failure.retry_in) if failure.retry_in else None,
            )


def _address(pair: Wanted) -> str:
    return question_url(pair.subject.site, pair.subject.question_id)
