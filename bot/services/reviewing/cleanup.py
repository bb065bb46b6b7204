"""Backfilled duplicates, an original at a time, checked against the site before they are shown.

An original's *place* is its position in the list, from 1. One that is finished leaves the list, or
sinks to its end, so the next one comes to stand in that same place.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Question, ReviewState
from bot.services.accounts.reviewers import Reviewer
from bot.services.check import match_again
from bot.services.errors import StoppedLooking
from bot.services.questions import try_reread, unread_for
from bot.services.reviewing.queue import claim_next
from bot.services.targets import MatchedQuestion
from bot.stackexchange.api.site_api import PAGE_SIZE
from bot.store.content import posts
from bot.store.review import cleanup, originals, queue
from bot.store.review.cleanup import Judged
from bot.store.review.queue import Entry, View

# A page fits one request.
_ORIGINALS = 10
_QUESTIONS_EACH = 9
_FRESH_SECONDS = 600
_VERDICTS = 25
# Each original that is tried may cost a request, while the reviewer waits.
_MOST_TRIED = 30

# The ids of the questions that a reviewer has skipped, under their originals' ids.
_Skipped = Mapping[int, Collection[int]]


@dataclass(frozen=True)
class Group:
    original: Question
    place: int
    size: int
    duplicates: list[tuple[Entry, Question]]
    # By this reviewer.
    skipped: Collection[int]


@dataclass(frozen=True)
class CleanupPage:
    groups: list[Group]
    has_more: bool
    # How many questions the site showed to be closed, deleted or without an original to go to.
    dropped: int
    # Why the site could not be asked.
    failure: str | None


@dataclass(frozen=True)
class Claimed:
    matched: MatchedQuestion
    original_id: int
    place: int
    failure: str | None


@dataclass(frozen=True)
class JudgedPage:
    # Each verdict, with its question and its target.
    rows: list[tuple[Judged, Question, Question]]
    has_more: bool


def page_of(place: int) -> int:
    return (place - 1) // _ORIGINALS + 1


def first_place(page: int) -> int:
    return (page - 1) * _ORIGINALS + 1


def cleanup_page(app: App, reviewer: Reviewer, view: View, page: int) -> CleanupPage:
    (site,) = view.sites
    reviewer.require(site)
    with app.database.read() as connection:
        skipped = cleanup.skipped(connection, view, reviewer.key)
        places = _places(connection, view, skipped, first_place(page), _ORIGINALS + 1)
        members = {
            id_: _members(connection, view, id_, skipped, _QUESTIONS_EACH)
            for id_ in list(places)[:_ORIGINALS]
        }
    ids = {*members, *(id_ for some in members.values() for id_ in some)}
    failure = _refresh(app, site, ids)

    groups: list[Group] = []
    with app.database.read() as connection:
        questions, fit = (
            posts.by_id(connection, site, ids),
            originals.fit(connection, site, members),
        )
        skipped = cleanup.skipped(connection, view, reviewer.key)
        for id_, question_ids in members.items():
            entries = filter(None, (queue.find(connection, site, one) for one in question_ids))
            duplicates = [
                (entry, questions[entry.question_id])
                for entry in entries
                if entry.state is ReviewState.WAITING and entry.target_id == id_
            ]
            if duplicates and id_ in fit:
                size = originals.group_size(connection, view, id_)
                place = first_place(page) + len(groups)
                groups.append(Group(questions[id_], place, size, duplicates, skipped.get(id_, ())))
    dropped = sum(map(len, members.values())) - sum(len(group.duplicates) for group in groups)
    return CleanupPage(groups, len(places) > _ORIGINALS, dropped, failure)


def claim_in_cleanup(app: App, reviewer: Reviewer, view: View, place: int = 1) -> Claimed | None:
    """The next question of the view's original, or else of those from `place` on, or before it.

    None means that nothing waits. It raises `StoppedLooking` if more may.
    """
    (site,) = view.sites
    reviewer.require(site)
    tried: set[int] = set()
    while found := _next_original(app, reviewer, view, place, tried):
        if len(tried) == _MOST_TRIED:
            raise StoppedLooking(
                f"The next {_MOST_TRIED} originals had nothing left for you, but more may be "
                "waiting. Start reviewing again to go on."
            )
        id_, at, unskipped = found
        tried.add(id_)
        failure = _refresh(app, site, {id_, *unskipped})
        with app.database.read() as connection:
            is_fit = originals.fit(connection, site, [id_])
        if is_fit and (matched := claim_next(app, reviewer, replace(view, target_id=id_))):
            return Claimed(matched, id_, at, failure)
    return None


def judged_page(app: App, reviewer: Reviewer, site: str, page: int) -> JudgedPage:
    reviewer.require(site)
    with app.database.read() as connection:
        given = cleanup.judged(connection, site, _VERDICTS + 1, (page - 1) * _VERDICTS)
        ids = {id_ for one in given for id_ in (one.question_id, one.target_id)}
        found = posts.by_id(connection, site, ids)
    rows = [(one, found[one.question_id], found[one.target_id]) for one in given[:_VERDICTS]]
    return JudgedPage(rows, len(given) > _VERDICTS)


def _next_original(
    app: App, reviewer: Reviewer, view: View, place: int, tried: Collection[int]
) -> tuple[int, int, set[int]] | None:
    """Its id, place and unskipped questions. A try can take one off the list, so places move."""
    places = {view.target_id: place} if view.target_id else {}
    whole, count = replace(view, target_id=None), len(tried) + _ORIGINALS
    with app.database.read() as connection:
        skipped = cleanup.skipped(connection, view, reviewer.key)
        for first in dict.fromkeys((place, 1)):
            following = _places(connection, whole, skipped, first, count)
            places |= {id_: at for id_, at in following.items() if id_ not in places}
        for id_ in (one for one in places if one not in tried):
            # A group can be larger than the part of it that a page shows.
            members = _members(connection, view, id_, skipped, PAGE_SIZE - 1)
            if unskipped := set(members).difference(skipped.get(id_, ())):
                return id_, places[id_], unskipped
    return None


def _places(
    connection: Connection, view: View, skipped: _Skipped, first: int, count: int
) -> dict[int, int]:
    """Some originals and their places: the largest first, but those wholly skipped last."""
    sizes = originals.most_suggested(connection, view, first - 1 + count + len(skipped), 0)
    in_order = sorted(sizes, key=lambda id_: len(skipped.get(id_, ())) >= sizes[id_])
    return {id_: at for at, id_ in enumerate(in_order[first - 1 :][:count], first)}


def _members(
    connection: Connection, view: View, original_id: int, skipped: _Skipped, count: int
) -> list[int]:
    """The likeliest of an original's questions, but the skipped ones last."""
    sunk = skipped.get(original_id, ())
    best = queue.page(connection, replace(view, target_id=original_id), count + len(sunk))
    return sorted((entry.question_id for entry in best), key=lambda id_: id_ in sunk)[:count]


def _refresh(app: App, site: str, ids: Collection[int]) -> str | None:
    """Returns why the site could not be asked, if so."""
    stale = unread_for(app, site, ids, _FRESH_SECONDS)
    before = _edits(app, site, stale)
    failure = try_reread(app, site, stale)
    match_again(app, site, [id_ for id_, _ in _edits(app, site, stale) - before])
    return failure


def _edits(app: App, site: str, ids: Collection[int]) -> set[tuple[int, int | None]]:
    """Not by the text, which can differ between a dump and the API with no edit."""
    with app.database.read() as connection:
        return {(one.id, one.edited_at) for one in posts.by_id(connection, site, ids).values()}
