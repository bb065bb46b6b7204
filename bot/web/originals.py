"""A site's most-duplicated questions, with pin and block."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.domain import TargetRule
from bot.errors import UserError
from bot.services.naming import named_question
from bot.store import curation, originals, posts
from bot.web.context import app, chosen_site, number, page_number

pages = Blueprint("originals", __name__)

_PAGE_SIZE = 25


@pages.get("/originals")
def page() -> str:
    site, current = chosen_site(), page_number()
    if site is None:
        return render_template("originals.html", site=None)
    with app().database.read() as connection:
        most = originals.most_duplicated(
            connection, site, _PAGE_SIZE + 1, (current - 1) * _PAGE_SIZE
        )
        rules = curation.rules(connection, site)
        closures = most | originals.count_closures(connection, site, rules)
        questions = posts.by_id(connection, site, closures)
    return render_template(
        "originals.html",
        site=site,
        most=[questions[id_] for id_ in list(most)[:_PAGE_SIZE]],
        ruled=[questions[id_] for id_ in rules],
        rules=rules,
        closures=closures,
        page=current,
        has_more=len(most) > _PAGE_SIZE,
    )


@pages.post("/originals/<site>")
def set_rule(site: str) -> ResponseReturnValue:
    name = request.form.get("rule", "")
    if name not in [*TargetRule, "cleared"]:
        abort(400, f"rule must be one of: {', '.join(TargetRule)}, cleared.")
    try:
        question = named_question(app(), site, request.form.get("question", ""))
        with app().database.write() as connection:
            stands = curation.rules(connection, site).get(question.id, "cleared")
            if stands not in (name, request.form.get("shown", stands)):
                raise UserError(
                    f"Question {question.id} was {stands} since you opened this, so nothing was "
                    "changed."
                )
            rule = None if name == "cleared" else TargetRule(name)
            curation.set_rule(connection, site, question.id, rule)
    except UserError as error:
        flash(str(error), "error")
    else:
        flash(f"Question {question.id} is {name}.")
    return redirect(url_for("originals.page", site=site, page=number("page")), 303)
