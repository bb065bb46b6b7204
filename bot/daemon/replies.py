"""Turns `tp` and `fp` replies in a chat room into verdicts."""

import logging

from bot.daemon.feedback import verdict_in
from bot.domain import DAY
from bot.sites import question_url
from bot.stackexchange.chat import Chat, ChatReply
from bot.store import curation, outbox
from bot.store.database import Database
from bot.store.outbox import State

log = logging.getLogger(__name__)

_LISTENING_DAYS = 7
_CLOCKS_DIFFER_SECONDS = 60


class Listener:
    def __init__(self, database: Database, chat: Chat) -> None:
        self._database, self._chat, self._room = database, chat, chat.destination
        self._cursor: int | None = None

    def listen(self) -> None:
        # Unless all goes well, the next call catches up from the room's recent messages.
        cursor, self._cursor = self._cursor, None
        with self._database.read() as connection:
            last_id = outbox.last_reply(connection, self._room)
            if not outbox.has_posted_within(connection, self._room, _LISTENING_DAYS * DAY):
                return
        replies, cursor = self._chat.replies(cursor)
        if all(self._deal_with(reply) for reply in replies if reply.id > last_id):
            self._cursor = cursor

    def _deal_with(self, reply: ChatReply) -> bool:
        """False when it must wait: it may answer a message whose id we have yet to learn."""
        if not (said := verdict_in(reply.text)):
            return True
        with self._database.read() as connection:
            unsettled = outbox.unfinished(connection, self._room)
            pairs = outbox.pairs_in(connection, self._room, reply.parent_id)
        if not pairs:
            return not any(one.state is State.SENDING for one in unsettled)
        (site, question_id, target_id), *others = pairs
        who, verdict = f"{reply.user_name} (chat user {reply.user_id})", None
        if others or target_id is None:
            log.info("%s replied to a message that is not about one known pair.", who)
        elif not self._chat.may_judge(reply.user_id):
            log.info("%s is no moderator, room owner or listed reviewer.", who)
        else:
            verdict = said
        with self._database.write() as connection:
            outbox.note_reply(connection, self._room, reply.id)
            if verdict and target_id:
                pair = site, question_id, target_id
                replaced = curation.give_verdict(connection, *pair, verdict, who, reply.at)
                # Read after a stop, it may be older than a verdict that was given meanwhile.
                if replaced and replaced["given_at"] > reply.at + _CLOCKS_DIFFER_SECONDS:
                    curation.put_verdict(connection, *pair, replaced)
                log.info("%s judged %s: %s.", who, question_url(site, question_id), verdict)
        return True
