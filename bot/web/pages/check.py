"""Any question's URL, or a pasted draft, matched now. No suggestion is stored."""

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.check import check
from bot.services.questions import site_of
from bot.web.context import app, chosen_site, reviewer
from bot.web.form_results import form_results

pages = Blueprint("check", __name__)


@pages.get("/check")
def page() -> ResponseReturnValue:
    """The address of a question's result names the question, so it outlasts what is kept."""
    site, shown = chosen_site(), form_results().of_request()
    if not shown and site and (named := request.args.get("question")):
        shown = _checked(site, {"url": named})
    is_lost = not shown and "outcome" in request.args
    drawn = render_template("check.html", is_lost=is_lost, **{"site": site, "typed": {}} | shown)
    return drawn, 400 if "refusal" in shown else 200


@pages.post("/check")
def submit() -> ResponseReturnValue:
    if (site := chosen_site()) is None:
        return redirect(url_for("check.page"), 303)
    shown = _checked(site, request.form)
    key = form_results().keep("check.page", **shown)
    id_ = shown["matched"].match.question.id if "matched" in shown else 0
    return redirect(
        url_for("check.page", site=shown["site"], question=id_ or None, outcome=key), 303
    )


def _checked(site: str, typed: Mapping[str, str]) -> dict[str, Any]:
    """The template's values."""
    url, title, body = (typed.get(name, "").strip() for name in ("url", "title", "body"))
    site = site_of(reviewer(), url, site)
    form = {"site": site, "typed": typed}
    try:
        return form | {"matched": check(app(), reviewer(), site, url, title, body)}
    except UserError as error:
        return form | {"refusal": str(error)}
