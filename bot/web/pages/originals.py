"""A site's most-duplicated questions, with pin and block."""

from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.domain import TargetRule
from bot.errors import UserError
from bot.services.canonicals import originals
from bot.services.canonicals.originals import CLEARED
from bot.services.questions import site_of, stored_or_fetched
from bot.web.context import app, chosen_site, number, page_number, reviewer
from bot.web.form_results import form_results

pages = Blueprint("originals", __name__)


@pages.get("/originals")
def page() -> str:
    site, current = chosen_site(), page_number()
    found = vars(originals.originals_page(app(), reviewer(), site, current)) if site else {}
    typed = form_results().of_request(once=True)
    return render_template("originals.html", site=site, page=current, typed=typed, **found)


@pages.post("/originals/<site>")
def set_rule(site: str) -> ResponseReturnValue:
    name = request.form.get("rule", "")
    if name not in [*TargetRule, CLEARED]:
        abort(400, f"rule must be one of: {', '.join(TargetRule)}, {CLEARED}.")
    rule = None if name == CLEARED else TargetRule(name)
    text, seen = request.form.get("question", ""), request.form.get("shown")
    named = site_of(reviewer(), text, site)
    place: dict[str, Any] = {"site": named, "page": number("page") if named == site else None}
    try:
        question = stored_or_fetched(app(), reviewer(), named, text)
        ruled = originals.set_rules(app(), reviewer(), named, {question.id: rule}, seen)
    except UserError as error:
        flash(str(error), "error")
        if seen is None:  # It was typed, and not one of the rows.
            place["outcome"] = form_results().keep("originals.page", question=text)
    else:
        flash(" ".join(ruled.done))
        for warning in ruled.warnings:
            flash(warning, "error")
    return redirect(url_for("originals.page", **place), 303)
