"""One question beside one of its targets."""

from flask import Blueprint, abort, flash, jsonify, redirect, render_template, request
from flask.typing import ResponseReturnValue

from bot.domain import ReviewState
from bot.errors import UserError
from bot.matching.versions import encoder_key
from bot.services.case import Target, best_answer, load_case
from bot.services.cleanup import reread_head
from bot.services.shown import verdict_marks
from bot.services.why import aligned_words, precedent
from bot.store import curation, decisions, posts, queue, site_writes
from bot.web.context import LARGEST_ID, app, is_browser, number, reviewer
from bot.web.filters import Filters
from bot.web.outcomes import outcomes

pages = Blueprint("review", __name__)

QUESTION = f"/review/<site>/<int(max={LARGEST_ID}):question_id>"
_NOT_MATCHED = "That question has not been matched. The Check page can match it now."


@pages.get("/review")
def next_question() -> ResponseReturnValue:
    filters = Filters.of_request()
    view = filters.view()
    if filters.is_cleanup and filters.on:
        try:
            reread_head(app(), view)
        except UserError as error:
            flash(f"This could not be checked against the site. {error}", "error")
    with app().database.write() as connection:
        entry = queue.claim_next(connection, view, reviewer().key)
        case = load_case(connection, entry.site, entry.question_id) if entry else None
    if entry is None or case is None:
        flash("Nothing more is waiting for you here. Any that are listed were skipped or are held.")
        return redirect(filters.list_url())
    return _go_to(entry.site, entry.question_id, case.target(None))


@pages.get(QUESTION)
def page(site: str, question_id: int) -> ResponseReturnValue:
    """After a refusal, it offers again what was typed."""
    filters = Filters.of_request()
    with app().database.read() as connection:
        entry = queue.find(connection, site, question_id)
        case = load_case(connection, site, question_id)
        if entry is None or case is None:
            abort(404, _NOT_MATCHED)
        target = case.target(wanted := number("target"))
        # An address stands for one pair, so that Back or a reload never brings another unawares.
        if wanted != (target.question.id if target else None) and (wanted or is_browser()):
            if wanted:
                other = " This page shows another target." if target else ""
                flash(f"Question {wanted} is no longer suggested for this one.{other}", "error")
            return _go_to(site, question_id, target)
        about_target = {}
        if target:
            target_id, encoder = target.question.id, encoder_key(app().settings)
            unit = posts.units(connection, site, [target_id])[target_id]
            about_target = {
                "answer": best_answer(unit),
                "precedent": precedent(connection, site, encoder, question_id, target_id),
                "comment": case.comment(target),
                "judged": curation.verdict_by(connection, site, question_id, target_id),
            }
        shown = verdict_marks(connection, site, question_id)
        writes = site_writes.on_question(connection, site, question_id)
        last = decisions.last_standing(connection, reviewer().key)
    is_with_another = entry.holder not in (None, reviewer().key)
    if entry.state is ReviewState.WAITING and not is_with_another:
        with app().database.write() as connection:
            is_with_another = not queue.claim(connection, site, question_id, reviewer().key)
    typed = outcomes().of_request(once=True)
    drawn = render_template(
        "review.html",
        site=site,
        filters=filters,
        entry=entry,
        case=case,
        target=target,
        is_with_another=is_with_another,
        writes=writes,
        last=last,
        shown=shown,
        typed=typed,
        **about_target,
    )
    return drawn, 400 if typed else 200


@pages.get(f"{QUESTION}/words")
def words(site: str, question_id: int) -> ResponseReturnValue:
    """Fetched once the review is on screen, since it runs the model."""
    with app().database.read() as connection:
        case = load_case(connection, site, question_id)
    if case is None or (target := case.target(number("target"))) is None:
        abort(404, _NOT_MATCHED)
    try:
        return jsonify(pairs=aligned_words(app(), site, question_id, target.question.id))
    except UserError as error:
        return jsonify(error=str(error)), 503


def _go_to(site: str, question_id: int, target: Target | None) -> ResponseReturnValue:
    pair = {"site": site, "question_id": question_id, "target": target and target.question.id}
    outcome = request.args.get("outcome")
    return redirect(Filters.of_request().url("review.page", **pair, outcome=outcome))
