"""What a review's keys and buttons do."""

from flask import Blueprint, abort, flash, redirect, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from bot.domain import ReviewState, Verdict
from bot.errors import UserError
from bot.review import deciding
from bot.review.acting import Act
from bot.review.case import Case, load_case
from bot.sites import question_id as parse_question_id
from bot.stackexchange.throttle import TokenRefused
from bot.store import curation, posts, queue
from bot.web import review
from bot.web.context import desk, number, reviewer
from bot.web.filters import Filters

pages = Blueprint("actions", __name__)


@pages.post(f"{review.QUESTION}/verdict")
def verdict(site: str, question_id: int) -> ResponseReturnValue:
    if request.form.get("verdict") not in list(Verdict):
        abort(400, f"verdict must be one of: {', '.join(Verdict)}.")
    given, target_id = Verdict(request.form["verdict"]), _target_id(site, question_id)
    with desk().database.write() as connection:
        if change := _change_since_shown(connection, site, question_id, target_id):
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
        named = desk().question(site, parse_question_id(site, request.form.get("url", "")))
        if named.deleted_at:
            raise UserError(f"Question {named.id} has been deleted. Give another original.")
        with desk().database.write() as connection:
            deciding.decide(connection, reviewer(), site, question_id, named.id, Verdict.DUPLICATE)
    except UserError as error:
        flash(str(error), "error")
        return review.page(site, question_id), 400
    flash("Recorded this as the original. Act on it, or go to the next question.")
    return _stay(site, question_id, named.id)


@pages.post(f"{review.QUESTION}/skip")
def skip(site: str, question_id: int) -> ResponseReturnValue:
    _case(site, question_id)
    with desk().database.write() as connection:
        deciding.skip(connection, reviewer(), site, question_id)
    return _move_on()


@pages.post("/undo")
def undo() -> ResponseReturnValue:
    with desk().database.write() as connection:
        undone = deciding.undo(connection, reviewer(), number("decision") or 0)
    flash(f"Undid {undone.verdict or 'skip'} for question {undone.question_id}.")
    return _stay(undone.site, undone.question_id, undone.target_id)


@pages.post(f"{review.QUESTION}/flag")
def flag(site: str, question_id: int) -> ResponseReturnValue:
    target_id = _target_id(site, question_id)
    try:
        _act(site, question_id).flag(target_id)
    except UserError as error:
        _explain(error)
        return _stay(site, question_id, target_id)
    flash(f"Flagged question {question_id} as a duplicate, in your name.")
    return _move_on()


@pages.post(f"{review.QUESTION}/comment")
def comment(site: str, question_id: int) -> ResponseReturnValue:
    _case(site, question_id)
    try:
        _act(site, question_id).comment(request.form.get("comment", ""))
    except UserError as error:
        _explain(error)
        return review.page(site, question_id), 400
    flash("Commented, in your name.")
    return _stay(site, question_id, number("target"))


def _change_since_shown(
    connection: Connection, site: str, question_id: int, target_id: int
) -> str | None:
    text_hash = posts.by_id(connection, site, [question_id])[question_id].text_hash
    if request.form.get("text_hash", text_hash) != text_hash:
        return "The question was edited"
    verdict, by = curation.verdict_by(connection, site, question_id, target_id) or (None, None)
    if verdict and by != reviewer().signature and request.form.get("shown", verdict) != verdict:
        return f"{by} has judged it {verdict}"
    return None


def _explain(error: UserError) -> None:
    flash(str(error), "expired" if isinstance(error, TokenRefused) else "error")


def _act(site: str, question_id: int) -> Act:
    return Act(desk(), reviewer(), site, question_id, request.form.get("text_hash", ""))


def _case(site: str, question_id: int) -> Case:
    with desk().database.read() as connection:
        return load_case(connection, site, question_id) or abort(404)


def _target_id(site: str, question_id: int) -> int:
    target_id = number("target")
    if target_id not in [target.question.id for target in _case(site, question_id).targets]:
        abort(409, "That target is no longer suggested, so nothing was changed. Reload the page.")
    return target_id


def _stay(site: str, question_id: int, target_id: int | None = None) -> ResponseReturnValue:
    here = {"site": site, "question_id": question_id, "target": target_id}
    return redirect(Filters.of_request().url("review.page", **here), 303)


def _move_on() -> ResponseReturnValue:
    return redirect(Filters.of_request().url("review.next_question"), 303)
