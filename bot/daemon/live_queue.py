"""The questions that polling has brought: which are matched next, and which are announced."""

import logging
import time
from collections.abc import Sequence

from sqlalchemy import Connection

from bot.announcing.destinations import Destination
from bot.app import App
from bot.domain import DAY, Match, Question
from bot.jobs.matching import embed
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.jobs.matching.match import match_and_store
from bot.jobs.matching.workers import ThisProcess
from bot.matching.query import Query
from bot.sites import question_url
from bot.stackexchange.api.items import LONGEST_POST
from bot.store.content import sites, vectors
from bot.store.operating import outbox
from bot.store.review import matches, proposals

log = logging.getLogger(__name__)

_BATCH = 16


def advance_queue(
    app: App, isolator: Isolator, site: str, destinations: Sequence[Destination]
) -> int:
    """Embeds or matches one batch of the queue, and returns its size."""
    with app.database.read() as connection:
        if not (waiting := matches.unmatched_live(connection, site, _BATCH)):
            return 0
    workers = _workers(app, isolator, site)
    with app.database.read() as connection:
        # All of them first, since one of the queue's older questions may be a newer one's original.
        unindexed = vectors.lacking_live(connection, site, workers.encoding.key, embed.DAEMON_BATCH)
    unreadable: Reasons = {}
    if batch := [one for one in unindexed or waiting if len(one.body) > LONGEST_POST]:
        unreadable = dict.fromkeys(batch, f"it is over the limit of {LONGEST_POST:,} characters")
    elif batch := unindexed:
        _, unreadable = next(embed.embed_and_store(app, workers, [batch]))
        if not unreadable:
            return len(batch)
    _match(app, workers, destinations, list(unreadable) or waiting, unreadable)
    return len(batch or waiting)


def match_again(
    app: App,
    isolator: Isolator,
    site: str,
    destinations: Sequence[Destination],
    questions: Sequence[Question],
) -> None:
    """The outbox holds a question once, so one that was announced is not announced again."""
    _match(app, _workers(app, isolator, site), destinations, questions, {})


def _workers(app: App, isolator: Isolator, site: str) -> ThisProcess:
    return ThisProcess(app, site, isolator=isolator, overlap=False, keep_states=True)


def _match(
    app: App,
    workers: ThisProcess,
    destinations: Sequence[Destination],
    questions: Sequence[Question],
    unreadable: Reasons,
) -> None:
    with app.database.read() as connection:
        polled = sites.get(connection, site := workers.site)
    # By the site's own word: after our clock jumped forward, all would seem too old to announce.
    now = polled.polled_site_time or polled.time(time.time())
    queries = [Query(one, max(now, one.created_at)) for one in questions]

    def announce(connection: Connection, match: Match) -> None:
        proposals.judge_again(connection, site, match.question.id)
        for destination in destinations:
            if _is_for(destination, site, match):
                outbox.add(connection, site, match.question.id, destination.key)

    for match in next(match_and_store(app, workers, [queries], unreadable, announce)):
        _report(site, match)


def _is_for(destination: Destination, site: str, match: Match) -> bool:
    question = match.question
    if not match.suggestions or question.closed_at or match.as_of - question.created_at > DAY:
        return False
    return destination.wants(site, question.tags, match.suggestions[0].chance, match.flagged)


def _report(site: str, match: Match) -> None:
    asked = question_url(site, match.question.id)
    if match.error:
        log.warning("Set %s aside: %s", asked, match.error)
    elif match.flagged:
        best = match.suggestions[0]
        target = question_url(site, best.target_id)
        log.info("%s is a likely duplicate of %s (%.2f)", asked, target, best.chance)
