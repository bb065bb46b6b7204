"""Matches the live queue, and stores what the matcher finds."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from bot.app import App
from bot.config import FlaggingSettings
from bot.domain import DAY, Match, Question, Span
from bot.jobs import indexing
from bot.jobs.announcing.destinations import Destination
from bot.jobs.isolating import Isolator
from bot.jobs.workers import match_each, set_aside
from bot.matching.query import Query
from bot.sites import question_url
from bot.stackexchange.items import LONGEST_POST
from bot.store import outbox, results, sites, vectors

log = logging.getLogger(__name__)

_BATCH = 16
# Far more than a month's questions on the busiest site.
_WHOLE_QUEUE = 30_000


def match_live(app: App, isolator: Isolator, site: str, destinations: Sequence[Destination]) -> int:
    """Embeds or matches one batch of the queue, and returns its size."""
    with app.database.read() as connection:
        waiting = results.unmatched_live(connection, site, _WHOLE_QUEUE)
        polled = sites.get(connection, site)
    # By the site's own word: after our clock jumped forward, all would seem too old to announce.
    now = polled.polled_site_time or polled.time(time.time())
    if not waiting:
        return 0
    matcher = app.matcher(site)
    encoding, ids = matcher.searcher.encoding, [question.id for question in waiting]
    with app.database.read() as connection:
        unindexed = vectors.lacking_among(connection, site, encoding.key, ids)

    def query(question: Question) -> Query:
        return Query(question, max(now, question.created_at))

    found: list[Match] = []
    if batch := [question for question in waiting if len(question.body) > LONGEST_POST]:
        reasons = dict.fromkeys(batch, f"it is over the limit of {LONGEST_POST:,} characters")
    # All of them first, since one of the queue's older questions may be a newer one's original.
    elif batch := unindexed[: indexing.BATCH]:
        reasons = indexing.embed_readable(app, isolator, site, encoding, batch, keep_states=True)
    else:
        batch, reasons = waiting[:_BATCH], {}
        found = match_each(matcher, isolator, list(map(query, batch)))
    model = matcher.version.manifest.name
    found += [set_aside(query(one), model, why) for one, why in reasons.items()]
    if found:
        with app.database.write() as connection:
            flagging = app.settings.flagging
            stored = [store_match(connection, site, one, flagging, live=True) for one in found]
            for one in stored:
                _announce(connection, site, one, destinations)
        for one in stored:
            _report(site, one)
    return len(batch)


def store_match(
    connection: Connection, site: str, match: Match, flagging: FlaggingSettings, live: bool
) -> Match:
    """Returns it as stored: unflagged, if its day's budget is spent."""
    if match.flagged and flagging.daily_budget:
        midnight = match.question.created_at // DAY * DAY
        day = Span(midnight, midnight + DAY)
        if results.count_flagged(connection, site, day, match.question.id) >= flagging.daily_budget:
            unflagged = tuple(replace(one, flagged=False) for one in match.suggestions)
            match = replace(match, suggestions=unflagged)
    results.save(connection, site, match, live)
    return match


def _announce(
    connection: Connection, site: str, match: Match, destinations: Sequence[Destination]
) -> None:
    question = match.question
    if match.suggestions and not question.closed_at and match.as_of - question.created_at <= DAY:
        for destination in destinations:
            if destination.wants(
                site, question.tags, match.suggestions[0].confidence, match.flagged
            ):
                outbox.add(connection, site, question.id, destination.key)


def _report(site: str, match: Match) -> None:
    asked = question_url(site, match.question.id)
    if match.error:
        log.warning("Set %s aside: %s", asked, match.error)
    elif match.flagged:
        best = match.suggestions[0]
        target = question_url(site, best.target_id)
        log.info("Flagged %s as a duplicate of %s (%.2f)", asked, target, best.confidence)
