"""A person's tokens for the JSON API, and the button that installs the userscript."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.accounts import personal_tokens
from bot.web import userscript
from bot.web.context import app, reviewer
from bot.web.form_results import form_results

pages = Blueprint("tokens", __name__)


@pages.get("/tokens")
def page() -> ResponseReturnValue:
    made = form_results().of_request(once=True)
    if made.get("owner") != reviewer().key:
        made = {}
    drawn = render_template(
        "tokens.html",
        tokens=personal_tokens.own_tokens(app(), reviewer()),
        longest_name=personal_tokens.LONGEST_NAME,
        made=made,
    )
    # Not a redirect: a form may not lead elsewhere, and a userscript manager leads to its own page.
    return drawn, {"Refresh": f"0; url={made['script']}"} if "script" in made else {}


@pages.post("/tokens")
def make() -> ResponseReturnValue:
    token = personal_tokens.make_token(app(), reviewer(), request.form.get("name", ""))
    made = {"script": userscript.offer(token)} if "install" in request.form else {"token": token}
    key = form_results().keep("tokens.page", owner=reviewer().key, **made)
    return redirect(url_for("tokens.page", outcome=key), 303)


@pages.post("/tokens/revoke")
def revoke() -> ResponseReturnValue:
    personal_tokens.revoke_token(app(), reviewer(), request.form.get("token", ""))
    flash("Revoked the token.")
    return redirect(url_for("tokens.page"), 303)


@pages.errorhandler(UserError)
def _refused(error: UserError) -> ResponseReturnValue:
    flash(str(error), "error")
    return redirect(url_for("tokens.page"), 303)
