"""What chat tells a client about a room's messages and people."""

import re
from http import HTTPStatus
from typing import Any

from flask import Response, jsonify, request

from bot.sandbox.chat.rooms import BOT, Chat, ChatMessage, refuse

_MESSAGE_POSTED, _MENTIONED, _REPLIED_TO = 1, 8, 18
_USUAL_EVENTS, _MOST_EVENTS = 100, 500


class ChatEvents:
    """A room's cursor is the id of its latest message."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def recent(self, room: int) -> Response:
        _need_fkey()
        wanted = min(request.form.get("msgCount", _USUAL_EVENTS, type=int), _MOST_EVENTS)
        messages = self._chat.messages(room)
        events = [self._event(room, one) for one in messages[max(len(messages) - wanted, 0) :]]
        return jsonify(events=events, time=messages[-1].id if messages else 0)

    def since(self) -> Response:
        _need_fkey()
        names = filter(re.compile("r[0-9]+").fullmatch, request.form)
        return jsonify(
            {name: self._news(int(name[1:]), request.form.get(name, 0, int)) for name in names}
        )

    def users(self) -> Response:
        _need_fkey()
        ids, room = request.form.get("ids", "").split(","), request.form.get("roomId", type=int)
        found = [
            {"id": user.id, "name": user.name, "is_moderator": user.is_moderator}
            | {"is_owner": room in user.owns_rooms}
            for user in list(self._chat.users.values())
            if str(user.id) in ids
        ]
        return jsonify(users=found)

    def _news(self, room: int, cursor: int) -> dict[str, Any]:
        events = []
        for message in self._chat.messages(room):
            if message.id > cursor:
                events.append(event := self._event(room, message))
                if message.parent and message.parent.user == BOT:  # It arrives twice.
                    kind = _REPLIED_TO if message.is_reply else _MENTIONED
                    events.append(event | {"event_type": kind})
        return {"e": events, "t": events[-1]["id"]} if events else {}

    def _event(self, room: int, message: ChatMessage) -> dict[str, Any]:
        chat, parent = self._chat, message.parent
        event = {
            "event_type": _MESSAGE_POSTED,
            "id": message.id,
            "time_stamp": message.posted_at,
            "content": message.html if chat.old_replies else message.html_after(""),
            "user_id": message.user.id,
            "user_name": message.user.name,
            "room_id": room,
            "message_id": message.id,
            "parent_id": parent and parent.id,
            "show_parent": (message.is_reply and chat.sends_show_parent) or None,
        }
        # A mention may have these too, so a client must not take them for the mark of a reply.
        if parent and not chat.old_replies:
            event |= {"parent_username": parent.user.name, "parent_text": parent.html_after("")}
        return {name: value for name, value in event.items() if value is not None}


def _need_fkey() -> None:
    if not request.form.get("fkey"):
        refuse(HTTPStatus.FORBIDDEN, "The fkey is missing.")
