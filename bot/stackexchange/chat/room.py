"""One room of Stack Exchange chat: posting to it, and reading what people answer."""

import json
import re
import time
from dataclasses import dataclass
from typing import Any

from lxml import html
from lxml.etree import LxmlError

from bot.config import ChatSettings
from bot.domain import DAY
from bot.stackexchange.chat.account import ChatAccount
from bot.stackexchange.chat.messages import Heard, is_reply, to_heard
from bot.stackexchange.posting import MaybePosted, PostingError, Throttled

_RECENT_MESSAGES = 500
_MESSAGE_POSTED = 1
_WAIT = re.compile(r"again in (\d+) second")
_UNNAMED_WAIT_SECONDS = 10
_QUESTION_LINK = re.compile(r'(?:https?:|href=")(//[a-z0-9.-]+/q/\d+)')
_CUT_SHORT = re.compile(r"<(div|pre) class=['\"]partial")
_PRESENT = "string(//*[contains(@class, 'js-present')]/@data-users)"


@dataclass(frozen=True)
class Posted:
    message_id: int
    target_id: int | None  # None in a digest


class Chat:
    def __init__(self, settings: ChatSettings, account: ChatAccount) -> None:
        self.account = account
        self._settings, self._room = settings, settings.room

    @property
    def destination(self) -> str:
        return f"{self._settings.url}/rooms/{self._room}"

    @property
    def takes_commands(self) -> bool:
        return self._settings.commands

    def send(self, text: str) -> int | None:
        """The message's id, or None when the room already ends with the same text."""
        account = self.account
        with account.speaking:
            if (seconds := account.quiet_until - time.monotonic()) > 0:
                raise Throttled("Chat asked for a pause.", seconds)
            reply = account.post(f"/chats/{self._room}/messages/new", {"text": text})
            if reply.status in (409, 429):
                wait = _WAIT.search(reply.text)
                seconds = int(wait[1]) if wait else _UNNAMED_WAIT_SECONDS
                account.quiet_until = time.monotonic() + seconds
                raise Throttled("Chat asked for a pause.", seconds)
        if 300 <= reply.status < 500:
            raise PostingError(
                f"Chat refused a message with HTTP {reply.status} {reply.text[:100]!r}. Check that "
                f"room {self._room} exists, and that the account has 20 reputation and may talk."
            )
        if not isinstance(body := reply.json(), dict) or "id" not in body:
            raise MaybePosted(f"Chat answered HTTP {reply.status}.")
        return body["id"] and int(body["id"])

    def find_message(self, *links: str) -> int | None:
        """The id of our recent message about any of these questions."""
        posted = self.questions_posted()
        return next((posted[link].message_id for link in links if link in posted), None)

    def questions_posted(self) -> dict[str, Posted]:
        """In our recent messages, by the first link to a question on each line."""
        events, own_id, found = self._recent()["events"], self.account.user_id(), {}
        # An answer to a command names questions too, but announces none.
        own = [one for one in events if one.get("user_id") == own_id and not is_reply(one)]
        # Reading a whole digest costs a request, and no question waits for over a day.
        oldest_to_read = max((event["time_stamp"] for event in own), default=0) - DAY
        for event in own:
            content = event.get("content", "")
            if not _CUT_SHORT.match(content):
                lines = content.split("<br>")
            elif event["time_stamp"] >= oldest_to_read:
                lines = self._whole_text(event["message_id"]).splitlines()
            else:
                continue  # The cut may fall inside a question's id.
            for question, *targets in filter(None, map(_QUESTION_LINK.findall, lines)):
                is_one_pair = targets and len(lines) == 1
                target_id = int(targets[0].rpartition("/")[2]) if is_one_pair else None
                found[f"https:{question}"] = Posted(int(event["message_id"]), target_id)
        return found

    def heard(self, cursor: int | None) -> tuple[list[Heard], int | None]:
        """Others' messages since the cursor, or else the recent ones; and the next cursor."""
        if cursor is None:
            recent = self._recent()
            events, cursor = recent["events"], recent.get("time")
        else:
            name = f"r{self._room}"
            news = self._read("/events", {name: cursor}).get(name, {})
            events, cursor = news.get("e", []), news.get("t", cursor)
        own_id, own_name = self.account.user_id(), self.account.user_name()
        found = [
            to_heard(event, own_name)
            for event in events
            if event.get("event_type") == _MESSAGE_POSTED
            and {"user_id", "content"} <= event.keys()
            and event["user_id"] != own_id
        ]
        return sorted(found, key=lambda one: one.id), cursor

    def present(self) -> dict[int, str]:
        """The name of each user who is in the room now. Only the room's own page lists them."""
        reply = self.account.get(f"/rooms/{self._room}")
        try:
            users = json.loads(str(html.fromstring(reply.text).xpath(_PRESENT)))
            return {user["id"]: str(user["name"]) for user in users}
        except (ValueError, KeyError, TypeError, LxmlError):
            raise PostingError(
                f"Can't tell who is in room {self._room}: HTTP {reply.status}."
            ) from None

    def may_judge(self, user_id: int) -> bool:
        return user_id in self._settings.reviewers or self.runs_the_room(user_id)

    def runs_the_room(self, user_id: int) -> bool:
        users = self._read("/user/info", {"ids": user_id, "roomId": self._room}, "users")["users"]
        return any(
            user.get("id") == user_id and (user.get("is_moderator") or user.get("is_owner"))
            for user in users
        )

    def _recent(self) -> dict[str, Any]:
        form = {"since": 0, "mode": "Messages", "msgCount": _RECENT_MESSAGES}
        return self._read(f"/chats/{self._room}/events", form, "events")

    def _whole_text(self, message_id: int) -> str:
        reply = self.account.get(f"/message/{message_id}?plain=true")
        if not (reply.ok and _QUESTION_LINK.search(reply.text)):
            raise PostingError(f"Can't read chat message {message_id}: HTTP {reply.status}.")
        return reply.text

    def _read(self, path: str, form: dict[str, Any], *needed: str) -> dict[str, Any]:
        reply = self.account.post(path, form)
        if not (reply.ok and isinstance(body := reply.json(), dict) and body.keys() >= {*needed}):
            raise PostingError(f"Can't read room {self._room}: HTTP {reply.status}.")
        return body
