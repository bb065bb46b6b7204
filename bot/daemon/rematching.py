"""Matches the waiting questions again, once there is much more history or another list."""

import math
import time

from bot.app import App
from bot.daemon.live_queue import LiveQueue
from bot.domain import DAY
from bot.matching.search.coverage import MOSTLY_SEARCHED, searched_share
from bot.store.content import posts, sites, to_fetch, vectors
from bot.store.operating import key_values
from bot.store.review import rematching

# The share of the site that is searched must have grown by this factor.
_MUCH_MORE = 1.1
# The questions are looked through again each time that the index grows by this factor.
_WORTH_A_LOOK = 1.02
# Longer than a history takes to arrive. Nobody is about to review an older question.
_RECENT_SECONDS = 90 * DAY
_LOOKED_AT, _BATCH = 200, 16


class Rematcher:
    """For one site. Each match records what it searched, so a restart repeats no work."""

    def __init__(self, app: App, site: str, queue: LiveQueue) -> None:
        self._app, self._site, self._queue = app, site, queue
        self._looked_with: object = None
        self._below: rematching.Polled | None = None
        self._is_looking = False
        self._before_lists = self._indexed = self._questions = 0
        self._counted_at: tuple[str, int] | None = None

    def note_lists(self) -> None:
        """Call it before each batch of any kind, so that later matches are known to have them."""
        site, key, database = self._site, rematching.lists_key(self._site), self._app.database
        encoder = self._app.encoding(site).key
        with database.read() as connection:
            seen, self._before_lists = key_values.get(connection, key) or ([], 0)
            lists = rematching.lists_now(connection, site, encoder)
        if lists != seen:
            with database.write() as connection:
                self._before_lists = rematching.last_match_id(connection)
                key_values.put(connection, key, (lists, self._before_lists))

    def advance(self) -> int:
        """Matches one batch at most. Returns how many questions it looked at."""
        site, encoder = self._site, self._app.encoding(self._site).key
        with self._app.database.read() as connection:
            stored = sites.get(connection, site)
            # Counting reads the whole site, which is too much for each idle tick.
            if self._counted_at != (encoder, stored.revision):
                self._indexed = vectors.count(connection, site, encoder)
                self._questions = posts.count_questions(connection, site)
                self._counted_at = encoder, stored.revision
            indexed = self._indexed
            # While more is on its way, it would all have to be done again.
            is_indexing = indexed < MOSTLY_SEARCHED * self._questions
            if is_indexing or to_fetch.first(connection, site, 1, to_fetch.LISTED):
                return 0
            there_is = encoder, int(math.log(indexed + 1, _WORTH_A_LOOK)), self._before_lists
            if not self._is_looking and there_is == self._looked_with:
                return 0
            if not self._is_looking:
                self._looked_with, self._below, self._is_looking = there_is, None, True
            since = (stored.polled_site_time or stored.time(time.time())) - _RECENT_SECONDS
            page = rematching.polled(connection, site, since, self._below, _LOOKED_AT)
            share = searched_share(indexed, stored.size)
            outdated = [one for one in page if self._is_outdated(one, share)][:_BATCH]
            questions = posts.by_id(connection, site, [one.id for one in outdated])
        if questions:
            self._queue.match(list(questions.values()), {})
        if page:
            self._below = outdated[-1] if len(outdated) == _BATCH else page[-1]
        self._is_looking = bool(page)
        return len(page)

    def _is_outdated(self, one: rematching.Polled, share: float) -> bool:
        has_more = share > one.searched_share * _MUCH_MORE or one.match_id <= self._before_lists
        return one.is_waiting and has_more
