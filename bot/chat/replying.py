"""Posts the bot's answers to people in a room, within limits that also end any loop with a bot."""

import logging
import threading

from bot.domain import HOUR
from bot.services.accounts.rate_limit import RateLimit
from bot.stackexchange.chat.messages import Heard
from bot.stackexchange.chat.room import Chat
from bot.stackexchange.posting import PostingError, Throttled

log = logging.getLogger(__name__)

# The most answers in so many seconds.
PERSON_LIMITS = ((10, 60), (60, HOUR))
ROOM_LIMITS = ((20, 60), (200, HOUR))
_TRIES, _LONGEST_WAIT_SECONDS = 4, 60
# An announcement that waits for the same pause to end then goes first.
_COURTESY_SECONDS = 0.5


class Replier:
    def __init__(self, chat: Chat, stop: threading.Event) -> None:
        self._chat, self._stop = chat, stop
        self._persons = [RateLimit(*limit) for limit in PERSON_LIMITS]
        self._rooms = [RateLimit(*limit) for limit in ROOM_LIMITS]
        self._notices = RateLimit(1, HOUR)

    def admits(self, heard: Heard) -> bool:
        """Whether there is an answer left for it. If not, its author is told so, but only once."""
        if not (wait := _wait(self._persons, str(heard.user_id)) or _wait(self._rooms, "")):
            return True
        notice = f"I can't answer more for {wait:,} s. Verdicts and choices of pings still count."
        self.hint(heard, "limit", notice)
        return False

    def hint(self, heard: Heard, kind: str, text: str) -> None:
        """Each person gets each kind once an hour, so another bot that answers it gets silence."""
        if not (self._notices.take(f"{kind} {heard.user_id}") or _wait(self._rooms, "hints")):
            self.reply(heard, text)

    def reply(self, heard: Heard, text: str) -> int | None:
        """The id of the reply. One that fails is not sent again, since it may have arrived."""
        for tries_left in reversed(range(_TRIES)):
            try:
                return self._chat.send(f":{heard.id} {text}")
            except PostingError as error:
                can_wait = isinstance(error, Throttled) and error.retry_in <= _LONGEST_WAIT_SECONDS
                if not (can_wait and tries_left):
                    log.warning("Message %d got no answer. %s", heard.id, error)
                    break
                if self._stop.wait(error.retry_in + _COURTESY_SECONDS):
                    break
        return None


def _wait(limits: list[RateLimit], who: str) -> int:
    return next(filter(None, (limit.take(who) for limit in limits)), 0)
