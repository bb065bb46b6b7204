"""Search, by itself or for a review's target."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from bot.domain import Question
from bot.errors import UserError
from bot.services.questions import site_of, stored_question
from bot.services.search import NOTHING_FOUND, RESULTS, search
from bot.web.context import app, chosen_site, number, reviewer
from bot.web.pages.filters import Filters
from bot.web.pages.review import QUESTION

pages = Blueprint("search", __name__)

_ON_THE_PAGE = 25


@pages.get("/search")
def page() -> ResponseReturnValue:
    if site := chosen_site():
        site = site_of(reviewer(), request.args.get("q", ""), site)
    return _results_page("search.html", site)


@pages.get(f"{QUESTION}/search")
def for_target(site: str, question_id: int) -> ResponseReturnValue:
    """There is a digit for each result. The address carries what the review had shown."""
    question = stored_question(app(), reviewer(), site, str(question_id))
    review = {"filters": Filters.of_request(), "target_id": number("target")}
    return _results_page("search_for_target.html", site, question, **review)


def _results_page(
    template: str, site: str | None, question: Question | None = None, **shown: object
) -> ResponseReturnValue:
    words, results = request.args.get("q", "").strip(), []
    try:
        if site and words:
            results = search(app(), site, words, _ON_THE_PAGE)
    except UserError as error:
        shown["refusal"] = str(error)
    if question:
        results = [one for one in results if question.id not in (one.id, one.target_id)][:RESULTS]
    shown |= {"question": question, "results": results, "nothing_found": NOTHING_FOUND}
    drawn = render_template(template, site=site, words=words, **shown)
    return drawn, 400 if "refusal" in shown else 200
