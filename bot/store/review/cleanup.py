"""What people have done with the old questions that `backfill` found."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select, update

from bot.domain import ReviewState, Verdict
from bot.store.content.tables import questions
from bot.store.review.queue import View
from bot.store.review.tables import decisions, matches, verdicts
from bot.store.review.tables import queue_entries as entries

# Over a year of a busy curator's work.
_LATEST_DECISIONS = 10_000
_IS_ON_AN_OLD_QUESTION = exists().where(
    entries.c.site == verdicts.c.site,
    entries.c.question_id == verdicts.c.question_id,
    entries.c.flagged_at.is_(None),
    questions.c.site == entries.c.site,
    questions.c.id == entries.c.question_id,
    matches.c.id == questions.c.match_id,
    # A polled question that hindsight brought here counts as live again once it is judged.
    ~entries.c.live | matches.c.hindsight,
)


@dataclass(frozen=True)
class Judged:
    question_id: int
    target_id: int
    verdict: Verdict
    given_by: str
    given_at: int


def skipped(connection: Connection, view: View, reviewer: str) -> dict[int, set[int]]:
    """The view's questions that a reviewer has skipped, under their targets."""
    (site,) = view.sites
    theirs = select(decisions).filter_by(reviewer=reviewer).order_by(decisions.c.id.desc())
    latest = theirs.limit(_LATEST_DECISIONS).subquery()
    skips = select(latest.c.question_id).filter_by(site=site, verdict=None, undone_at=None)
    found = select(entries).filter_by(site=site).where(entries.c.question_id.in_(skips))
    by_target = defaultdict(set)
    # Chosen here, or the database might start from all that wait.
    for row in connection.execute(found):
        waits = row.state == ReviewState.WAITING and row.flagged and not row.live
        if waits and (not view.tag or f"|{view.tag}|" in row.tags):
            by_target[row.target_id].add(row.question_id)
    return dict(by_target)


def mark_verdict(connection: Connection, site: str, question_id: int, target_id: int) -> None:
    """Notes whether a verdict that has just been given is on an old question."""
    given = update(verdicts).filter_by(site=site, question_id=question_id, target_id=target_id)
    connection.execute(given.values(on_old_question=_IS_ON_AN_OLD_QUESTION.correlate(verdicts)))


def judged(connection: Connection, site: str, limit: int, offset: int) -> list[Judged]:
    """The verdicts that stand, the latest first."""
    found = select(verdicts).where(verdicts.c.site == site, verdicts.c.on_old_question)
    order = verdicts.c.given_at.desc(), verdicts.c.question_id, verdicts.c.target_id
    return [
        Judged(row.question_id, row.target_id, Verdict(row.verdict), row.given_by, row.given_at)
        for row in connection.execute(found.order_by(*order).limit(limit).offset(offset))
    ]


def count_judged(connection: Connection, site: str, since: int) -> tuple[int, int]:
    """How many of those given since a time confirm a duplicate, and how many there are."""
    counted = select(func.count().filter(verdicts.c.verdict == Verdict.DUPLICATE), func.count())
    recent = counted.where(verdicts.c.site == site, verdicts.c.given_at >= since)
    confirmed, every = connection.execute(recent.where(verdicts.c.on_old_question)).one()
    return confirmed, every
