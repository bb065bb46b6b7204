"""What chat tells a client about a room's messages and people."""

import re
from http import HTTPStatus
from typing import Any

from flask import Response, jsonify, request

from bot.sandbox.chat import BOT, Chat, ChatMessage, ChatRefusal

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
        events = [_event(room, one) for one in messages[max(len(messages) - wanted, 0) :]]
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
                events.append(event := _event(room, message))
                if message.parent and message.parent.user == BOT:  # It arrives twice.
                    kind = _REPLIED_TO if message.is_reply else _MENTIONED
                    events.append(event | {"event_type": kind})
        return {"e": events, "t": events[-1]["id"]} if events else {}


def _need_fkey() -> None:
    if not request.form.get("fkey"):
        raise ChatRefusal(HTTPStatus.FORBIDDEN, "The fkey is missing.")


def _event(room: int, message: ChatMessage) -> dict[str, Any]:
    event = {
        "event_type": _MESSAGE_POSTED,
        "id": message.id,
        "time_stamp": message.posted_at,
        "content": message.html,
        "user_id": message.user.id,
        "user_name": message.user.name,
        "room_id": room,
        "message_id": message.id,
        "parent_id": message.parent and message.parent.id,
        "show_parent": message.is_reply or None,
    }
    return {name: value for name, value in event.items() if value is not None}
