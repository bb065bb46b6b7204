"""The queue: flagged questions first, and every other one a tab away."""

from dataclasses import replace

from flask import Blueprint, render_template

from bot.services.case import load_cases
from bot.store import decisions, queue
from bot.web.context import app, page_number, reviewer
from bot.web.filters import AGES, Filters

pages = Blueprint("queue", __name__)

_PAGE_SIZE = 25
_TARGETS_SHOWN = 3
_MOST_COUNTED = 1000


@pages.get("/")
def page() -> str:
    filters, number = Filters.of_request(), page_number()
    view = filters.view()
    with app().database.read() as connection:
        entries = queue.page(connection, view, _PAGE_SIZE + 1, (number - 1) * _PAGE_SIZE)
        shown = entries[:_PAGE_SIZE]
        cases = {
            site: load_cases(
                connection, site, [e.question_id for e in shown if e.site == site], _TARGETS_SHOWN
            )
            for site in {entry.site for entry in shown}
        }
        # A short list took a search to the index's end, which counting would repeat.
        is_whole = number == 1 and len(entries) <= _PAGE_SIZE
        flagged, other = (
            len(entries)
            if is_whole and flagged == view.flagged
            else queue.count(connection, replace(view, flagged=flagged), _MOST_COUNTED)
            for flagged in (True, False)
        )
        last = decisions.last_standing(connection, reviewer().key)
    return render_template(
        "queue.html",
        filters=filters,
        ages=AGES,
        rows=[(entry, cases[entry.site][entry.question_id]) for entry in shown],
        counts={"flagged": _count_text(flagged), "other": _count_text(other)},
        page=number,
        has_more=len(entries) > _PAGE_SIZE,
        last=last,
    )


def _count_text(count: int) -> str:
    return f"{_MOST_COUNTED - 1}+" if count == _MOST_COUNTED else str(count)
