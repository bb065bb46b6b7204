"""Signing in with Stack Exchange, and out again."""

import re
import secrets

from flask import Blueprint, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.accounts import sign_in
from bot.services.sites import stored_sites
from bot.stackexchange.api import oauth
from bot.web.context import app

pages = Blueprint("sign_in", __name__)

_OWN_PATH = re.compile(r"/(?:[a-z][\w/?&=%.+-]{0,500}|\?[\w&=%.+-]{0,500})?", re.ASCII)


@pages.before_request
def only_where_set_up() -> ResponseReturnValue | None:
    return None if app().settings.sign_in.client_id else redirect(url_for("queue.page"))


@pages.get("/sign-in")
def page() -> str:
    return render_template("sign_in.html", next=request.args.get("next"))


@pages.get("/sign-in/start")
def start() -> ResponseReturnValue:
    url, session["state"] = oauth.begin(app().settings.sign_in, _callback_url())
    wanted = request.args.get("next", "")
    session["next"] = wanted if _OWN_PATH.fullmatch(wanted) else url_for("queue.page")
    return redirect(url)


@pages.get("/sign-in/callback")
def callback() -> ResponseReturnValue:
    expected, given = session.pop("state", ""), request.args.get("state", "")
    if not expected or not secrets.compare_digest(expected.encode(), given.encode()):
        # After Back, or from a second tab.
        if sign_in.signed_in(app(), session.get("key", "")):
            return redirect(url_for("queue.page"))
        return _refuse("That sign-in was not begun in this browser. Try again.", 400)
    if "code" not in request.args:
        return _refuse("Stack Exchange did not approve the sign-in.", 403)
    if not stored_sites(app()):
        abort(503, "No site is stored yet, so nobody can be admitted. Try again in a minute.")
    try:
        key = sign_in.sign_in(app(), _callback_url(), request.args["code"])
    except UserError as error:
        return _refuse(str(error), 502)
    if key is None:
        return _refuse("Your account may not review here. The bot's operator can list it.", 403)
    destination = session.get("next", url_for("queue.page"))
    _forget()
    session["key"] = key
    return redirect(destination)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _forget()
    return redirect(url_for("sign_in.page"))


def _forget() -> None:
    if key := session.get("key"):
        sign_in.sign_out(app(), key)
    session.clear()


def _refuse(reason: str, status: int) -> ResponseReturnValue:
    return render_template("sign_in.html", refusal=reason, next=session.get("next")), status


def _callback_url() -> str:
    root = app().settings.web.public_url or request.host_url.rstrip("/")
    return root + url_for("sign_in.callback")
