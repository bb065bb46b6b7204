"""Any question's URL, or a pasted draft, matched now. No suggestion is stored."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.review.case import Case, Target
from bot.review.checking import query_for
from bot.sites import question_in_url
from bot.store import posts
from bot.web.context import chosen_site, desk, reviewer

pages = Blueprint("check", __name__)


@pages.route("/check", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    site = chosen_site()
    if request.method == "GET" or site is None:
        return render_template("check.html", site=site)
    url, title, body = (request.form.get(name, "").strip() for name in ("url", "title", "body"))
    # An address says which site it is on, whatever the form has chosen.
    site = (
        next((one for one in reviewer().sites if question_in_url(one, url)), site)
        if "." in url
        else site
    )
    try:
        if bool(url) == bool(title or body):
            raise UserError("Give either a question's address or a draft, not both or neither.")
        query = query_for(desk(), site, url, title, body)
        (match,) = desk().engine().matcher(site).match([query])
    except UserError as error:
        return render_template("check.html", site=site, refusal=str(error)), 400
    with desk().database.read() as connection:
        found = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
    targets = [Target(found[one.target_id], one, None) for one in match.suggestions]
    return render_template("check.html", site=site, case=Case(site, match, targets))
