"""The daemon: each job is a step over the database, run again and again or once in order."""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

from bot.announcing.deliver import OutboxSender
from bot.announcing.destinations import Room, destinations
from bot.app import App
from bot.chat.listener import Listener
from bot.daemon.heartbeat import HeartbeatWriter
from bot.daemon.moving import Mover
from bot.daemon.retrain import Retrainer
from bot.daemon.scheduling import Job, LastRuns, repeating
from bot.daemon.steps import FIRST_REQUESTS, Steps
from bot.domain import DAY, HOUR
from bot.jobs.attempts import Attempt, Failure, NoRetry, Retrying
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.pacing import Pace
from bot.jobs.opinions.asking import OpinionAsker
from bot.jobs.refreshing import refresh_all, refresh_some
from bot.services.operating.version_advice import version_advice
from bot.stackexchange.api.throttle import ApiUnavailable
from bot.store.operating import outbox

log = logging.getLogger(__name__)

_TICK_SECONDS = 2.0
_HEARTBEAT_TICKS, _LISTENING_TICKS, _HISTORY_TICKS = 8, 8, 30
# Someone who has typed a command waits for this long at most before it is read.
_LISTENING_SECONDS = 4.0
_FAILURE_PAUSE_SECONDS = 60
_SWEEP_SECONDS = 12 * HOUR
# A single cycle keeps the next one out for as long as it runs.
_OPINION_SECONDS_IN_A_CYCLE = 20


class Daemon:
    def __init__(self, app: App, retrainer: Retrainer | None = None) -> None:
        self._app, self._retrainer = app, retrainer
        self._database, self._settings = database, settings = app.database, app.settings
        self._stop = threading.Event()
        self._last_runs = LastRuns(database)
        self._api = connect(database, settings.api, self._stop)
        all_destinations = destinations(settings, app.data, self._stop)
        self._senders = {
            one.key: OutboxSender(database, self._api, one, settings.web.public_url)
            for one in all_destinations
        }
        self._listeners = {
            one.key: Listener(app, one, self._stop)
            for one in all_destinations
            if isinstance(one, Room)
        }
        self._steps = Steps(app, self._api, all_destinations, self._stop)
        self._movers = {site: Mover(app, site, self._stop) for site in settings.sites}
        wants_opinions = settings.second_opinion.url
        self._asker = OpinionAsker(database, settings, self._stop) if wants_opinions else None
        self._pause = min(_FAILURE_PAUSE_SECONDS, settings.polling.interval_seconds)
        self._attempt = Retrying(self._pause, self._stop)
        self._heartbeat = HeartbeatWriter(
            database, settings.sites, self._steps.progress, self._attempt.failures, self.pace
        )

    @property
    def failures(self) -> Mapping[str, Failure]:
        """By name, the steps that are failing."""
        return self._attempt.failures

    def pace(self) -> Pace:
        return self._steps.pace()

    def check_sites(self) -> None:
        """Raises at once for a new site that the API doesn't know, or a key that it refuses."""
        for site in sorted(set(self._settings.sites) - set(self._steps.polled_sites())):
            with suppress(ApiUnavailable):
                self._api.count(site)

    def run_once(self) -> None:
        """One full cycle. A step's failure is raised once the others have had their turn."""
        steps, attempt = self._steps, NoRetry()
        with self._as_only_daemon(attempt):
            for site in self._settings.sites:
                attempt(f"reread {site}", steps.reread, site)
            for site in self._settings.sites:
                attempt(f"poll {site}", self._poll, site)
            polled = steps.polled_sites()
            steps.fetch_history(attempt, polled, FIRST_REQUESTS)
            steps.embed_history(attempt, polled)
            steps.match(attempt, polled)
            attempt("refresh", refresh_all, self._database)
            for key, sender in self._senders.items():
                attempt(f"announce {key}", sender.deliver, attempt, self._stop)
            for key, listener in self._listeners.items():
                attempt(f"listen {key}", listener.listen)
            for site in polled:
                attempt(f"move {site}", self._movers[site].advance)
            self._tidy(attempt)
            if self._asker:
                attempt("second opinion", self._asker.ask, _OPINION_SECONDS_IN_A_CYCLE)
        attempt.raise_failures()

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, each job finishes the step that it is in."""
        jobs = {
            name: (seconds, partial(self._attempt, name, step))
            for name, seconds, step in self.jobs()
        }
        at_shutdown = Retrying(self._pause, threading.Event())
        with self._as_only_daemon(at_shutdown, jobs):
            try:
                with repeating(jobs, self._stop):
                    yield
            finally:
                if self._retrainer:
                    self._retrainer.stop()
                at_shutdown("snapshots", self._steps.save_indexes, at_shutdown)

    def listening(self) -> AbstractContextManager[None]:
        """Only reads the rooms and answers, for a demo whose site stands still."""
        jobs = {
            name: (seconds, partial(self._attempt, name, step))
            for name, seconds, step in self.jobs()
            if name.startswith("listen ")
        }
        return repeating(jobs, self._stop)

    def jobs(self) -> Iterator[tuple[str, float, Job]]:
        """Each has a thread of its own, so none waits for another's network."""
        steps, attempt, settled = self._steps, self._attempt, self._steps.settled
        tick = min(_TICK_SECONDS, self._settings.polling.interval_seconds)
        yield "history", tick * _HISTORY_TICKS, partial(steps.fetch_history, attempt, settled)
        yield "index", tick, partial(steps.embed_history, attempt, settled)
        yield "match", tick, partial(steps.match, attempt, settled)
        yield "refresh", tick, partial(refresh_some, self._database)
        yield "tidy", HOUR, partial(self._tidy, attempt)
        yield "second chances", HOUR, steps.give_second_chances
        yield "pulse", tick * _HEARTBEAT_TICKS, self._heartbeat.beat
        for site in self._settings.sites:
            yield f"settle {site}", tick, partial(steps.settle_in, attempt, site)
            yield f"move {site}", tick, self._movers[site].advance
            yield f"schedule poll {site}", tick, partial(self._poll_if_due, site)
            yield f"schedule reread {site}", tick, partial(self._reread_if_due, site)
        for key, sender in self._senders.items():
            yield f"announce {key}", tick, partial(sender.deliver, attempt, self._stop)
        listening = min(_LISTENING_SECONDS, tick * _LISTENING_TICKS)
        for key, listener in self._listeners.items():
            yield f"listen {key}", listening, listener.listen
        if self._asker:
            yield "second opinion", tick, self._asker.ask
        if self._retrainer:
            yield "retrain", tick * _HISTORY_TICKS, self._retrainer.tend

    @contextmanager
    def _as_only_daemon(self, attempt: Attempt, jobs: Collection[str] = ()) -> Iterator[None]:
        refusal = f"Another daemon is using {self._database}. Stop it, or give it these sites too."
        with self._database.exclusive("daemon", refusal):
            last = self._heartbeat.resume()
            for name, (since, reason) in last.failing.items() if last else ():
                if name in jobs:
                    self._attempt.inherit(name, since, reason)
            # A model that can't serve is better refused now than by every job.
            for site in self._settings.sites:
                self._app.models.load_serving(site)
                if advice := version_advice(self._app, site):
                    log.warning("%s: %s", site, advice)
            attempt("pulse", self._heartbeat.beat)
            try:
                yield
            finally:
                attempt("last pulse", partial(self._heartbeat.beat, running=False))

    def _poll_if_due(self, site: str) -> None:
        self._attempt_every(self.pace().poll_seconds, f"poll {site}", partial(self._poll, site))

    def _reread_if_due(self, site: str) -> None:
        reread = partial(self._steps.reread, site)
        self._attempt_every(self.pace().reread_seconds, f"reread {site}", reread)

    def _attempt_every(self, seconds: float, name: str, step: Job) -> None:
        if not self._attempt.is_pausing(name) and self._last_runs.is_due(f"last {name}", seconds):
            self._last_runs.note(f"last {name}")
            self._attempt(name, step)

    def _poll(self, site: str) -> None:
        sweep = self._last_runs.is_due(f"last sweep {site}", _SWEEP_SECONDS, at_first=False)
        self._steps.poll(site, sweep)
        if sweep:
            self._last_runs.note(f"last sweep {site}")

    def _tidy(self, attempt: Attempt) -> None:
        self._steps.save_indexes(attempt)
        with self._database.write() as connection:
            for destination in outbox.destinations(connection):
                outbox.follow_the_clock(connection, destination)
            outbox.drop_unconfigured(connection, list(self._senders), time.time() - DAY)
