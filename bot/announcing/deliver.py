"""Posts the outbox to a room or a webhook, each question once."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.announcing import timing
from bot.announcing.announcement import Announcement
from bot.announcing.destinations import Destination, Room
from bot.jobs.attempts import Attempt
from bot.jobs.fetching.fetch import fetch_by_id
from bot.services.targets import load_many, load_one
from bot.sites import question_url
from bot.stackexchange.api.site_api import PAGE_SIZE, Api
from bot.stackexchange.posting import MaybePosted, PostingError, Throttled
from bot.store.content import lists, posts, sites
from bot.store.engine.database import Database
from bot.store.operating import chat
from bot.store.review import originals, outbox
from bot.store.review.outbox import OutboxRow, State
from bot.wording import counted

log = logging.getLogger(__name__)

# The API's own cache is a minute behind, so asking again much sooner would tell nothing.
_FRESH_SECONDS = 120
_MOST_THROTTLES_IN_A_ROW = 5


class OutboxSender:
    """Serves one destination."""

    def __init__(
        self,
        database: Database,
        api: Api,
        destination: Destination,
        public_url: str | None,
        judge_is_reading: Callable[[Connection], bool] | None = None,
    ) -> None:
        self._judge_is_reading = judge_is_reading
        self._database, self._api = database, api
        self.destination, self._public_url = destination, public_url

    def deliver(self, attempt: Attempt, stop: threading.Event) -> None:
        """Sends all that is due."""
        throttles = 0
        while not stop.is_set():
            try:
                if not self._send_next(attempt):
                    return
                throttles = 0
            except Throttled as pause:
                if (throttles := throttles + 1) == _MOST_THROTTLES_IN_A_ROW:
                    raise
                stop.wait(pause.retry_in)

    def _send_next(self, attempt: Attempt) -> bool:
        self._settle_unknown()
        if not (due := self._due()):
            return False
        if isinstance(self.destination, Room):
            self.destination.chat.account.user_id()  # No quota is spent for a room out of reach.
        if self._settle_restored(due):
            return True
        trusted: set[int] = set()
        for site in dict.fromkeys(one.site for one in due):
            of_site = [one for one in due if one.site == site]
            name = f"reread {site} for {self.destination.key}"
            trusted |= attempt(name, self._reread, site, of_site) or set()
        with self._database.write() as connection:
            chosen = [one for one in self._drop_and_release(connection) if one.id in trusted]
            batch, announcements = [], []
            for one in chosen[: self.destination.capacity]:
                if announcement := self._announcement(connection, one):
                    batch.append(one)
                    announcements.append(announcement)
                else:  # The queue takes a while to follow a target that has many entries.
                    outbox.move(connection, [one], State.DROPPED, note=timing.NO_TARGET)
            outbox.move(connection, batch, State.SENDING)
        if batch:
            self._send(batch, announcements)
        return bool(trusted)

    def _send(self, batch: Sequence[OutboxRow], announcements: Sequence[Announcement]) -> None:
        try:
            message_id = self.destination.send(announcements)
        except MaybePosted:
            if not isinstance(self.destination, Room):
                self._move(batch, State.UNKNOWN)
            raise
        except PostingError as error:
            self._move(batch, State.DUE, note=None if isinstance(error, Throttled) else str(error))
            raise
        self._move(batch, State.SENT, message_id)

    def _settle_unknown(self) -> None:
        """The message that was under way at a crash, or whose reply was lost."""
        with self._database.read() as connection:
            unfinished = outbox.unfinished(connection, self.destination.key)
        if not (batch := [one for one in unfinished if one.state is State.SENDING]):
            return
        if not isinstance(self.destination, Room):
            self._move(batch, State.UNKNOWN)
            return
        links = [question_url(one.site, one.question_id) for one in batch]
        message_id = self.destination.chat.find_message(*links)
        self._move(batch, State.SENT if message_id else State.DUE, message_id)

    def _settle_restored(self, due: Sequence[OutboxRow]) -> bool:
        """Takes out those that a restore may have forgotten were sent. True if there were any."""
        with self._database.read() as connection:
            restored = outbox.restored_at(connection)
        doubtful = [one for one in due if one.asked_at <= restored.get(one.site, 0)]
        if not doubtful:
            return False
        if not isinstance(self.destination, Room):
            self._move(doubtful, State.UNKNOWN, note="it may have been sent before the restore")
            log.warning(
                "%s is not sent %s that it may have had before the restore.",
                self.destination.key,
                counted(len(doubtful), "question"),
            )
            return True
        posted = self.destination.chat.questions_posted()
        for one in doubtful:
            if found := posted.get(question_url(one.site, one.question_id)):
                with self._database.write() as connection:
                    named = replace(one, target_id=found.target_id)
                    outbox.move(connection, [named], State.SENDING)  # Records the target.
                    outbox.move(connection, [named], State.SENT, found.message_id)
        return any(question_url(one.site, one.question_id) in posted for one in doubtful)

    def _due(self) -> list[OutboxRow]:
        with self._database.read() as connection:
            if not outbox.unfinished(connection, self.destination.key):
                return []
        with self._database.write() as connection:
            return self._drop_and_release(connection)

    def _drop_and_release(self, connection: Connection) -> list[OutboxRow]:
        """Drops what must no longer be said, and returns what may be sent now."""
        destination, kept = self.destination, []
        outbox.follow_the_clock(connection, destination.key)
        stored = sites.every(connection)
        times = {site.name: site.time(time.time()) for site in stored}
        # Our clock may have jumped, so one that is old only by that waits for the site's word.
        told = {site.name: site.polled_site_time or times[site.name] for site in stored}
        for row in outbox.unfinished(connection, destination.key):
            one = self._with_its_target(connection, row)
            if reason := timing.reason_to_stay_quiet(one, destination, told[one.site]):
                outbox.move(connection, [one], State.DROPPED, note=reason)
            elif not timing.is_too_old(one, times[one.site]):
                kept.append(one)
        waiting = [one for one in kept if one.state is State.WAITING]
        if self._judge_is_reading and self._judge_is_reading(connection):
            waiting = [one for one in waiting if not timing.waits_for_judge(one)]
        released = timing.newly_due(connection, destination, waiting, times)
        outbox.move(connection, released, State.DUE)
        due = [one for one in kept if one.state is State.DUE] + released
        # After an edit, the stored target may be wrong.
        matched = [one for one in due if not one.awaits_matching]
        return timing.in_sending_order(connection, destination, matched)

    def _with_its_target(self, connection: Connection, one: OutboxRow) -> OutboxRow:
        """The bot's own target if that is wanted here, or else one that a comment proposes."""
        if one.target_id and not one.flagged:
            # A destination with a threshold of its own goes by the chance alone.
            asked = posts.by_id(connection, one.site, [one.question_id])[one.question_id]
            if lists.ruled_out(connection, one.site, asked, [one.target_id]):
                one = replace(one, chance=0)
        is_own = one.target_id and timing.is_wanted(one, self.destination)
        if not is_own and self.destination.wants_proposed(one.site, one.tags):
            for target in load_one(connection, one.site, one.question_id).targets:
                if target.proposal and (view := target.suggestion) and not target.verdict:
                    one = replace(one, target_id=view.target_id, chance=view.chance)
                    return replace(one, is_proposed=True)
        return one

    def _reread(self, site: str, due: Sequence[OutboxRow]) -> set[int]:
        """Re-reads all that the next message may name, if need be. Returns that message's rows."""
        needed = due[: self.destination.capacity]
        with self._database.read() as connection:
            since = sites.get(connection, site).time(time.time()) - _FRESH_SECONDS
            ids = set(originals.stale(connection, site, _named(connection, site, needed), since))
            if ids:
                # The next messages' come along, as far as they cost no further request.
                later = _named(connection, site, due[len(needed) :][: PAGE_SIZE // 2])
                stale = set(originals.stale(connection, site, later, since)) - ids
                ids.update([id_ for id_ in later if id_ in stale][: -len(ids) % PAGE_SIZE])
        if ids:
            fetch_by_id(self._database, self._api, site, sorted(ids))
        return {one.id for one in needed}

    def _announcement(self, connection: Connection, one: OutboxRow) -> Announcement | None:
        matched = load_one(connection, one.site, one.question_id)
        if not (target := matched.find(one.target_id)):
            return None
        opted_in = chat.opted_in(connection, self.destination.key, one.tags)
        return Announcement(matched, target, self._public_url, one.is_proposed, opted_in)

    def _move(
        self,
        batch: Sequence[OutboxRow],
        state: State,
        message_id: int | None = None,
        note: str | None = None,
    ) -> None:
        with self._database.write() as connection:
            outbox.move(connection, batch, state, message_id, note)


def _named(connection: Connection, site: str, rows: Sequence[OutboxRow]) -> list[int]:
    """Their questions, and the targets that their messages may name, in the rows' order."""
    found = load_many(connection, site, [one.question_id for one in rows])
    ids = []
    for row in rows:
        targets = found[row.question_id].targets
        ids += [row.question_id, row.target_id or row.question_id]
        ids += [one.question.id for one in targets if one.is_worth_a_look]
    return list(dict.fromkeys(ids))
