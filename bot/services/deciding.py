"""Verdicts, skips and their undoing. None of them touches the site."""

import time

from sqlalchemy import Connection

from bot.domain import Verdict
from bot.errors import UserError
from bot.services.reviewer import Reviewer, signature
from bot.store import curation, decisions, posts, site_writes, sites
from bot.store.decisions import Decision


def decide(
    connection: Connection,
    reviewer: Reviewer,
    site: str,
    question_id: int,
    target_id: int,
    verdict: Verdict,
) -> None:
    if question_id == target_id:
        raise UserError("A question can't be its own original. Give another one.")
    stands = curation.verdict_by(connection, site, question_id, target_id)
    if stands == (verdict, reviewer.signature) and _is_repeat(
        connection, reviewer, site, question_id, target_id
    ):
        return
    now = sites.get(connection, site).time(time.time())
    replaced = curation.give_verdict(
        connection, site, question_id, target_id, verdict, reviewer.signature, now
    )
    decided = {"target_id": target_id, "verdict": verdict, "replaced": replaced}
    _record(connection, reviewer, site, question_id, **decided)


def skip(connection: Connection, reviewer: Reviewer, site: str, question_id: int) -> None:
    """It stays in the queue, and is handed to others but not again to this reviewer."""
    if not _is_repeat(connection, reviewer, site, question_id, None):
        _record(connection, reviewer, site, question_id)


def undo(connection: Connection, reviewer: Reviewer, decision_id: int) -> Decision:
    """Only the last one, and by its id, so that a form sent twice doesn't undo two."""
    last = decisions.last_standing(connection, reviewer.key)
    if last is None or last.id != decision_id or last.site not in reviewer.sites:
        raise UserError("That is no longer your last decision, so nothing was undone.")
    decisions.change(connection, last, undone_at=time.time())
    if last.target_id is None:
        return last
    pair = last.site, last.question_id, last.target_id
    if later := decisions.next_on_pair(connection, last):
        # That verdict stays, and its own undo must not bring this one back.
        decisions.change(connection, later, replaced=last.replaced)
    elif curation.verdict_by(connection, *pair) == (
        last.verdict,
        signature(last.reviewer, last.reviewer_name),
    ):
        curation.put_verdict(connection, *pair, last.replaced)
    return last


def left_on_the_site(connection: Connection, undone: Decision) -> str:
    """What an undo could not take back, as a sentence. Empty if there is nothing."""
    if posts.by_id(connection, undone.site, [undone.question_id])[undone.question_id].closed_at:
        return "It stays closed: undo can't reopen a question. Only the site can."
    for write in site_writes.on_question(connection, undone.site, undone.question_id):
        if (write.reviewer, write.kind) == (undone.reviewer, site_writes.Kind.FLAG):
            return "Undo can't take back your flag. Retract it on the site."
    return ""


def _is_repeat(connection: Connection, reviewer: Reviewer, *about: str | int | None) -> bool:
    """A form that was sent twice needs only one undo."""
    last = decisions.last_standing(connection, reviewer.key)
    return last is not None and (last.site, last.question_id, last.target_id) == about


def _record(
    connection: Connection, reviewer: Reviewer, site: str, question_id: int, **decided: object
) -> None:
    who = {"reviewer": reviewer.key, "reviewer_name": reviewer.name}
    decisions.add(connection, site=site, question_id=question_id, **who, **decided)
