"""The audit log: what people sent to the site, and what they decided."""

from flask import Blueprint, render_template

from bot.services.reviewing.activity import activity
from bot.web.context import app, page_number, reviewer
from bot.web.pages.filters import Filters

pages = Blueprint("activity", __name__)


@pages.get("/activity")
def page() -> str:
    site, number = Filters.of_request().on, page_number()
    found = vars(activity(app(), reviewer(), site, number))
    return render_template("activity.html", site=site, page=number, **found)
