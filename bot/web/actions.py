"""What a review's keys and buttons do."""

from dataclasses import replace

from flask import Blueprint, abort, flash, redirect, request
from flask.typing import ResponseReturnValue

from bot.domain import ReviewState, Verdict
from bot.errors import UserError
from bot.services import deciding
from bot.services.acting import Act
from bot.services.case import Case, load_case
from bot.services.naming import named_question
from bot.services.shown import Shown
from bot.stackexchange.throttle import TokenRefused
from bot.store import queue
from bot.web import review
from bot.web.context import app, number, reviewer
from bot.web.filters import Filters
from bot.web.outcomes import outcomes

pages = Blueprint("actions", __name__)


@pages.post(f"{review.QUESTION}/verdict")
def verdict(site: str, question_id: int) -> ResponseReturnValue:
    if request.form.get("verdict") not in list(Verdict):
        abort(400, f"verdict must be one of: {', '.join(Verdict)}.")
    given, target_id = Verdict(request.form["verdict"]), _target_id(site, question_id)
    with app().database.write() as connection:
        if change := _shown(site, question_id).change(connection, reviewer()):
            flash(f"{change} since you opened this, so nothing was recorded.", "error")
            return _stay(site, question_id, target_id)
        before = queue.find(connection, site, question_id)
        deciding.decide(connection, reviewer(), site, question_id, target_id, given)
        after = queue.find(connection, site, question_id)
    flash(f"Recorded {given} for question {question_id}.")
    # A verdict on a lesser target leaves the best one still to be judged.
    if before and after and before.state is after.state is ReviewState.WAITING:
        return _stay(site, question_id)
    return _move_on()


@pages.post(f"{review.QUESTION}/original")
def original(site: str, question_id: int) -> ResponseReturnValue:
    _case(site, question_id)
    try:
        named = named_question(app(), site, request.form.get("url", ""))
        if named.deleted_at:
            raise UserError(f"Question {named.id} has been deleted. Give another original.")
        shown = replace(_shown(site, question_id), target_id=named.id, target_edited_at=None)
        with app().database.write() as connection:
            if change := shown.change(connection, reviewer()):
                raise UserError(f"{change} since you opened this, so nothing was recorded.")
            deciding.decide(connection, reviewer(), site, question_id, named.id, Verdict.DUPLICATE)
    except UserError as error:
        _explain(error)
        return _ask_again(site, question_id, "url")
    flash("Recorded this as the original. Act on it, or go to the next question.")
    return _stay(site, question_id, named.id)


@pages.post(f"{review.QUESTION}/skip")
def skip(site: str, question_id: int) -> ResponseReturnValue:
    _case(site, question_id)
    with app().database.write() as connection:
        deciding.skip(connection, reviewer(), site, question_id)
    return _move_on()


@pages.post("/undo")
def undo() -> ResponseReturnValue:
    with app().database.write() as connection:
        undone = deciding.undo(connection, reviewer(), number("decision") or 0)
        left = deciding.left_on_the_site(connection, undone)
    flash(f"Undid {undone.verdict or 'skip'} for question {undone.question_id}.")
    if left:
        flash(left, "error")
    return _stay(undone.site, undone.question_id, undone.target_id)


@pages.post(f"{review.QUESTION}/flag")
def flag(site: str, question_id: int) -> ResponseReturnValue:
    target_id = _target_id(site, question_id)
    try:
        is_closed = _act(site, question_id).flag(target_id)
    except UserError as error:
        _explain(error)
        return _stay(site, question_id, target_id)
    done = "Closed" if is_closed else "Flagged"
    flash(f"{done} question {question_id} as a duplicate, in your name.")
    return _move_on()


@pages.post(f"{review.QUESTION}/comment")
def comment(site: str, question_id: int) -> ResponseReturnValue:
    _case(site, question_id)
    try:
        _act(site, question_id).comment(request.form.get("comment", ""))
    except UserError as error:
        _explain(error)
        return _ask_again(site, question_id, "comment")
    flash("Commented, in your name.")
    return _stay(site, question_id, number("target"))


def _shown(site: str, question_id: int) -> Shown:
    form = request.form
    verdicts = form["shown"].split() if "shown" in form else None
    edited_at = form.get("target_edited_at", type=int)
    return Shown(site, question_id, number("target"), form.get("text_hash"), edited_at, verdicts)


def _explain(error: UserError) -> None:
    flash(str(error), "expired" if isinstance(error, TokenRefused) else "error")


def _act(site: str, question_id: int) -> Act:
    return Act(app(), reviewer(), _shown(site, question_id))


def _case(site: str, question_id: int) -> Case:
    with app().database.read() as connection:
        return load_case(connection, site, question_id) or abort(404)


def _target_id(site: str, question_id: int) -> int:
    target_id = number("target")
    if target_id not in [target.question.id for target in _case(site, question_id).targets]:
        abort(409, "That target is no longer suggested, so nothing was changed.")
    return target_id


def _ask_again(site: str, question_id: int, field: str) -> ResponseReturnValue:
    typed = {field: request.form.get(field, "")}
    return _stay(site, question_id, number("target"), outcomes().keep("review.page", **typed))


def _stay(
    site: str, question_id: int, target_id: int | None = None, outcome: str | None = None
) -> ResponseReturnValue:
    here = {"site": site, "question_id": question_id, "target": target_id, "outcome": outcome}
    return redirect(Filters.of_request().url("review.page", **here), 303)


def _move_on() -> ResponseReturnValue:
    return redirect(Filters.of_request().url("review.next_question"), 303)
