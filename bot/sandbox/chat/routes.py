"""Chat's addresses, with the Q&A site's login that leads to them."""

import json
import secrets
from http import HTTPStatus

from flask import Blueprint, Flask, Response, g, jsonify, redirect, render_template, request
from flask.typing import ResponseReturnValue

from bot.domain import date_text
from bot.sandbox.chat.events import ChatEvents
from bot.sandbox.chat.rooms import BOT, CHAT_COOKIE, Chat, ChatUser, refuse
from bot.sandbox.faults import Fault, page, refusal
from bot.sandbox.people import CHAT_EMAIL, CHAT_PASSWORD, USER_ID, USER_NAME

_ACCOUNT_COOKIE = "acct"
_VISITOR_ID = 100


class ChatPages:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._login_fkey = secrets.token_hex(32)
        self._guest_fkey = secrets.token_hex(16)

    def add_to(self, app: Flask) -> None:
        app.get("/")(self._home)
        app.get("/nocaptcha")(self._captcha)
        pages, events = Blueprint("chat", __name__), ChatEvents(self._chat)
        pages.get("/rooms/<int:room>")(self._room)
        pages.post("/rooms/<int:room>")(self._talk)
        pages.get("/users/login")(self._login_form)
        pages.post("/users/login")(self._log_in)
        pages.get("/chats/join/favorite")(self._join)
        pages.post("/chats/<int:room>/messages/new")(self._new_message)
        pages.post("/chats/<int:room>/events")(events.recent)
        pages.get("/message/<int:id_>")(self._whole_message)
        pages.post("/events")(events.since)
        pages.post("/user/info")(events.users)
        pages.before_request(self._turn_away)
        pages.after_request(self._spoil)
        app.register_blueprint(pages)

    def _turn_away(self) -> Response | None:
        g.fault = self._chat.faults.take({"path": request.path})
        if g.fault is Fault.SIGNED_OUT:
            self._chat.expire_logins()
        if g.fault is Fault.CONFLICT and "text" in request.form:
            refuse(HTTPStatus.CONFLICT, "Slow down.")
        return refusal(g.fault)

    def _spoil(self, reply: Response) -> Response:
        if g.fault and reply.status_code == HTTPStatus.CONFLICT:
            self._chat.forget_named_wait()
        return self._chat.faults.spoil(g.fault, reply)

    def _home(self) -> Response:
        return page("Sandbox", "<p>The API is under /2.3, and chat room 1 at /rooms/1.</p>")

    def _room(self, room: int) -> str:
        present = [{"id": user.id, "name": user.name} for user in self._chat.present(room)]
        return render_template(
            "chat_room.html",
            room=room,
            messages=self._chat.messages(room),
            present=json.dumps(present),
            bot=BOT,
            date_text=date_text,
        )

    def _talk(self, room: int) -> ResponseReturnValue:
        """As the room's owner, so that the visitor's verdicts count."""
        if text := request.form.get("text", "").strip():
            self._chat.say(room, ChatUser(_VISITOR_ID, "Visitor", owns_rooms=(room,)), text)
        return redirect(request.path, 303)

    def _login_form(self) -> Response:
        return page(
            "Log in",
            f'<form method="post"><input type="hidden" name="fkey" value="{self._login_fkey}">'
            '<input name="email"><input name="password" type="password">'
            "<button>Log in</button></form>",
        )

    def _log_in(self) -> ResponseReturnValue:
        if self._chat.challenge_logins:
            return redirect("/nocaptcha")
        sent = [request.form.get(name) for name in ("email", "password", "fkey")]
        if sent != [CHAT_EMAIL, CHAT_PASSWORD, self._login_fkey]:
            return self._login_form()
        response = redirect("/")
        response.set_cookie(_ACCOUNT_COOKIE, self._chat.log_in(), httponly=True)
        return response

    def _captcha(self) -> Response:
        return page("Human verification", "<p>Solve this CAPTCHA to go on.</p>")

    def _join(self) -> Response:
        cookie = request.cookies.get(CHAT_COOKIE, "")
        has_account = self._chat.is_logged_in(request.cookies.get(_ACCOUNT_COOKIE, ""))
        if has_account and not self._chat.fkey_of(cookie):
            _, cookie = self._chat.issue_cookie()
        if (fkey := self._chat.fkey_of(cookie)) is None:
            return _join_page('<a href="/users/login?returnurl=%2f">log in</a>', self._guest_fkey)
        response = _join_page(f'<a href="/users/{USER_ID}/{USER_NAME}">{USER_NAME}</a>', fkey)
        response.set_cookie(CHAT_COOKIE, cookie, httponly=True)
        return response

    def _new_message(self, room: int) -> Response:
        if (fkey := self._chat.fkey_of(request.cookies.get(CHAT_COOKIE, ""))) is None:
            refuse(HTTPStatus.FORBIDDEN, "You must be logged in to talk.")
        if request.form.get("fkey") != fkey:
            refuse(HTTPStatus.FORBIDDEN, "The fkey is not this session's.")
        if message := self._chat.post(room, request.form.get("text", "")):
            return jsonify(id=message.id, time=message.posted_at)
        return jsonify(id=None, time=None)

    def _whole_message(self, id_: int) -> Response:
        return Response(self._chat.message(id_).text, mimetype="text/plain")


def _join_page(menu_link: str, fkey: str) -> Response:
    return page(
        "Favorite rooms",
        f'<span class="topbar-menu-links">{menu_link}</span>'
        f'<input id="fkey" name="fkey" value="{fkey}" type="hidden">',
    )
