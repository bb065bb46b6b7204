"""An audit's pairs, and the buttons that start it, take its advice and undo it."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.domain import percent
from bot.errors import UserError
from bot.services.errors import NotFound
from bot.services.trust import audit
from bot.web.context import app, number, reviewer
from bot.web.failures import failure_page
from bot.wording import counted

pages = Blueprint("audit", __name__, url_prefix="/audit/<site>")


@pages.get("")
def page(site: str) -> ResponseReturnValue:
    if not (found := audit.under_way(app(), reviewer(), site)):
        return _to("report.page", site)
    return render_template("report/audit.html", site=site, most=audit.MOST_MATCHED, **vars(found))


@pages.post("/start")
def start(site: str) -> ResponseReturnValue:
    audit.start(app(), reviewer(), site)
    return _to("audit.page", site)


@pages.post("/prepare")
def prepare(site: str) -> ResponseReturnValue:
    try:
        audit.prepare(app(), reviewer(), site)
    except UserError as error:  # Not back to its own page, which would try again for ever.
        return failure_page(error)
    return _to("audit.page", site)


@pages.post("/answer")
def answer(site: str) -> ResponseReturnValue:
    if (said := request.form.get("answer", "")) not in audit.ANSWERS:
        abort(400, f"answer must be one of: {', '.join(audit.ANSWERS)}.")
    if audit.answer(app(), reviewer(), site, _id(), number("place") or 0, said):
        flash("The audit is done. Here is what it found.")
    return _to("audit.page", site)


@pages.post("/back")
def back(site: str) -> ResponseReturnValue:
    audit.go_back(app(), reviewer(), site, _id(), number("place") or 0)
    return _to("audit.page", site)


@pages.post("/abandon")
def abandon(site: str) -> ResponseReturnValue:
    audit.abandon(app(), reviewer(), site, _id())
    flash("The audit is abandoned, and nothing has changed.")
    return _to("report.page", site)


@pages.post("/judge")
def judge(site: str) -> ResponseReturnValue:
    if read := audit.ask_the_judge(app(), reviewer(), site):
        flash(f"The language model has read {counted(read, 'more pair')}.")
    else:
        flash("The language model gave no answer. `bot status` says why.", "error")
    return _to("report.page", site)


@pages.post("/move")
def move(site: str) -> ResponseReturnValue:
    line = audit.take_advice(app(), reviewer(), site, _id())
    flash(f"From now on, a likely duplicate needs a chance of {percent(line)}.")
    return _to("report.page", site)


@pages.post("/undo")
def undo(site: str) -> ResponseReturnValue:
    audit.undo(app(), reviewer(), site, _id())
    flash("The audit is undone. Its answers no longer count, and the line is as it was before it.")
    return _to("report.page", site)


@pages.errorhandler(UserError)
def _refused(error: UserError) -> ResponseReturnValue:
    if isinstance(error, NotFound) or request.method != "POST" or not request.view_args:
        return failure_page(error)
    flash(str(error), "error")
    is_on_a_pair = request.endpoint in ("audit.answer", "audit.back")
    return _to("audit.page" if is_on_a_pair else "report.page", request.view_args["site"])


def _id() -> int:
    return number("audit") or 0


def _to(endpoint: str, site: str) -> ResponseReturnValue:
    return redirect(url_for(endpoint, site=site), 303)
