"""Brings a question's account up to date: reads the site, and runs the matcher where need be."""

import html
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from bot.app import App
from bot.domain import Question, ReviewState
from bot.errors import UserError
from bot.jobs.matching.isolating import Isolator
from bot.jobs.matching.match import store_matches
from bot.jobs.matching.ruling import with_last_word
from bot.matching.query import Query
from bot.services.accounts.reviewers import Reviewer
from bot.services.last_word import read_match
from bot.services.questions import (
    TRUSTED_SECONDS,
    Reading,
    fate,
    has_spare_quota,
    read_afresh,
    reread_to_be_sure,
    stored_or_fetched,
    stored_question,
    unread_for,
)
from bot.services.targets import MatchedQuestion, load_one, of_matches
from bot.stackexchange.api.throttle import ApiUnavailable
from bot.store.content import posts
from bot.store.review import queue

# Ten times what the site accepts.
_LONGEST_DRAFT = 300_000
# The API would answer from its cache anyway.
_JUST_READ_SECONDS = 60
# A target that turns out to be deleted makes room for another, which is then read too.
_MOST_READINGS = 2


def check(
    app: App,
    reviewer: Reviewer,
    site: str,
    url_or_id: str = "",
    title: str = "",
    body: str = "",
    offline: bool = False,
    tags: Collection[str] = (),
    is_html: bool = False,
) -> MatchedQuestion:
    """Matches a question or a draft now, whatever is stored, and stores no suggestion.

    A question is read from the site, unless `offline`. A draft's id is 0.
    """
    reviewer.require(site)
    if bool(url_or_id) == bool(title or body):
        raise UserError("Give either a question's address or a draft, not both or neither.")
    if len(title) + len(body) > _LONGEST_DRAFT:
        raise UserError(f"The draft has over {_LONGEST_DRAFT:,} characters. Shorten it.")
    if not url_or_id:
        markup = body if is_html or not body else f"<p>{html.escape(body)}</p>"
        reading = Reading(Question(0, app.site_time(site) + 1, title, markup, tuple(tags)))
    elif offline:
        reading = Reading(stored_question(app, reviewer, site, url_or_id))
    else:
        reading = read_afresh(app, reviewer, site, url_or_id)
    find = partial(_matched_now, app, site, reading.question, ask=not offline)
    was_read = url_or_id and not (offline or reading.failure)
    matched = _read_again(app, find, TRUSTED_SECONDS) if was_read else find()
    with app.database.read() as connection:
        notices = _freshness(reading), fate(connection, site, reading.question), matched.last_word
    return replace(matched, notices=tuple(filter(None, notices)))


def as_it_stands(
    app: App,
    reviewer: Reviewer,
    site: str,
    question_id: int,
    offline: bool = False,
    ask: bool = False,
) -> MatchedQuestion:
    """A stored question's account for its present text, which a review shows.

    With `ask`, it waits for a language model, if there is one that has yet to read the question.
    """
    reviewer.require(site)
    find = partial(_stored_or_matched, app, site, question_id, ask)
    return find() if offline else _read_again(app, find, TRUSTED_SECONDS)


def as_on_the_site(app: App, reviewer: Reviewer, site: str, question_id: int) -> MatchedQuestion:
    """The same for someone who has the site's own page open, and so sees its latest edit."""
    reviewer.require(site)
    with app.database.read() as connection:
        is_stored = bool(posts.by_id(connection, site, [question_id]))
        entry = queue.find(connection, site, question_id)
    if not is_stored:
        if not has_spare_quota(app):
            raise ApiUnavailable(
                "This question is not stored, and the rest of today's quota is kept for polling."
            )
        stored_or_fetched(app, reviewer, site, str(question_id))
    # Polling follows the edits to its own questions.
    seconds = TRUSTED_SECONDS if entry and entry.live else _JUST_READ_SECONDS
    return _read_again(app, partial(_stored_or_matched, app, site, question_id, ask=True), seconds)


def match_again(app: App, site: str, ids: Collection[int]) -> None:
    """Replaces the stored matches that are outdated. One that had hindsight keeps it.

    The daemon still matches a polled question itself, since only it announces.
    """
    queries = []
    for id_ in ids:
        with app.database.read() as connection:
            stored, entry = load_one(connection, site, id_), queue.find(connection, site, id_)
        question, hindsight = stored.match.question, stored.match.hindsight
        if entry and not (stored.is_current or question.deleted_at):
            queries.append(Query(question, app.site_time(site) + 1, hindsight))
    if queries:
        from bot.jobs.matching.tasks import match_each

        isolator = Isolator(app.database, f"backfill {site}")
        found = match_each(app.matcher(site), isolator, {}, queries)
        with app.database.write() as connection:
            store_matches(connection, app.settings, site, found)


def _stored_or_matched(app: App, site: str, question_id: int, ask: bool) -> MatchedQuestion:
    """One that was never matched gets no stored match, so a look at it puts it in no queue."""

    def load() -> MatchedQuestion:
        with app.database.read() as connection:
            return load_one(connection, site, question_id)

    with app.database.read() as connection:
        entry = queue.find(connection, site, question_id)
    if not (stored := load()).is_current:
        if not entry:
            return _matched_now(app, site, stored.match.question, ask)
        match_again(app, site, [question_id])
        stored = load()
    waits = entry and entry.state is ReviewState.WAITING
    return load() if ask and waits and read_match(app, site, stored.match) else stored


def _matched_now(app: App, site: str, question: Question, ask: bool) -> MatchedQuestion:
    found = app.matcher(site).match([Query(question, app.site_time(site) + 1)])
    given = read_match(app, site, found[0]) if ask else {}
    with app.database.read() as connection:
        ruled = with_last_word(connection, app.settings, site, found, given)
        return of_matches(connection, site, ruled, unstored=given)[question.id]


def _read_again(app: App, find: Callable[[], MatchedQuestion], seconds: int) -> MatchedQuestion:
    """Nothing else would notice that an old question or target was edited or deleted.

    `seconds` is how long the question's own stored copy is trusted.
    """
    matched = find()
    site, read = matched.site, set[int]()
    stale = unread_for(app, site, [matched.match.question.id], seconds)
    for _ in range(_MOST_READINGS):
        targets = [one.question.id for one in matched.targets if one.question.id not in read]
        is_due = stale or unread_for(app, site, targets)
        if not (is_due and reread_to_be_sure(app, site, stale + targets)):
            break
        read, stale = read | set(targets), []
        matched = find()
    return matched


def _freshness(reading: Reading) -> str | None:
    if reading.failure:
        return f"The site could not be read, so the stored copy was checked. {reading.failure}"
    if reading.was_edited:
        return f"Question {reading.question.id} has been edited, and its new text was checked."
    return None
