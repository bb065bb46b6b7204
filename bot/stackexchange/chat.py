"""One room of Stack Exchange chat: posting to it, and reading what people answer."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.config import ChatSettings
from bot.domain import DAY
from bot.stackexchange.chat_account import ChatAccount
from bot.stackexchange.posting import MaybePosted, PostingError, Throttled

_RECENT_MESSAGES = 500
_MESSAGE_POSTED = 1
_WAIT = re.compile(r"again in (\d+) second")
_UNNAMED_WAIT_SECONDS = 10
_QUESTION_LINK = re.compile(r'(?:https?:|href=")(//[a-z0-9.-]+/q/\d+)')
_CUT_SHORT = re.compile(r"<(div|pre) class=['\"]partial")
# What chat wraps around a message of several lines, and around a mention.
_WRAPPING = re.compile(r"^<div class=.(?:full|partial).>|</div>$|<br>|</?span\b[^>]*>")
_MENTION = re.compile(r"@([^\s,:;!?]+)[\s,:;]*")


@dataclass(frozen=True)
class ChatReply:
    id: int
    parent_id: int
    at: int
    user_id: int
    user_name: str
    text: str  # without a leading mention of whom it answers


@dataclass(frozen=True)
class Posted:
    message_id: int
    target_id: int | None  # None in a digest


class Chat:
    def __init__(self, settings: ChatSettings, account: ChatAccount | Path) -> None:
        """Given a file for cookies in place of an account, it signs in by itself."""
        self.account = ChatAccount(settings, account) if isinstance(account, Path) else account
        self._settings, self._room = settings, settings.room

    @property
    def destination(self) -> str:
        return f"{self._settings.url}/rooms/{self._room}"

    def send(self, text: str) -> int | None:
        """The message's id, or None when the room already ends with the same text."""
        reply = self.account.post(f"/chats/{self._room}/messages/new", {"text": text})
        if reply.status in (409, 429):
            wait = _WAIT.search(reply.text)
            seconds = int(wait[1]) if wait else _UNNAMED_WAIT_SECONDS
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
        own = [event for event in events if event.get("user_id") == own_id]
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

    def replies(self, cursor: int | None) -> tuple[list[ChatReply], int | None]:
        """Those since the cursor, or else the room's recent ones; and the next cursor."""
        if cursor is None:
            recent = self._recent()
            events, cursor = recent["events"], recent.get("time")
        else:
            name = f"r{self._room}"
            news = self._read("/events", {name: cursor}).get(name, {})
            events, cursor = news.get("e", []), news.get("t", cursor)
        found = [
            _reply(event)
            for event in events
            if event.get("event_type") == _MESSAGE_POSTED
            and {"parent_id", "user_id", "content"} <= event.keys()
            and _is_real_reply(event)
        ]
        return sorted(found, key=lambda reply: reply.id), cursor

    def may_judge(self, user_id: int) -> bool:
        if user_id in self._settings.reviewers:
            return True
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


def _is_real_reply(event: dict[str, Any]) -> bool:
    """A plain @mention has a parent too, but that is only chat's guess.

    Replies that have `parent_username` may or may not have `show_parent`.
    """
    if event.get("show_parent"):
        return True
    mentioned = _MENTION.findall(_text(event))
    return "parent_username" in event and not any(_is_parent(event, one) for one in mentioned)


def _is_parent(event: dict[str, Any], mentioned: str) -> bool:
    """A mention has no spaces, and may be only the start of a name."""
    name = html.unescape(event.get("parent_username") or mentioned)
    whole, given = (re.sub(r"\W", "", one).casefold() for one in (name, mentioned))
    return whole.startswith(given) or given.startswith(whole)


def _text(event: dict[str, Any]) -> str:
    return html.unescape(_WRAPPING.sub("", event["content"])).strip()


def _reply(event: dict[str, Any]) -> ChatReply:
    text = _text(event)
    if (mention := _MENTION.match(text)) and _is_parent(event, mention[1]):
        text = text[mention.end() :]
    who = event["user_id"], event.get("user_name", "")
    return ChatReply(event["message_id"], event["parent_id"], event["time_stamp"], *who, text)
