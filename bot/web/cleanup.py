from flask import Blueprint, render_template

from bot.services.cleanup import cleanup_page
from bot.services.verdicts import last_decision
from bot.web.context import app, chosen_site, page_number, reviewer
from bot.web.filters import Filters

pages = Blueprint("cleanup", __name__)


@pages.get("/cleanup")
def page() -> str:
    site, number = chosen_site(), page_number()
    filters = Filters(tab="cleanup", on=site, tag=Filters.of_request().tag)
    shown = cleanup_page(app(), reviewer(), filters.view(), number) if site else None
    last = last_decision(app(), reviewer())
    return render_template(
        "cleanup.html", site=site, filters=filters, batch=shown, page=number, last=last
    )
