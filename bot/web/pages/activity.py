"""The audit log: what people sent to the site, and what they decided."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from bot.services.errors import Changed
from bot.services.reviewing.activity import activity
from bot.services.reviewing.verdicts import undo_any
from bot.web.context import app, number, page_number, reviewer
from bot.web.pages.actions import announce_undone
from bot.web.pages.filters import Filters

pages = Blueprint("activity", __name__)


@pages.get("/activity")
def page() -> str:
    site, current = Filters.of_request().on, page_number()
    found = vars(activity(app(), reviewer(), site, current))
    return render_template("activity.html", site=site, page=current, **found)


@pages.post("/activity/undo")
def undo() -> ResponseReturnValue:
    try:
        announce_undone(undo_any(app(), reviewer(), number("decision") or 0))
    except Changed as refusal:
        flash(str(refusal), "error")
    return redirect(
        url_for("activity.page", site=Filters.of_request().on, page=number("page")), 303
    )
