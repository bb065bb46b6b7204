"""The review queue: a page of it, and the next question to review."""

import hashlib
from dataclasses import dataclass, replace

from bot.app import App
from bot.domain import Key
from bot.services.accounts.reviewers import Reviewer
from bot.services.targets import MatchedQuestion, Target, load_many, load_one
from bot.store.operating import key_values
from bot.store.review import decisions, proposals, queue
from bot.store.review.queue import Entry, Place
from bot.store.review.queue import View as View

MOST_COUNTED = 1000
_PAGE_SIZE = 25
_TARGETS_SHOWN = 3
_PAGE_ENDS_KEPT = 50


@dataclass(frozen=True)
class QueuePage:
    rows: list[tuple[Entry, MatchedQuestion]]
    has_more: bool
    # How many questions of the view are flagged, and how many are not, up to `MOST_COUNTED`.
    flagged: int
    other: int
    # The sites and ids of those that this reviewer has skipped.
    skipped: set[tuple[str, int]]


@dataclass(frozen=True)
class Waiting:
    # The bot's own are counted only up to `MOST_COUNTED`.
    count: int
    # The bot's likeliest, and then those that only a comment proposes, each with its target.
    first: list[tuple[MatchedQuestion, Target]]


def queue_page(
    app: App,
    reviewer: Reviewer,
    view: View,
    page: int = 1,
    size: int = _PAGE_SIZE,
    after: Place | None = None,
) -> QueuePage:
    """The page begins `after` that place, if one is given, wherever its number would put it."""
    reviewer.require(*view.sites)
    with app.database.read() as connection:
        entries = queue.page(connection, view, size + 1, 0 if after else (page - 1) * size, after)
        shown = entries[:size]
        matched = {
            site: load_many(
                connection, site, [e.question_id for e in shown if e.site == site], _TARGETS_SHOWN
            )
            for site in {entry.site for entry in shown}
        }
        skipped = {
            (site, id_)
            for site, some in matched.items()
            for id_ in decisions.skipped(connection, reviewer.key, site, list(some))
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
    return QueuePage(rows, len(entries) > size, flagged, other, skipped)


def following_page(
    app: App, reviewer: Reviewer, reader: str, view: View, page: int, size: int
) -> QueuePage:
    """A page that begins where this reader's page before it ended, if they were given that one.

    Verdicts take questions out of a view, so counting from its top again would pass over others.
    """

    def name(number: int) -> str:
        return hashlib.sha256(f"{reader} {view} {number}".encode()).hexdigest()[:16]

    key = Key[list[tuple[str, Place | None]]](f"page ends {reviewer.key}")
    with app.database.read() as connection:
        after = dict(key_values.get(connection, key) or ()).get(name(page - 1))
    found = queue_page(app, reviewer, view, page, size, after)
    end = found.rows[-1][0].place if found.rows else after
    with app.database.write() as connection:
        ends = [one for one in key_values.get(connection, key) or () if one[0] != name(page)]
        key_values.put(connection, key, [*ends, (name(page), end)][-_PAGE_ENDS_KEPT:])
    return found


def waiting_duplicates(app: App, reviewer: Reviewer, tag: str | None, limit: int) -> Waiting:
    page = queue_page(app, reviewer, View(reviewer.sites, tag=tag), size=limit)
    count, found = page.flagged, [(matched, matched.likely) for _, matched in page.rows]
    with app.database.read() as connection:
        for site in reviewer.sites:
            ids = proposals.waiting(connection, site, tag)
            count, shown = count + len(ids), ids[: limit - len(found)]
            proposed = load_many(connection, site, shown, limit=0)
            for matched in (proposed[id_] for id_ in shown):
                unjudged = (one for one in matched.targets if one.proposal and not one.verdict)
                found.append((matched, next(unjudged, None)))
    # The queue takes a while to follow the block of a target that has many entries.
    first = [(matched, target) for matched, target in found if target]
    return Waiting(count, first)


def claim_next(
    app: App, reviewer: Reviewer, view: View, after: tuple[str, int] | None = None
) -> MatchedQuestion | None:
    """The next that nobody else holds. It is now held for this reviewer."""
    reviewer.require(*view.sites)
    with app.database.write() as connection:
        last = queue.find(connection, *after) if after else None
        entry = queue.claim_next(connection, view, reviewer.key, last.place if last else None)
    with app.database.read() as connection:  # Choosing answers is too slow for the write lock.
        return load_one(connection, entry.site, entry.question_id) if entry else None
