"""Any question's URL, or a pasted draft, matched now. No suggestion is stored."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.check import check
from bot.sites import post_in_url
from bot.web.context import app, chosen_site, reviewer
from bot.web.form_results import form_results

pages = Blueprint("check", __name__)


@pages.get("/check")
def page() -> ResponseReturnValue:
    outcome = form_results().of_request()
    drawn = render_template("check.html", **{"site": chosen_site(), "typed": {}} | outcome)
    return drawn, 400 if "refusal" in outcome else 200


@pages.post("/check")
def submit() -> ResponseReturnValue:
    if (site := chosen_site()) is None:
        return redirect(url_for("check.page"), 303)
    url, title, body = (request.form.get(name, "").strip() for name in ("url", "title", "body"))
    # An address says which site it is on, whatever the form has chosen.
    site = (
        next((one for one in reviewer().sites if post_in_url(one, url)), site)
        if "." in url
        else site
    )
    try:
        return _show(site, matched=check(app(), reviewer(), site, url, title, body))
    except UserError as error:
        return _show(site, refusal=str(error))


def _show(site: str, **result: object) -> ResponseReturnValue:
    key = form_results().keep("check.page", site=site, typed=request.form, **result)
    return redirect(url_for("check.page", site=site, outcome=key), 303)
