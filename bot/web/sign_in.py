"""Signing in with Stack Exchange, and out again."""

import re
import secrets
from dataclasses import asdict

from flask import Blueprint, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.reviewer import admit
from bot.stackexchange import oauth
from bot.store import sign_ins, sites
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
        return _refuse("That sign-in was not begun in this browser. Try again.", 400)
    if "code" not in request.args:
        return _refuse("Stack Exchange did not approve the sign-in.", 403)
    rules = app().settings.sign_in
    with app().database.read() as connection:
        stored = [site.name for site in sites.every(connection)]
    if not stored:
        abort(503, "No site is stored yet, so nobody can be admitted. Try again in a minute.")
    try:
        token = oauth.finish(rules, _callback_url(), request.args["code"])
        api = app().api_for(token.value)
        profiles = {site: profile for site in stored if (profile := api.profile(site))}
    except UserError as error:
        return _refuse(str(error), 502)
    reviewer = admit(rules, stored, profiles, token.value)
    if reviewer is None:
        return _refuse("Your account may not review here. The bot's operator can list it.", 403)

    signed_in = sign_ins.SignIn(
        {site: asdict(one) for site, one in profiles.items()}, reviewer.token
    )
    destination = session.get("next", url_for("queue.page"))
    _forget()
    with app().database.write() as connection:
        session["key"] = sign_ins.add(connection, signed_in, token.lasts_seconds)
    return redirect(destination)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _forget()
    return redirect(url_for("sign_in.page"))


def _forget() -> None:
    if key := session.get("key"):
        with app().database.write() as connection:
            sign_ins.remove(connection, key)
    session.clear()


def _refuse(reason: str, status: int) -> ResponseReturnValue:
    return render_template("sign_in.html", refusal=reason), status


def _callback_url() -> str:
    root = app().settings.web.public_url or request.host_url.rstrip("/")
    return root + url_for("sign_in.callback")
