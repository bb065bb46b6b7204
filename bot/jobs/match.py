"""Matches the live queue, and stores what the matcher finds."""

import logging
import time
from dataclasses import replace

from sqlalchemy import Connection

from bot.config import FlaggingSettings
from bot.domain import DAY, Match, Span
from bot.jobs.deliver import reason_to_stay_quiet
from bot.jobs.embed import embed
from bot.matching.engine import Engine
from bot.matching.query import Query
from bot.sites import question_url
from bot.store import outbox, results, sites, vectors

log = logging.getLogger(__name__)

_BATCH = 16
# Far more than a month's questions on the busiest site.
_WHOLE_QUEUE = 30_000


def match_live(engine: Engine, site: str, destination: str | None) -> int:
    """Matches one batch, and returns its size."""
    with engine.database.read() as connection:
        waiting = results.unmatched_live(connection, site, _WHOLE_QUEUE)
        # One of the queue's older questions may be the original of a newer one.
        unindexed = vectors.lacking_among(
            connection, site, engine.encoder_key, [question.id for question in waiting]
        )
        now = sites.get(connection, site).time(time.time())
    if not waiting:
        return 0
    embed(engine, site, unindexed)
    queries = [Query(question, max(now, question.created_at)) for question in waiting[:_BATCH]]
    matches = engine.matcher(site).match(queries)
    with engine.database.write() as connection:
        for found in matches:
            match = store_match(connection, site, found, engine.settings.flagging, live=True)
            if match.flagged:
                best = match.suggestions[0]
                asked, target = (
                    question_url(site, id_) for id_ in (best.question_id, best.target_id)
                )
                log.info("Flagged %s as a duplicate of %s (%.2f)", asked, target, best.confidence)
            if destination and not reason_to_stay_quiet(match, now):
                outbox.add(connection, site, match.question.id, destination)
    return len(matches)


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
