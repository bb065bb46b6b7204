"""The queue: likely duplicates first, and every other one a tab away."""

from flask import Blueprint, render_template

from bot.services.reviewing.queue import MOST_COUNTED, queue_page
from bot.services.reviewing.verdicts import last_decision
from bot.web.context import app, page_number, reviewer
from bot.web.pages.filters import AGES, Filters
from bot.wording import RELATION_NAMES

pages = Blueprint("queue", __name__)


@pages.get("/")
def page() -> str:
    filters, number = Filters.of_request(), page_number()
    return render_template(
        "queue.html",
        filters=filters,
        ages=AGES,
        relations=[(value, name.capitalize()) for value, name in RELATION_NAMES.items()],
        site=filters.on,
        most_counted=MOST_COUNTED,
        page=number,
        last=last_decision(app(), reviewer(), filters.on),
        **vars(queue_page(app(), reviewer(), filters.view(), number)),
    )
