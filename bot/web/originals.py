"""A site's most-duplicated questions, with pin and block."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.domain import TargetRule
from bot.errors import UserError
from bot.services import originals
from bot.services.originals import CLEARED
from bot.services.questions import stored_or_fetched
from bot.web.context import app, chosen_site, number, page_number, reviewer

pages = Blueprint("originals", __name__)


@pages.get("/originals")
def page() -> str:
    site, current = chosen_site(), page_number()
    found = vars(originals.originals_page(app(), reviewer(), site, current)) if site else {}
    return render_template("originals.html", site=site, page=current, **found)


@pages.post("/originals/<site>")
def set_rule(site: str) -> ResponseReturnValue:
    name = request.form.get("rule", "")
    if name not in [*TargetRule, CLEARED]:
        abort(400, f"rule must be one of: {', '.join(TargetRule)}, {CLEARED}.")
    rule = None if name == CLEARED else TargetRule(name)
    try:
        question = stored_or_fetched(app(), reviewer(), site, request.form.get("question", ""))
        originals.set_rule(app(), reviewer(), site, question, rule, request.form.get("shown"))
    except UserError as error:
        flash(str(error), "error")
    else:
        flash(f"Question {question.id} is {name}.")
    return redirect(url_for("originals.page", site=site, page=number("page")), 303)
