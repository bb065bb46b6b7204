"""One question beside one of its targets."""

from dataclasses import replace

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from bot.domain import ReviewState
from bot.services.curating.browsing import claim_member
from bot.services.errors import Changed
from bot.services.reviewing.queue import claim_next
from bot.services.reviewing.review import open_review
from bot.services.reviewing.verdicts import last_decision
from bot.services.targets import Target
from bot.web.context import LARGEST_ID, app, is_browser, number, reviewer
from bot.web.form_results import form_results
from bot.web.pages.filters import TOPICS, Filters

pages = Blueprint("review", __name__)

QUESTION = f"/review/<site>/<int(max={LARGEST_ID}):question_id>"
_NOTHING_WAITS = "Nothing more is waiting for you here. Any that are left were skipped or are held."
_NO_MORE = "This list has no more, besides any that another reviewer has open."


@pages.get("/review")
@pages.get(f"{QUESTION}/next")
def next_question(site: str = "", question_id: int = 0) -> ResponseReturnValue:
    filters = Filters.of_request()
    if filters.tab == TOPICS:
        return _next_member(filters, question_id)
    view = filters.view()
    after = (site, question_id) if site else None
    if (matched := claim_next(app(), reviewer(), view, after)) is None:
        flash(_NOTHING_WAITS if view.state is ReviewState.WAITING else _NO_MORE)
        return redirect(replace(filters, page=None).list_url())
    return _go_to(matched.site, matched.match.question.id, matched.target(None))


@pages.get(QUESTION)
def page(site: str, question_id: int) -> ResponseReturnValue:
    """After a refusal, it offers again what was typed."""
    filters, wanted = Filters.of_request(), number("target")
    try:
        review = open_review(app(), reviewer(), site, question_id, wanted, filters.topic)
    except Changed as change:
        flash(str(change))
        return redirect(filters.topic_url(site, filters.topic or question_id))
    if review.topic:
        filters = replace(filters, topic=review.topic.id)
    target = review.target
    # An address stands for one pair, so that Back or a reload never brings another unawares.
    if wanted != (target.question.id if target else None) and (wanted or is_browser()):
        if wanted:
            other = " This page shows another target." if target else ""
            flash(f"Question {wanted} is no longer suggested for this one.{other}", "error")
        return _go_to(site, question_id, target)
    typed, last = form_results().of_request(once=True), last_decision(app(), reviewer(), filters.on)
    drawn = render_template(
        "review/review.html", site=site, filters=filters, last=last, typed=typed, **vars(review)
    )
    return drawn, 400 if "refusal" in typed else 200


def _next_member(filters: Filters, after: int) -> ResponseReturnValue:
    site, topic_id = filters.on, filters.topic
    if not (site and topic_id):
        return redirect(filters.list_url())
    if not (claimed := claim_member(app(), reviewer(), site, topic_id, after)):
        return redirect(filters.topic_url(site, topic_id))
    member_id, topic_id = claimed
    pair = {"site": site, "question_id": member_id, "target": topic_id}
    return redirect(filters.url("review.page", **pair, topic=topic_id))


def _go_to(site: str, question_id: int, target: Target | None) -> ResponseReturnValue:
    pair = {"site": site, "question_id": question_id, "target": target and target.question.id}
    outcome = request.args.get("outcome")
    return redirect(Filters.of_request().url("review.page", **pair, outcome=outcome))
