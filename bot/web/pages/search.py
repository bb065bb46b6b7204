"""Search by words, an address or a draft, and for a review's target. No suggestion is stored."""

from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.check import check
from bot.services.questions import site_of, stored_question
from bot.services.search import NOTHING_FOUND, RESULTS, inexact_notice, is_address, search
from bot.web.context import app, chosen_site, number, reviewer
from bot.web.form_results import form_results
from bot.web.pages.filters import Filters
from bot.web.pages.review import QUESTION

pages = Blueprint("search", __name__)

_ON_THE_PAGE = 25


@pages.get("/search")
def page() -> ResponseReturnValue:
    site, shown = chosen_site(), form_results().of_request()
    if site and not shown:
        site = site_of(reviewer(), _words(), site)
        if is_address(_words()):
            return _check(site, url_or_id=_words())
        shown = _found(site) | {"is_lost": "outcome" in request.args}
    return _draw("search/search.html", site, {"typed": {}} | shown)


@pages.post("/search")
def draft() -> ResponseReturnValue:
    if (site := chosen_site()) is None:
        return redirect(url_for("search.page"), 303)
    return _check(site, **{name: request.form.get(name, "").strip() for name in ("title", "body")})


@pages.get(f"{QUESTION}/search")
def for_target(site: str, question_id: int) -> ResponseReturnValue:
    """There is a digit for each result. The address carries what the review had shown."""
    question = stored_question(app(), reviewer(), site, str(question_id))
    shown = _found(site)
    others = [one for one in shown["results"] if question.id not in (one.id, one.target_id)]
    shown |= {"question": question, "results": others[:RESULTS]}
    shown |= {"filters": Filters.of_request(), "target_id": number("target")}
    return _draw("search/search_for_target.html", site, shown)


def _words() -> str:
    return request.args.get("q", "").strip()


def _found(site: str) -> dict[str, Any]:
    try:
        return {"results": search(app(), site, _words(), _ON_THE_PAGE) if _words() else []}
    except UserError as error:
        return {"results": [], "refusal": str(error)}


def _check(site: str, url_or_id: str = "", title: str = "", body: str = "") -> ResponseReturnValue:
    """The result is kept, so that Back and reload spend no quota."""
    shown: dict[str, Any] = {"typed": {} if url_or_id else {"title": title, "body": body}}
    try:
        shown["matched"] = check(app(), reviewer(), site, url_or_id, title, body)
    except UserError as error:
        shown["refusal"] = str(error)
    key = form_results().keep("search.page", **shown)
    return redirect(url_for("search.page", site=site, q=url_or_id or None, outcome=key), 303)


def _draw(template: str, site: str | None, shown: dict[str, Any]) -> ResponseReturnValue:
    notices = {"nothing_found": NOTHING_FOUND, "inexact": inexact_notice(shown.get("results", ()))}
    drawn = render_template(template, site=site, words=_words(), **notices, **shown)
    return drawn, 400 if "refusal" in shown else 200
