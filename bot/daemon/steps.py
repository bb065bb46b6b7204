"""The daemon's work on its sites, in steps. Each site's part of a step fails alone."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from bot.announcing.destinations import Destination
from bot.app import App
from bot.daemon.history_log import HistoryLog
from bot.daemon.live_queue import LiveQueue
from bot.daemon.proposed import judge_proposals
from bot.daemon.rematching import Rematcher
from bot.domain import DAY
from bot.jobs.attempts import Attempt
from bot.jobs.fetching.history import fill_history
from bot.jobs.fetching.named_questions import fetch_wanted
from bot.jobs.fetching.pacing import Pace
from bot.jobs.fetching.plan import current_plan
from bot.jobs.fetching.poll import poll, reread
from bot.jobs.matching.embed import embed_history
from bot.jobs.matching.embed_answers import embed_answers_gently
from bot.jobs.matching.isolating import Isolator
from bot.stackexchange.api.site_api import Api, Page
from bot.store.content import sites, vectors
from bot.store.review import matches
from models.manifest import Encoding

# On a first start matching waits for this much history, or it would have nothing to find.
FIRST_REQUESTS = 20
_FIRST_BATCHES = 64
_ANSWER_BATCHES = 32
_FIRST_HISTORY_PATIENCE_SECONDS = 600
_SWEEP_MINUTES = 3 * 24 * 60


class Steps:
    def __init__(
        self, app: App, api: Api, destinations: Sequence[Destination], stop: threading.Event
    ) -> None:
        self._app, self._api, self._destinations, self._stop = app, api, destinations, stop
        self._database, self._settings = app.database, app.settings
        self._isolator = Isolator(app.database)
        self._history_log = HistoryLog(app, api)
        watched = app.settings.sites
        self._queues = {
            site: LiveQueue(app, self._isolator, site, destinations) for site in watched
        }
        self._rematchers = {site: Rematcher(app, site, self._queues[site]) for site in watched}
        self._embedded_through: dict[tuple[str, Encoding], int] = {}
        # What each site's first batches of history were last embedded with.
        self._begun_with: dict[str, Encoding] = {}
        self._started = time.monotonic()
        # The sites that may be matched.
        self.settled: list[str] = []
        # When each site's queue was last empty, or came nearer to being matched.
        self.progress: dict[str, float] = {}

    def pace(self) -> Pace:
        settings, quota = self._settings, self._api.throttle.quota()
        return Pace.of(settings, quota, settings.sites, announces=bool(self._destinations))

    def polled_sites(self) -> list[str]:
        with self._database.read() as connection:
            polled = {site.name for site in sites.every(connection) if site.polled_at}
        return [site for site in self._settings.sites if site in polled]

    def poll(self, site: str, sweep: bool = False) -> None:
        """A sweep reaches days back, for questions that were migrated, undeleted or held up."""
        polling = self._settings.polling
        if sweep and polling.overlap_minutes < _SWEEP_MINUTES:
            polling = polling.model_copy(update={"overlap_minutes": _SWEEP_MINUTES})
        poll(self._database, self._api, polling, site, self._settings.for_site(site).tags)

    def reread(self, site: str) -> None:
        if site in self.polled_sites():
            polling, tags = self._settings.polling, self._settings.for_site(site).tags
            reread(self._database, self._api, polling, site, tags, self.pace().requests_a_reread)

    def settle_in(self, attempt: Attempt, site: str, at_once: bool = False) -> None:
        """Lets a polled site be matched, once it has some history to be matched against."""
        if site in self.settled or site not in self.polled_sites():
            return
        if not at_once:
            if not self.fetch_history(attempt, [site], FIRST_REQUESTS) and self._can_wait(site):
                return
            self.embed_history(attempt, [site], _FIRST_BATCHES)
        self.settled.append(site)

    def fetch_history(
        self, attempt: Attempt, watched: Sequence[str], requests: float = math.inf
    ) -> bool:
        """The sites take turns, a request each. False if any failed."""
        turns = deque((site, self._history(site)) for site in watched)
        all_went_well = True
        while turns and requests > 0 and self.pace().spare_requests and not self._stop.is_set():
            site, pages = turns.popleft()
            page = attempt(f"history {site}", next, pages, False)
            all_went_well &= page is not None
            if page:
                self._note_settling(site)
                turns.append((site, pages))
                requests -= 1
        return all_went_well

    def embed_history(
        self, attempt: Attempt, watched: Sequence[str], batches: int | None = None
    ) -> None:
        for site in watched:
            attempt(f"index {site}", self._embed_history, site, batches)

    def embed_posts(self, attempt: Attempt, watched: Sequence[str]) -> None:
        """Every site's questions, and then some answers, so that no question waits for long."""
        self.embed_history(attempt, watched)
        for site in watched:
            attempt(f"answers {site}", self._embed_answers, site)

    def match(self, attempt: Attempt, watched: Sequence[str]) -> None:
        """The sites take turns, a batch each."""
        while sum(attempt(f"match {site}", self._match, site) or 0 for site in watched):
            if self._stop.is_set():
                return

    def give_second_chances(self) -> None:
        """What set a question aside may have passed, such as a want of memory."""
        with self._database.write() as connection:
            for site in sites.every(connection):
                matches.requeue_set_aside(connection, site.name, site.time(time.time()) - DAY)

    def save_indexes(self, attempt: Attempt) -> None:
        for site in self.polled_sites():
            attempt(f"snapshot {site}", self._save_indexes, site)

    def _save_indexes(self, site: str) -> None:
        self._app.index(site).save()
        self._app.answer_index(site).save()

    def _history(self, site: str) -> Iterator[Page]:
        """What a list or a CSV has named comes first, whatever the site's tags and limits."""
        yield from fetch_wanted(self._database, self._api, site)
        if not (own := self._settings.for_site(site)).history.fill:
            return
        asked = self._database, self._api, own.history, site, own.tags
        current_plan(*asked)
        self._history_log.note(site)
        for page in fill_history(*asked):
            self._history_log.note(site)
            yield page
        self._history_log.note(site, at_once=True)

    def _match(self, site: str) -> int:
        encoding = self._app.encoding(site)
        if self._begun_with.get(site, encoding) != encoding:
            # A version with another encoder has nothing to find yet, as on a first start.
            self._embed_history(site, _FIRST_BATCHES)
            self._begun_with[site] = encoding
        rematcher = self._rematchers[site]
        rematcher.note_lists()
        done = self._queues[site].advance()
        self.progress[site] = time.time()
        done = done or judge_proposals(self._app, self._isolator, site, self._destinations)
        return done or rematcher.advance()

    def _embed_history(self, site: str, batches: int | None) -> None:
        encoding = self._app.encoding(site)
        with self._database.read() as connection:
            revision = sites.get(connection, site).revision
            complete = vectors.embedded_through(connection, site, encoding.key)
        self._begun_with.setdefault(site, encoding)
        after = max(complete, self._embedded_through.get((site, encoding), 0))
        for _ in islice(embed_history(self._app, self._isolator, site, encoding, after), batches):
            self._note_settling(site)
            if self._stop.is_set() or self._app.encoding(site) != encoding:
                return
        if batches is None:
            self._embedded_through[site, encoding] = revision
            if after == complete < revision:
                self._note_if_complete(site, encoding.key, revision)

    def _embed_answers(self, site: str) -> None:
        if self._app.models.is_superseded(site):  # Its encoder is about to be replaced.
            return
        work = embed_answers_gently(self._app, self._isolator, site, self._app.encoding(site))
        for _ in islice(work, 0 if self._stop.is_set() else _ANSWER_BATCHES):
            if self._stop.is_set():
                return

    def _note_if_complete(self, site: str, encoder: str, revision: int) -> None:
        """So that the next start need not search the site. It tries again what was left out."""
        with self._database.read() as connection:
            if vectors.is_any_lacking(connection, site, encoder, revision):
                return
        with self._database.write() as connection:
            vectors.note_embedded_through(connection, site, encoder, revision)

    def _can_wait(self, site: str) -> bool:
        """On a first start, since a question may be announced for the first target that it gets."""
        with self._database.read() as connection:
            is_new = not matches.count_matched(connection, site)
        return is_new and time.monotonic() - self._started < _FIRST_HISTORY_PATIENCE_SECONDS

    def _note_settling(self, site: str) -> None:
        if site not in self.settled:
            self.progress[site] = time.time()
