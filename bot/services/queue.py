"""The review queue: a page of it, and the next question to review."""

from dataclasses import dataclass, replace

from bot.app import App
from bot.services.matched import MatchedQuestion, load_many, load_one
from bot.services.reviewers import Reviewer
from bot.store import queue
from bot.store.queue import Entry
from bot.store.queue import View as View

MOST_COUNTED = 1000
_PAGE_SIZE = 25
_TARGETS_SHOWN = 3


@dataclass(frozen=True)
class QueuePage:
    rows: list[tuple[Entry, MatchedQuestion]]
    has_more: bool
    # How many questions of the view are flagged, and how many are not, up to `MOST_COUNTED`.
    flagged: int
    other: int


def queue_page(
    app: App, reviewer: Reviewer, view: View, page: int = 1, size: int = _PAGE_SIZE
) -> QueuePage:
    reviewer.require(*view.sites)
    with app.database.read() as connection:
        entries = queue.page(connection, view, size + 1, (page - 1) * size)
        shown = entries[:size]
        matched = {
            site: load_many(
                connection, site, [e.question_id for e in shown if e.site == site], _TARGETS_SHOWN
            )
            for site in {entry.site for entry in shown}
        }
        # A short list took a search to the index's end, which counting would repeat.
        is_whole = page == 1 and len(entries) <= size
        flagged, other = (
            len(entries)
            if is_whole and flagged == view.flagged
            else queue.count(connection, replace(view, flagged=flagged), MOST_COUNTED)
            for flagged in (True, False)
        )
    rows = [(entry, matched[entry.site][entry.question_id]) for entry in shown]
    return QueuePage(rows, len(entries) > size, flagged, other)


def claim_next(app: App, reviewer: Reviewer, view: View) -> MatchedQuestion | None:
    """The best question that nobody else holds. It is now held for this reviewer."""
    reviewer.require(*view.sites)
    with app.database.write() as connection:
        entry = queue.claim_next(connection, view, reviewer.key)
        return load_one(connection, entry.site, entry.question_id) if entry else None
