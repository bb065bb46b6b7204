"""Judges the duplicates that comments propose, and hands them to the destinations that want them.

Each pair is scored in a match of its own, which is then thrown away. The question's stored match
therefore never depends on a comment.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from bot.announcing.destinations import Destination
from bot.app import App
from bot.domain import DAY
from bot.jobs.matching import embed
from bot.jobs.matching.isolating import Isolator
from bot.jobs.matching.tasks import match_each
from bot.matching.query import Query
from bot.store.content import posts, sites, vectors
from bot.store.review import outbox, proposals

_BATCH = 16


def judge_proposals(
    app: App, isolator: Isolator, site: str, destinations: Sequence[Destination]
) -> int:
    """One batch. Returns how many questions it held."""
    with app.database.read() as connection:
        if not (waiting := proposals.unjudged(connection, site, _BATCH)):
            return 0
        target_ids = {one.target_id for some in waiting.values() for one in some}
        stored = posts.by_id(connection, site, {*waiting, *target_ids})
        polled = sites.get(connection, site)
    encoding = app.encoding(site)
    with app.database.read() as connection:
        unindexed = vectors.lacking_among(connection, site, encoding.key, target_ids)
    embed.embed_batch(app, isolator, site, encoding, unindexed)
    now = polled.polled_site_time or polled.time(time.time())
    queries = []
    for id_, some in waiting.items():
        question, targets = stored[id_], tuple(one.target_id for one in some)
        newest = max(stored[target_id].created_at for target_id in targets)
        # People do close an older question against a newer one that has better answers.
        hindsight = newest >= question.created_at
        as_of = max(now, question.created_at, newest + 1)
        # A person's proposal is worth a close reading, however unlikely the screen finds it.
        query = Query(question, as_of, hindsight, curated=False, read_every_pair=True)
        queries.append(replace(query, asked_about=targets))
    matches = match_each(app.matcher(site), isolator, {}, queries)
    with app.database.write() as connection:
        for match in matches:
            question = match.question
            scored = {
                one.target_id: replace(one, rank=0, flagged=False) for one in match.suggestions
            }
            for proposal in waiting[question.id]:
                proposals.judge(connection, site, proposal, scored.get(proposal.target_id))
            for destination in destinations if now - question.created_at <= DAY else ():
                if destination.wants_proposed(site, question.tags):
                    outbox.add(connection, site, question.id, destination.key)
    return len(matches)
