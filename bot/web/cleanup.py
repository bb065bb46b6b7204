from flask import Blueprint, render_template

from bot.services.cleanup import batch
from bot.store import decisions
from bot.web.context import app, chosen_site, page_number, reviewer
from bot.web.filters import Filters

pages = Blueprint("cleanup", __name__)


@pages.get("/cleanup")
def page() -> str:
    site, number = chosen_site(), page_number()
    filters = Filters(tab="cleanup", on=site, tag=Filters.of_request().tag)
    with app().database.read() as connection:
        last = decisions.last_standing(connection, reviewer().key)
    shown = batch(app(), filters.view(), number) if site else None
    return render_template(
        "cleanup.html", site=site, filters=filters, batch=shown, page=number, last=last
    )
