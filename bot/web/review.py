"""One question beside one of its targets."""

from flask import Blueprint, abort, flash, jsonify, redirect, render_template
from flask.typing import ResponseReturnValue

from bot.domain import ReviewState
from bot.errors import UserError
from bot.matching.versions import encoder_key
from bot.review.case import best_answer, load_case
from bot.review.cleanup import reread_head
from bot.review.why import aligned_words, precedent
from bot.store import curation, decisions, posts, queue, site_writes
from bot.web.context import LARGEST_ID, desk, number, reviewer
from bot.web.filters import Filters

pages = Blueprint("review", __name__)

QUESTION = f"/review/<site>/<int(max={LARGEST_ID}):question_id>"
_NOT_MATCHED = "That question has not been matched. The Check page can match it now."


@pages.get("/review")
def next_question() -> ResponseReturnValue:
    filters = Filters.of_request()
    view = filters.view()
    if filters.is_cleanup and filters.on:
        try:
            reread_head(desk(), view)
        except UserError as error:
            flash(f"This could not be checked against the site. {error}", "error")
    with desk().database.write() as connection:
        entry = queue.claim_next(connection, view, reviewer().key)
    if entry is None:
        flash("Nothing more is waiting for you here. Any that are listed were skipped or are held.")
        return redirect(filters.list_url())
    return redirect(filters.url("review.page", site=entry.site, question_id=entry.question_id))


@pages.get(QUESTION)
def page(site: str, question_id: int) -> str:
    """After a refusal, it offers again what was typed."""
    filters = Filters.of_request()
    with desk().database.read() as connection:
        entry = queue.find(connection, site, question_id)
        case = load_case(connection, site, question_id)
        if entry is None or case is None:
            abort(404, _NOT_MATCHED)
        about_target = {}
        if target := case.target(number("target")):
            target_id, encoder = target.question.id, encoder_key(desk().settings)
            unit = posts.units(connection, site, [target_id])[target_id]
            about_target = {
                "answer": best_answer(unit),
                "precedent": precedent(connection, site, encoder, question_id, target_id),
                "comment": case.comment(target),
                "judged": curation.verdict_by(connection, site, question_id, target_id),
            }
        writes = site_writes.on_question(connection, site, question_id)
        last = decisions.last_standing(connection, reviewer().key)
    is_with_another = entry.holder not in (None, reviewer().key)
    if entry.state is ReviewState.WAITING and not is_with_another:
        with desk().database.write() as connection:
            is_with_another = not queue.claim(connection, site, question_id, reviewer().key)
    return render_template(
        "review.html",
        site=site,
        filters=filters,
        entry=entry,
        case=case,
        target=target,
        is_with_another=is_with_another,
        writes=writes,
        last=last,
        **about_target,
    )


@pages.get(f"{QUESTION}/words")
def words(site: str, question_id: int) -> ResponseReturnValue:
    """Fetched once the review is on screen, since it runs the model."""
    with desk().database.read() as connection:
        case = load_case(connection, site, question_id)
    if case is None or (target := case.target(number("target"))) is None:
        abort(404, _NOT_MATCHED)
    try:
        return jsonify(pairs=aligned_words(desk(), site, question_id, target.question.id))
    except UserError as error:
        return jsonify(error=str(error)), 503
