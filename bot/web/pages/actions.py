"""What a review's keys and buttons do."""

from dataclasses import replace

from flask import Blueprint, abort, flash, redirect, request
from flask.typing import ResponseReturnValue

from bot.domain import Verdict
from bot.errors import UserError
from bot.services.errors import NotFound
from bot.services.reviewing import flags_and_comments, verdicts
from bot.services.reviewing.review import read_closely
from bot.services.reviewing.seen import SeenPair
from bot.stackexchange.api.throttle import AccessTokenRefused
from bot.web.context import app, number, reviewer
from bot.web.failures import failure_page
from bot.web.form_results import form_results
from bot.web.pages import review
from bot.web.pages.filters import TOPICS, Filters

pages = Blueprint("actions", __name__)

_TYPED_FIELDS = {"actions.original": "url", "actions.comment": "comment"}


@pages.post(f"{review.QUESTION}/verdict")
def verdict(site: str, question_id: int) -> ResponseReturnValue:
    if request.form.get("verdict") not in list(Verdict):
        abort(400, f"verdict must be one of: {', '.join(Verdict)}.")
    given, pair = Verdict(request.form["verdict"]), _seen(site, question_id)
    still_waits = verdicts.decide(app(), reviewer(), pair, given) and not pair.in_topic
    if still_waits or "stay" in request.form:
        waits = " The question still waits." if still_waits else ""
        flash(f"Recorded {given} for target {pair.target_id}.{waits}")
        return _stay(site, question_id, number("next_target"))
    flash(f"Recorded {given} for question {question_id}.")
    return _move_on(site, question_id)


@pages.post(f"{review.QUESTION}/original")
def original(site: str, question_id: int) -> ResponseReturnValue:
    pair = _seen(site, question_id)
    named = verdicts.name_original(app(), reviewer(), pair, request.form.get("url", ""))
    flash("Recorded this as the original. Act on it, or go to the next question.")
    return _stay(site, question_id, named.id)


@pages.post(f"{review.QUESTION}/skip")
def skip(site: str, question_id: int) -> ResponseReturnValue:
    verdicts.skip(app(), reviewer(), site, question_id)
    flash(f"Skipped question {question_id}.")
    return _move_on(site, question_id)


@pages.post(f"{review.QUESTION}/read")
def read(site: str, question_id: int) -> ResponseReturnValue:
    target_id = number("target") or 0
    read_closely(app(), reviewer(), site, question_id, target_id)
    return _stay(site, question_id, target_id)


@pages.post("/undo")
def undo() -> ResponseReturnValue:
    filters = Filters.of_request()
    undone = verdicts.undo(app(), reviewer(), number("decision") or 0, filters.on)
    site, id_, edit = undone.decision.site, undone.decision.question_id, undone.decision.edit
    announce_undone(undone)
    if edit:
        return redirect(filters.topic_url(site, edit["topic_id"], _anchor=f"q{id_}"), 303)
    target_id = undone.decision.target_id if undone.is_still_a_target else None
    if filters.tab == TOPICS:
        filters = replace(filters, topic=undone.canonical_id)
    pair = {"site": site, "question_id": id_, "target": target_id or filters.topic}
    return redirect(filters.url("review.page", **pair), 303)


@pages.post(f"{review.QUESTION}/flag")
def flag(site: str, question_id: int) -> ResponseReturnValue:
    is_closed = flags_and_comments.flag(app(), reviewer(), _seen(site, question_id))
    done = "Closed" if is_closed else "Flagged"
    flash(f"{done} question {question_id} as a duplicate, in your name.")
    return _move_on(site, question_id)


@pages.post(f"{review.QUESTION}/comment")
def comment(site: str, question_id: int) -> ResponseReturnValue:
    pair = _seen(site, question_id)
    text, shown = request.form.get("comment", ""), request.form.get("writes_shown", 0, int)
    flags_and_comments.comment(app(), reviewer(), pair, text, shown)
    flash("Commented, in your name.")
    return _stay(site, question_id, number("target"))


def announce_undone(undone: verdicts.Undone) -> None:
    flash(f"Undid {undone.decision.name} for question {undone.decision.question_id}.")
    if undone.is_partial:
        flash("Some of its questions have been moved again since, and stay there.", "error")
    if undone.left_on_the_site:
        flash(undone.left_on_the_site, "error")


def _seen(site: str, question_id: int) -> SeenPair:
    form = request.form
    marks = form["shown"].split() if "shown" in form else None
    edited_at = form.get("target_edited_at", type=int)
    pair = SeenPair(site, question_id, number("target"), form.get("text_hash"), edited_at, marks)
    return replace(pair, in_topic=bool(pair.target_id and pair.target_id == number("topic")))


@pages.errorhandler(UserError)
def _refused(error: UserError) -> ResponseReturnValue:
    """Back to the review, unless there is none to go back to or the person must sign in."""
    if isinstance(error, NotFound | AccessTokenRefused) or not request.view_args:
        return failure_page(error)
    outcome = None
    if field := _TYPED_FIELDS.get(request.endpoint or ""):
        typed = {field: request.form.get(field, ""), "refusal": str(error)}
        outcome = form_results().keep("review.page", **typed)
    else:
        flash(str(error), "error")
    return _stay(**request.view_args, target_id=number("target"), outcome=outcome)


def _stay(
    site: str, question_id: int, target_id: int | None = None, outcome: str | None = None
) -> ResponseReturnValue:
    here = {"site": site, "question_id": question_id, "target": target_id, "outcome": outcome}
    return redirect(Filters.of_request().url("review.page", **here), 303)


def _move_on(site: str, question_id: int) -> ResponseReturnValue:
    after = {"site": site, "question_id": question_id}
    return redirect(Filters.of_request().url("review.next_question", **after), 303)
