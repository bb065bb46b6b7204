"""Search, by itself or for a review's target."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.questions import site_of, stored_question
from bot.services.search import NOTHING_FOUND, RESULTS, SearchResult, search
from bot.web.context import app, chosen_site, number, reviewer
from bot.web.pages.filters import Filters
from bot.web.pages.review import QUESTION

pages = Blueprint("search", __name__)

_ON_THE_PAGE = 25


@pages.get("/search")
def page() -> ResponseReturnValue:
    if site := chosen_site():
        site = site_of(reviewer(), request.args.get("q", ""), site)
    results, refusal = _found(site, _ON_THE_PAGE) if site else ([], None)
    return _drawn("search.html", site, results, refusal)


@pages.get(f"{QUESTION}/search")
def for_target(site: str, question_id: int) -> ResponseReturnValue:
    """There is a digit for each result. The address carries what the review had shown."""
    question = stored_question(app(), reviewer(), site, str(question_id))
    found, refusal = _found(site, _ON_THE_PAGE)
    results = [one for one in found if question_id not in (one.id, one.target_id)][:RESULTS]
    review = {"question": question, "filters": Filters.of_request(), "target_id": number("target")}
    return _drawn("search_for_target.html", site, results, refusal, **review)


def _found(site: str, limit: int) -> tuple[list[SearchResult], str | None]:
    if not (words := request.args.get("q", "").strip()):
        return [], None
    try:
        return search(app(), site, words, limit), None
    except UserError as error:
        return [], str(error)


def _drawn(
    template: str,
    site: str | None,
    results: list[SearchResult],
    refusal: str | None,
    **more: object,
) -> ResponseReturnValue:
    shown = {"results": results, "refusal": refusal, "nothing_found": NOTHING_FOUND}
    words = request.args.get("q", "").strip()
    return render_template(
        template, site=site, words=words, **shown, **more
    ), 400 if refusal else 200
