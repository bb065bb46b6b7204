"""The daemon: each job is a step over the database, run again and again or once in order."""

import logging
import math
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

from bot.announcing.deliver import OutboxSender
from bot.announcing.destinations import Room, destinations
from bot.app import App
from bot.chat.listener import Listener
from bot.daemon.ages import LastRuns
from bot.daemon.heartbeat import HeartbeatWriter
from bot.daemon.moving import Mover
from bot.daemon.retrain import Retrainer
from bot.daemon.scheduling import Job, repeating
from bot.daemon.steps import FIRST_REQUESTS, Steps
from bot.domain import DAY, HOUR
from bot.jobs.attempts import Attempt, NoRetry, Retrying
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.pacing import Pace
from bot.jobs.matching.match import follow_the_judge
from bot.jobs.opinions.asking import OpinionAsker
from bot.jobs.refreshing import refresh_all, refresh_some
from bot.services.operating.version_advice import version_advice
from bot.services.topics.regrouping import regroup_newly_matched
from bot.stackexchange.api.throttle import ApiUnavailable
from bot.store.review import outbox

log = logging.getLogger(__name__)

_FAILURE_PAUSE_SECONDS = 60
# However fast a sandbox is polled, no job looks for work more often than this.
_SHORTEST_SECONDS = 0.25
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
        wants_opinions = settings.second_opinion.url
        self._asker = OpinionAsker(database, settings, self._stop) if wants_opinions else None
        is_reading = self._asker.is_reading if self._asker else None
        self._senders = {
            one.key: OutboxSender(database, self._api, one, settings.web.public_url, is_reading)
            for one in all_destinations
        }
        self._listeners = {
            one.key: Listener(app, one, self._stop)
            for one in all_destinations
            if isinstance(one, Room)
        }
        self._steps = Steps(app, self._api, all_destinations, self._stop)
        self._movers = {site: Mover(app, site, self._stop) for site in settings.sites}
        self._pause = min(_FAILURE_PAUSE_SECONDS, settings.polling.interval_seconds)
        self._attempt = Retrying(self._pause, self._stop)
        self._heartbeat = HeartbeatWriter(
            database, settings.sites, self._steps.progress, self._attempt.failures, self.pace
        )

    def pace(self) -> Pace:
        return self._steps.pace()

    def check_sites(self) -> None:
        """Raises at once for a new site that the API doesn't know, or a key that it refuses."""
        for site in sorted(set(self._settings.sites) - set(self._steps.polled_sites())):
            with suppress(ApiUnavailable):
                self._api.count(site)

    def run_once(self) -> None:
        """One full cycle. A step's failure is raised once the others have had their turn."""
        attempt = NoRetry()
        with self._as_only_daemon(attempt):
            for job in self.jobs(attempt, once=True):
                attempt(job.name, job.run)
        attempt.raise_failures()

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, each job finishes the step that it is in."""
        jobs = list(self.jobs(self._attempt))
        at_shutdown = Retrying(self._pause, threading.Event())
        with self._as_only_daemon(at_shutdown, [job.name for job in jobs]):
            try:
                with repeating(jobs, self._stop, self._run_if_due):
                    yield
            finally:
                if self._retrainer:
                    self._retrainer.stop()
                at_shutdown("snapshots", self._steps.save_indexes, at_shutdown)

    def listening(self) -> AbstractContextManager[None]:
        """Only reads the rooms and answers, for a demo whose site stands still."""
        jobs = [job for job in self.jobs(self._attempt) if job.kind == "listen"]
        return repeating(jobs, self._stop, self._run_if_due)

    def jobs(self, attempt: Attempt, once: bool = False) -> Iterator[Job]:
        """In the order of a single cycle. Otherwise each has a thread, and waits for no other."""
        steps, sites, settled = self._steps, self._settings.sites, self._steps.settled
        # All keep up with a sandbox, which may be polled many times a minute.
        polling = max(_SHORTEST_SECONDS, self._settings.polling.interval_seconds)
        tick, pulse, minute = min(2, polling), min(16, 2 * polling), min(60, 4 * polling)
        for site in sites:
            reread = partial(steps.reread, site)
            yield Job("reread", site, tick, reread, lambda: self.pace().reread_seconds)
        for site in sites:
            poll = partial(self._poll, site)
            yield Job("poll", site, tick, poll, lambda: self.pace().poll_seconds)
            yield Job("settle", site, tick, partial(steps.settle_in, attempt, site, at_once=once))
        requests = FIRST_REQUESTS if once else math.inf
        yield Job("history", None, minute, partial(steps.fetch_history, attempt, settled, requests))
        yield Job("index", None, tick, partial(steps.embed_posts, attempt, settled))
        yield Job("match", None, tick, partial(steps.match, attempt, settled))
        refresh = refresh_all if once else refresh_some
        yield Job("refresh", None, tick, partial(refresh, self._database))
        yield Job("ruling", None, minute, self._follow_the_judge)
        if asker := self._asker:
            ask = partial(asker.ask, _OPINION_SECONDS_IN_A_CYCLE) if once else asker.ask
            yield Job("second opinion", None, tick, ask)
        for key, sender in self._senders.items():
            yield Job("announce", key, tick, partial(sender.deliver, attempt, self._stop))
        for key, listener in self._listeners.items():
            yield Job("listen", key, 2 * tick, listener.listen)
        for site in sites:
            yield Job("move", site, tick, self._movers[site].advance)
        yield Job("topics", None, minute, partial(self._regroup, attempt))
        yield Job("tidy", None, HOUR, partial(self._tidy, attempt))
        if not once:
            yield Job("second chances", None, HOUR, steps.give_second_chances)
            yield Job("pulse", None, pulse, self._heartbeat.beat)
            if self._retrainer:
                yield Job("retrain", None, minute, self._retrainer.tend)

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

    def _run_if_due(self, job: Job) -> None:
        # Under a name of its own, or a turn with nothing due would clear the job's failure.
        if self._attempt(f"schedule {job.name}", self._is_due, job):
            self._attempt(job.name, job.run)

    def _is_due(self, job: Job) -> bool:
        if not job.spacing:
            return True
        key = f"last {job.name}"
        if self._attempt.is_pausing(job.name) or not self._last_runs.is_due(key, job.spacing()):
            return False
        self._last_runs.note(key)
        return True

    def _poll(self, site: str) -> None:
        sweep = self._last_runs.is_due(f"last sweep {site}", _SWEEP_SECONDS, at_first=False)
        self._steps.poll(site, sweep)
        if sweep:
            self._last_runs.note(f"last sweep {site}")

    def _regroup(self, attempt: Attempt) -> None:
        for site in self._steps.settled:
            attempt(f"topics {site}", regroup_newly_matched, self._app, site)

    def _follow_the_judge(self) -> None:
        for site in self._settings.sites:
            follow_the_judge(self._database, self._settings, site)

    def _tidy(self, attempt: Attempt) -> None:
        self._steps.save_indexes(attempt)
        with self._database.write() as connection:
            for destination in outbox.destinations(connection):
                outbox.follow_the_clock(connection, destination)
            outbox.drop_unconfigured(connection, list(self._senders), time.time() - DAY)
