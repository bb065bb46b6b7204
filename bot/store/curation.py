"""What people have told the bot: verdicts on pairs, and pinned or blocked targets."""

from sqlalchemy import Connection, delete, select

from bot.domain import Link, LinkKind, TargetRule, Verdict
from bot.store import links
from bot.store.statements import upsert
from bot.store.tables import links as links_table
from bot.store.tables import target_rules, verdicts


def give_verdict(
    connection: Connection,
    site: str,
    question_id: int,
    target_id: int,
    verdict: Verdict,
    given_by: str,
    given_at: int,
) -> None:
    """A confirmed duplicate also becomes a link, so that it counts at once, like a closure."""
    pair = {"site": site, "question_id": question_id, "target_id": target_id}
    given = {"verdict": verdict, "given_by": given_by, "given_at": given_at}
    upsert(connection, verdicts, [pair | given])
    connection.execute(
        delete(links_table).filter_by(
            site=site, source_id=question_id, target_id=target_id, kind=LinkKind.CONFIRMED
        )
    )
    if verdict is Verdict.DUPLICATE:
        confirmed = Link(question_id, target_id, LinkKind.CONFIRMED, given_at)
        links.save(connection, site, [confirmed], given_at)


def verdicts_on(connection: Connection, site: str, question_id: int) -> dict[int, Verdict]:
    found = select(verdicts).filter_by(site=site, question_id=question_id)
    return {row.target_id: Verdict(row.verdict) for row in connection.execute(found)}


def verdicts_before(
    connection: Connection, site: str, as_of: int
) -> dict[tuple[int, int], Verdict]:
    found = select(verdicts).where(verdicts.c.site == site, verdicts.c.given_at < as_of)
    return {(r.question_id, r.target_id): Verdict(r.verdict) for r in connection.execute(found)}


def set_rule(connection: Connection, site: str, question_id: int, rule: TargetRule | None) -> None:
    connection.execute(delete(target_rules).filter_by(site=site, question_id=question_id))
    if rule:
        upsert(connection, target_rules, [{"site": site, "question_id": question_id, "rule": rule}])


def rules(connection: Connection, site: str) -> dict[int, TargetRule]:
    found = select(target_rules).filter_by(site=site).order_by("question_id")
    return {row.question_id: TargetRule(row.rule) for row in connection.execute(found)}
