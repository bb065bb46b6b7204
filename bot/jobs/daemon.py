"""The daemon: each job is a step over the database, run by APScheduler or once in order."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from bot.errors import UserError
from bot.jobs.deliver import deliver_next
from bot.jobs.embed import embed_lacking
from bot.jobs.fetch import connect
from bot.jobs.history import fill_history
from bot.jobs.locks import only_one
from bot.jobs.match import match_live
from bot.jobs.pacing import Pace
from bot.jobs.poll import poll, reread
from bot.jobs.retrain import Retrainer
from bot.matching.engine import Engine
from bot.stackexchange.chat import Chat, ChatError, ChatThrottled
from bot.stackexchange.throttle import ApiUnavailable
from bot.store import sites
from bot.store.memos import Memos

log = logging.getLogger(__name__)

_TICK_SECONDS = 2.0
_HISTORY_TICKS = 30
_SNAPSHOT_SECONDS = 3600
_FAILURE_PAUSE_SECONDS = 60
# On a first start matching waits for this much history, or it would have nothing to find.
_FIRST_REQUESTS = 20
_FIRST_BATCHES = 64
# Small, because matching waits for the encoder while a batch of history has it.
_BACKGROUND_BATCH = 32


class Daemon:
    def __init__(self, engine: Engine, retrainer: Retrainer | None = None) -> None:
        self._engine, self._retrainer = engine, retrainer
        self._database, self._settings = engine.database, engine.settings
        self._stop = threading.Event()
        self._settled: list[str] = []
        self._memos = Memos(self._database)
        self._api = connect(self._database, self._settings.api, self._stop)
        chat = self._settings.chat
        self._chat = Chat(chat, engine.data / "chat-cookies.json") if chat.room else None
        self._embedded_through: dict[str, int] = {}

    def pace(self) -> Pace:
        settings = self._settings
        quota = self._api.throttle.quota()
        return Pace(settings.polling, quota, len(settings.sites), len(settings.tags))

    def check_sites(self) -> None:
        """Raises at once for a new site that the API doesn't know, or a key that it refuses."""
        for site in sorted(set(self._settings.sites) - set(self._polled_sites())):
            with suppress(ApiUnavailable):
                self._api.count(site)

    def run_once(self) -> None:
        """One full cycle. A step's failure is raised once the others have had their turn."""
        watched = self._settings.sites
        steps: list[Callable[[], object]] = [
            *(partial(self._reread, site) for site in watched),
            *(partial(self._poll, site) for site in watched),
            lambda: self._fetch_history(self._polled_sites(), _FIRST_REQUESTS),
            lambda: self._embed_history(self._polled_sites()),
            lambda: self._match(self._polled_sites()),
            self._deliver,
            self._save_indexes,
        ]
        failures = []
        with self._alone():
            for step in steps:
                try:
                    step()
                except UserError as error:
                    failures.append(str(error))
        if failures:
            raise UserError(" ".join(dict.fromkeys(failures)))

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, each job finishes the step that it is in."""
        tick = min(_TICK_SECONDS, self._settings.polling.interval_seconds)
        jobs: list[tuple[str, float, Callable[[], object]]] = [
            ("history", tick * _HISTORY_TICKS, lambda: self._fetch_history(self._settled)),
            ("index", tick, lambda: self._embed_history(self._settled)),
            ("match", tick, lambda: self._match(self._settled)),
            ("deliver", tick, self._deliver),
            ("snapshot", _SNAPSHOT_SECONDS, self._save_indexes),
        ]
        for site in self._settings.sites:
            jobs.append((f"poll {site}", tick, partial(self._poll_if_due, site)))
            jobs.append((f"settle {site}", tick, partial(self._settle_in, site)))
            jobs.append((f"reread {site}", tick, partial(self._reread_if_due, site)))
        if self._retrainer:
            jobs.append(("retrain", tick * _HISTORY_TICKS, self._retrainer.tend))
        # It warns whenever a job outlasts its interval, which here is the normal way to work.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(len(jobs))},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
            timezone=UTC,
        )
        for name, seconds, step in jobs:
            job = partial(self._guarded, name, step)
            scheduler.add_job(job, "interval", seconds=seconds, next_run_time=datetime.now(UTC))
        with self._alone():
            scheduler.start()
            try:
                yield
            finally:
                self._stop.set()
                scheduler.shutdown()
                if self._retrainer:
                    self._retrainer.stop()
                self._save_indexes()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        refusal = f"Another daemon is using {self._database}. Stop it, or give it these sites too."
        with only_one(Path(f"{self._database}.daemon"), refusal):
            # A model that can't serve is better refused now than by every job.
            for site in self._settings.sites:
                self._engine.load_version(site, self._engine.active_version(site))
            yield

    def _guarded(self, name: str, step: Callable[[], object]) -> None:
        try:
            step()
        except UserError as error:
            if not self._stop.is_set():
                log.warning("%s: %s", name, error)
            self._stop.wait(error.retry_in if isinstance(error, ChatError) else self._pause())
        except Exception:
            log.exception("%s failed, and will be tried again", name)
            self._stop.wait(self._pause())

    def _pause(self) -> float:
        return min(_FAILURE_PAUSE_SECONDS, self._settings.polling.interval_seconds)

    def _is_due(self, name: str, seconds: float) -> bool:
        """Remembered, so that restarting again and again can't drain the quota."""
        if 0 <= time.time() - (self._memos.get(f"last {name}") or -math.inf) < seconds:
            return False
        self._memos.put(f"last {name}", time.time())
        return True

    def _poll_if_due(self, site: str) -> None:
        if self._is_due(f"poll {site}", self.pace().poll_seconds):
            self._poll(site)

    def _reread_if_due(self, site: str) -> None:
        if self._is_due(f"reread {site}", self.pace().reread_seconds):
            self._reread(site)

    def _poll(self, site: str) -> None:
        poll(self._database, self._api, self._settings.polling, site, self._settings.tags)

    def _reread(self, site: str) -> None:
        if site in self._polled_sites():
            polling, tags = self._settings.polling, self._settings.tags
            reread(self._database, self._api, polling, site, tags, self.pace().requests_a_reread)

    def _settle_in(self, site: str) -> None:
        """Lets the site be matched, once it has some history to be matched against."""
        if site not in self._settled and site in self._polled_sites():
            try:
                self._fetch_history([site], _FIRST_REQUESTS)
                self._embed_history([site], _FIRST_BATCHES)
            finally:
                self._settled.append(site)

    def _fetch_history(self, watched: Sequence[str], requests: float = math.inf) -> None:
        """The sites take turns, a request each."""
        if not self._settings.history.fill:
            return
        fill = partial(fill_history, self._database, self._api, self._settings.history)
        turns = deque((site, fill(site, self._settings.tags)) for site in watched)
        while turns and requests > 0 and self.pace().spare_requests and not self._stop.is_set():
            site, pages = turns.popleft()
            if next(pages, None):
                turns.append((site, pages))
                requests -= 1

    def _embed_history(self, watched: Sequence[str], batches: int | None = None) -> None:
        for site in watched:
            with self._database.read() as connection:
                revision = sites.get(connection, site).revision
            after = self._embedded_through.get(site, 0)
            for _ in islice(embed_lacking(self._engine, site, after, _BACKGROUND_BATCH), batches):
                if self._stop.is_set():
                    return
            if batches is None:
                self._embedded_through[site] = revision

    def _match(self, busy: Sequence[str]) -> None:
        destination = self._chat.destination if self._chat else None
        while busy and not self._stop.is_set():
            busy = [site for site in busy if match_live(self._engine, site, destination)]

    def _deliver(self) -> None:
        while self._chat and not self._stop.is_set():
            try:
                if not deliver_next(self._database, self._chat):
                    return
            except ChatThrottled as pause:
                self._stop.wait(pause.retry_in)

    def _save_indexes(self) -> None:
        for site in self._polled_sites():
            self._engine.index(site).save()

    def _polled_sites(self) -> list[str]:
        with self._database.read() as connection:
            polled = {site.name for site in sites.every(connection) if site.polled_at}
        return [site for site in self._settings.sites if site in polled]
