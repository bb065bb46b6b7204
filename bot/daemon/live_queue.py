"""The questions that polling has brought: which are matched next, and which are announced."""

import logging
import time
from collections.abc import Sequence

from bot.announcing.destinations import Destination
from bot.app import App
from bot.domain import DAY, Match, Question
from bot.jobs.matching import embed
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.jobs.matching.match import store_matches
from bot.jobs.matching.tasks import match_each
from bot.matching.query import Query
from bot.sites import question_url
from bot.stackexchange.api.items import LONGEST_POST
from bot.store.content import sites, vectors
from bot.store.review import matches, outbox, proposals

log = logging.getLogger(__name__)

_BATCH = 16


class LiveQueue:
    """Of one site."""

    def __init__(
        self, app: App, isolator: Isolator, site: str, destinations: Sequence[Destination]
    ) -> None:
        self._app, self._isolator = app, isolator
        self._site, self._destinations = site, destinations

    def advance(self) -> int:
        """Embeds or matches one batch of the queue, and returns its size."""
        app, site = self._app, self._site
        with app.database.read() as connection:
            if not (waiting := matches.unmatched_live(connection, site, _BATCH)):
                return 0
        encoding = app.encoding(site)
        with app.database.read() as connection:
            # All of them first, since an older one in the queue may be a newer one's original.
            unindexed = vectors.lacking_live(connection, site, encoding.key, embed.DAEMON_BATCH)
        unreadable: Reasons = {}
        if batch := [one for one in unindexed or waiting if len(one.body) > LONGEST_POST]:
            too_long = f"it is over the limit of {LONGEST_POST:,} characters"
            unreadable = dict.fromkeys(batch, too_long)
        elif batch := unindexed:
            isolator = self._isolator
            unreadable = embed.embed_batch(app, isolator, site, encoding, batch, keep_states=True)
            if not unreadable:
                return len(batch)
        if app.encoding(site) == encoding:  # Or else the next turn embeds for the new version.
            self.match(list(unreadable) or waiting, unreadable)
        return len(batch or waiting)

    def match(self, questions: Sequence[Question], unreadable: Reasons) -> None:
        """The outbox holds a question once, so one that was announced is not announced again."""
        app, site = self._app, self._site
        with app.database.read() as connection:
            polled = sites.get(connection, site)
        # By the site's own word: after a jump of our clock, all might seem too old to announce.
        now = polled.polled_site_time or polled.time(time.time())
        queries = [Query(one, max(now, one.created_at)) for one in questions]
        found = match_each(app.matcher(site), self._isolator, unreadable, queries)
        with app.database.write() as connection:
            stored = store_matches(connection, app.settings, site, found, live=True)
            for match in stored:
                proposals.judge_again(connection, site, match.question.id)
                for destination in self._destinations:
                    if _is_for(destination, site, match):
                        outbox.add(connection, site, match.question.id, destination.key)
        for match in stored:
            _report(site, match)


def _is_for(destination: Destination, site: str, match: Match) -> bool:
    question = match.question
    if not match.suggestions or question.closed_at or match.as_of - question.created_at > DAY:
        return False
    # A near miss is dropped from the outbox, and waits there again if it is promoted.
    may_be_likely = match.flagged or match.awaits_judge
    return destination.wants(site, question.tags, match.suggestions[0].chance, may_be_likely)


def _report(site: str, match: Match) -> None:
    asked = question_url(site, match.question.id)
    if match.error:
        log.warning("Set %s aside: %s", asked, match.error)
    elif match.flagged:
        best = match.suggestions[0]
        target = question_url(site, best.target_id)
        log.info("%s is a likely duplicate of %s (%.2f)", asked, target, best.chance)
