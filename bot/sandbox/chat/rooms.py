"""Chat's state: who is signed in, and what the rooms hold."""

import math
import re
import secrets
import threading
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import NoReturn

from flask import Response, abort

from bot.sandbox.clock import Clock
from bot.sandbox.faults import Faults
from bot.sandbox.markdown import escape, render_links
from bot.sandbox.people import USER_ID, USER_NAME
from bot.sandbox.rules import Rules

CHAT_COOKIE = "sechatusr"
_LONGEST_LINE = _MOST_SHOWN = 500
_REPLY = re.compile(r"^:([0-9]+) ")


def refuse(status: HTTPStatus, message: str) -> NoReturn:
    abort(Response(message, status, mimetype="text/plain"))


@dataclass(frozen=True)
class ChatUser:
    id: int
    name: str
    is_moderator: bool = False
    owns_rooms: tuple[int, ...] = ()


BOT = ChatUser(USER_ID, USER_NAME)


@dataclass(frozen=True)
class ChatMessage:
    id: int
    text: str
    posted_at: int  # by the site's clock
    user: ChatUser = BOT
    # What it replies to; or, for a plain @mention, that user's latest message.
    parent: "ChatMessage | None" = None

    @property
    def is_reply(self) -> bool:
        return bool(self.parent and _REPLY.match(self.text))

    @property
    def is_cut_short(self) -> bool:
        return "\n" in self.text and len(self.text) > _MOST_SHOWN

    @property
    def html(self) -> str:
        """A reply begins with the name of whom it answers."""
        name = self.parent.user.name.replace(" ", "") if self.parent else ""
        return self.html_after(f"@{name} ")

    def html_after(self, reply_prefix: str) -> str:
        text = reply_prefix + _REPLY.sub("", self.text) if self.is_reply else self.text
        if "\n" not in text:
            return render_links(text)
        # A message of several lines loses its Markdown.
        kind, shown = ("partial", text[:_MOST_SHOWN]) if self.is_cut_short else ("full", text)
        return f"<div class='{kind}'>{' <br> '.join(map(escape, shown.splitlines()))}</div>"


class Chat:
    def __init__(self, clock: Clock, rules: Rules, faults: Faults) -> None:
        self.faults = faults
        self.users = {BOT.id: BOT}
        self.read_only_rooms: set[int] = set()
        self.logins = 0
        # Messages that came during a wait that had been named.
        self.waits_ignored = 0
        self.challenge_logins = False
        # As before September 2025: a reply begins with `@name`, and has no `parent_username`.
        self.old_replies = False
        # Whether chat still sends `show_parent` is not known.
        self.sends_show_parent = True
        self._clock = clock
        self._rules = rules
        self._account_cookies: set[str] = set()
        self._fkeys: dict[str, str] = {}  # by chat cookie
        self._rooms: dict[int, list[ChatMessage]] = {}
        self._present: dict[int, dict[int, ChatUser]] = {}  # by room, then by id
        self._last_id = 0
        self._last_posted = self._last_warned = -math.inf
        self._loses_next_reply = False
        self._lock = threading.Lock()

    def messages(self, room: int) -> list[ChatMessage]:
        return list(self._rooms.get(room, ()))

    def message(self, id_: int) -> ChatMessage:
        for room in list(self._rooms):
            for message in self.messages(room):
                if message.id == id_:
                    return message
        refuse(HTTPStatus.NOT_FOUND, "There is no such message.")

    def say(self, room: int, user: ChatUser, text: str) -> ChatMessage:
        """As someone else. `:12 text` replies to message 12."""
        self.enter(room, user)
        with self._lock:
            self.users[user.id] = user
            return self._add(room, user, text)

    def enter(self, room: int, user: ChatUser) -> None:
        self._present.setdefault(room, {})[user.id] = user

    def leave(self, room: int, user: ChatUser) -> None:
        self._present.get(room, {}).pop(user.id, None)

    def present(self, room: int) -> list[ChatUser]:
        return list(self._present.get(room, {}).values())

    def expire_logins(self) -> None:
        self._account_cookies.clear()
        self._fkeys.clear()

    def lose_next_reply(self) -> None:
        self._loses_next_reply = True

    def forget_named_wait(self) -> None:
        """The reply that named it was spoiled."""
        self._last_warned = -math.inf

    def issue_cookie(self) -> tuple[str, str]:
        cookie = _new_cookie()
        self._fkeys[cookie] = secrets.token_hex(16)
        return CHAT_COOKIE, cookie

    def log_in(self) -> str:
        """Returns the Q&A site's account cookie."""
        cookie = _new_cookie()
        with self._lock:
            self._account_cookies.add(cookie)
            self.logins += 1
        return cookie

    def is_logged_in(self, account_cookie: str) -> bool:
        return account_cookie in self._account_cookies

    def fkey_of(self, chat_cookie: str) -> str | None:
        """None when the cookie is of no live session."""
        return self._fkeys.get(chat_cookie)

    def post(self, room: int, text: str) -> ChatMessage | None:
        """None when the text repeats the room's last message."""
        if room in self.read_only_rooms:
            refuse(HTTPStatus.FORBIDDEN, "You may not talk in this room.")
        if not text.strip():
            refuse(HTTPStatus.BAD_REQUEST, "The message is empty.")
        if len(text) > _LONGEST_LINE and "\n" not in text:
            refuse(HTTPStatus.BAD_REQUEST, "The message is too long.")
        with self._lock:
            self._refuse_if_too_soon()
            messages = self._rooms.setdefault(room, [])
            if messages and messages[-1].text == text:
                return None
            self._last_posted = time.monotonic()
            message = self._add(room, BOT, text)
            if self._loses_next_reply:
                self._loses_next_reply = False
                refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong.")
            return message

    def _add(self, room: int, user: ChatUser, text: str) -> ChatMessage:
        messages, reply = self._rooms.setdefault(room, []), _REPLY.match(text)
        parents = (
            one
            for one in reversed(messages)
            if (one.id == int(reply[1]) if reply else f"@{one.user.name}" in text)
        )
        self._last_id += 1
        messages.append(
            ChatMessage(self._last_id, text, self._clock.now(), user, next(parents, None))
        )
        return messages[-1]

    def _refuse_if_too_soon(self) -> None:
        wait = self._last_posted + self._rules.chat_seconds_between_messages - time.monotonic()
        if wait > 0:
            self.waits_ignored += self._last_warned > self._last_posted
            self._last_warned = time.monotonic()
            seconds = "1 second" if wait <= 1 else f"{math.ceil(wait)} seconds"
            refuse(HTTPStatus.CONFLICT, f"You can perform this action again in {seconds}.")


def _new_cookie() -> str:
    return f"t={secrets.token_hex(8)}&s={secrets.token_hex(16)}"
