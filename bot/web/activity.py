"""The audit log: what people sent to the site, and what they decided."""

from flask import Blueprint, render_template

from bot.store import decisions, site_writes
from bot.web.context import app, chosen_site, page_number

pages = Blueprint("activity", __name__)

_PAGE_SIZE = 50


@pages.get("/activity")
def page() -> str:
    site, number = chosen_site(), page_number()
    if site is None:
        return render_template("activity.html", site=None)
    window = _PAGE_SIZE + 1, (number - 1) * _PAGE_SIZE
    with app().database.read() as connection:
        writes = site_writes.latest(connection, site, *window)
        decided = decisions.latest(connection, site, *window)
    return render_template(
        "activity.html",
        site=site,
        writes=writes[:_PAGE_SIZE],
        decisions=decided[:_PAGE_SIZE],
        page=number,
        has_more=max(len(writes), len(decided)) > _PAGE_SIZE,
    )
