"""A room's page: who is in it, what they have said, and a box in which a visitor can talk."""

import json

from flask import Response, redirect, render_template, request
from flask.typing import ResponseReturnValue

from bot.domain import date_text
from bot.sandbox.chat.rooms import BOT, Chat, ChatUser

_VISITOR_ID = 100


class RoomPage:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def show(self, room: int) -> Response:
        present = [{"id": user.id, "name": user.name} for user in self._chat.present(room)]
        page = render_template(
            "chat_room.html",
            room=room,
            messages=self._chat.messages(room),
            present=json.dumps(present),
            bot=BOT,
            date_text=date_text,
        )
        return Response(page)

    def talk(self, room: int) -> ResponseReturnValue:
        """As the room's owner, so that the visitor's verdicts count."""
        if text := request.form.get("text", "").strip():
            self._chat.say(room, ChatUser(_VISITOR_ID, "Visitor", owns_rooms=(room,)), text)
        return redirect(request.path, 303)
