"""What became of the questions that the daemon flagged."""

from dataclasses import dataclass

from sqlalchemy import Connection, exists, or_, select

from bot.domain import Outcome, Verdict
from bot.store.tables import queue_entries as entries
from bot.store.tables import verdicts


@dataclass(frozen=True)
class Flagging:
    asked_at: int
    flagged_at: int
    outcome: Outcome | None
    # A person ruled on the flagged target, or named another as the original.
    judged: bool
    confirmed: bool


def since(connection: Connection, site: str, start: int) -> list[Flagging]:
    verdict = exists().where(
        verdicts.c.site == site, verdicts.c.question_id == entries.c.question_id
    )
    on_target = verdicts.c.target_id == entries.c.flagged_target_id
    as_duplicate = verdicts.c.verdict == Verdict.DUPLICATE
    found = select(
        entries.c.asked_at,
        entries.c.flagged_at,
        entries.c.outcome,
        verdict.where(or_(on_target, as_duplicate)),
        verdict.where(on_target, as_duplicate),
    ).where(entries.c.site == site, entries.c.flagged_at >= start)
    return [Flagging(*row) for row in connection.execute(found.order_by(entries.c.flagged_at))]
