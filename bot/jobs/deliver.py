"""Posts the outbox to the chat room, each question at most once."""

import time

from bot.domain import DAY, Match
from bot.jobs.announcement import announcement_text
from bot.sites import question_url
from bot.stackexchange.chat import Chat, ChatError, ChatOutcomeUnknown
from bot.store import outbox, posts, queue, results, sites
from bot.store.database import Database
from bot.store.outbox import Announcement, State


def reason_to_stay_quiet(match: Match, site_time: int) -> str | None:
    question = match.question
    reasons = {
        "not flagged": not match.flagged,
        "deleted": question.deleted_at is not None,
        "closed": question.closed_at is not None,
        "over a day old": site_time - question.created_at > DAY,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def deliver_next(database: Database, chat: Chat) -> bool:
    """Settles the oldest unfinished announcement. False when there is none."""
    with database.read() as connection:
        announcement = outbox.next_unfinished(connection, chat.destination)
    if announcement is None:
        return False
    site = announcement.site
    if announcement.state is State.SENDING and (
        message_id := chat.find_message(question_url(site, announcement.question_id))
    ):
        _move(database, announcement, State.SENT, message_id)
        return True

    with database.read() as connection:
        (stored,) = results.load(connection, site, [announcement.question_id]).values()
        match = stored.match
        targets = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
        reason = reason_to_stay_quiet(match, sites.get(connection, site).time(time.time()))
        if not reason and not queue.is_flagged(connection, site, match.question.id):
            reason = "judged, or its target blocked or deleted"
    if reason:
        _move(database, announcement, State.DROPPED, note=reason)
        return True

    _move(database, announcement, State.SENDING)
    try:
        message_id = chat.send(announcement_text(site, match, targets))
    except ChatOutcomeUnknown:
        raise
    except ChatError as error:
        _move(database, announcement, State.WAITING, note=str(error))
        raise
    _move(database, announcement, State.SENT, message_id)
    return True


def _move(
    database: Database,
    announcement: Announcement,
    state: State,
    message_id: int | None = None,
    note: str | None = None,
) -> None:
    with database.write() as connection:
        outbox.move(connection, announcement, state, message_id, note)
