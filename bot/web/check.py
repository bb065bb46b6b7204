"""Any question's URL, or a pasted draft, matched now. No suggestion is stored."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.case import Case, Target
from bot.services.checking import query_for
from bot.sites import post_in_url
from bot.store import posts
from bot.web.context import app, chosen_site, reviewer
from bot.web.outcomes import outcomes

pages = Blueprint("check", __name__)


@pages.get("/check")
def page() -> ResponseReturnValue:
    outcome = outcomes().of_request()
    drawn = render_template("check.html", **{"site": chosen_site(), "typed": {}} | outcome)
    return drawn, 400 if "refusal" in outcome else 200


@pages.post("/check")
def check() -> ResponseReturnValue:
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
        if bool(url) == bool(title or body):
            raise UserError("Give either a question's address or a draft, not both or neither.")
        query = query_for(app(), site, url, title, body)
        (match,) = app().matcher(site).match([query])
    except UserError as error:
        return _show(site, refusal=str(error))
    with app().database.read() as connection:
        found = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
    targets = [Target(found[one.target_id], one, None) for one in match.suggestions]
    return _show(site, case=Case(site, match, targets))


def _show(site: str, **result: object) -> ResponseReturnValue:
    key = outcomes().keep("check.page", site=site, typed=request.form, **result)
    return redirect(url_for("check.page", site=site, outcome=key), 303)
