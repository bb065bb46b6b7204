"""What people have told the bot: verdicts on pairs."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, delete, exists, select, update

from bot.domain import Link, LinkKind, Span, Verdict
from bot.store.content import links
from bot.store.content.tables import links as links_table
from bot.store.content.tables import questions
from bot.store.engine.statements import rows_among, upsert
from bot.store.review import entries
from bot.store.review.tables import matches, suggestions, verdicts

# A row of `verdicts`, without its key.
GivenVerdict = dict[str, Any]


def give_verdict(
    connection: Connection,
    site: str,
    question_id: int,
    target_id: int,
    verdict: Verdict,
    given_by: str,
    given_at: int,
) -> GivenVerdict | None:
    """Returns the verdict that it replaces."""
    replaced = given_verdict(connection, site, question_id, target_id)
    given = {"verdict": verdict, "given_by": given_by, "given_at": given_at}
    settled = entries.settled_by(connection, site, question_id, target_id)
    put_verdict(connection, site, question_id, target_id, given | settled)
    return replaced


def put_verdict(
    connection: Connection, site: str, question_id: int, target_id: int, given: GivenVerdict | None
) -> None:
    """A confirmed duplicate also becomes a link, so that it counts at once, like a closure."""
    pair = {"site": site, "question_id": question_id, "target_id": target_id}
    gone = connection.scalar(select(verdicts.c.verdict).filter_by(**pair))
    connection.execute(delete(verdicts).filter_by(**pair))
    if gone not in (None, Verdict.DUPLICATE) and not given:
        _match_again_if_left_out(connection, pair)
        if _could_suggest(connection, site, target_id, question_id):
            reverse = {"question_id": target_id, "target_id": question_id}
            _match_again_if_left_out(connection, pair | reverse)
    confirmation = delete(links_table).filter_by(
        site=site, source_id=question_id, target_id=target_id, kind=LinkKind.CONFIRMED
    )
    connection.execute(confirmation)
    if given:
        upsert(connection, verdicts, [pair | given])
        if given["verdict"] == Verdict.DUPLICATE:
            confirmed = Link(question_id, target_id, LinkKind.CONFIRMED, given["given_at"])
            links.save(connection, site, [confirmed], given["given_at"])
    entries.refresh(connection, site, [question_id, target_id])


def _match_again_if_left_out(connection: Connection, pair: dict[str, Any]) -> None:
    """A match that was made while the pair stood rejected could not suggest it."""
    asked = update(questions).filter_by(site=pair["site"], id=pair["question_id"])
    is_suggested = exists(select(suggestions).filter_by(**pair))
    connection.execute(asked.where(~is_suggested).values(matched_hash=None, live_hash=None))


def _could_suggest(connection: Connection, site: str, question_id: int, target_id: int) -> bool:
    """Whether the question's stored match saw a target of that age."""
    asked_at = select(questions.c.created_at).filter_by(site=site, id=target_id).correlate(None)
    sees = matches.c.hindsight | (questions.c.created_at > asked_at.scalar_subquery())
    its = select(sees).where(matches.c.id == questions.c.match_id, questions.c.site == site)
    return bool(connection.scalar(its.where(questions.c.id == question_id)))


def given_verdict(
    connection: Connection, site: str, question_id: int, target_id: int
) -> GivenVerdict | None:
    found = select(*verdicts.c["verdict", "given_by", "given_at", "text_hash", "shown"])
    pair = {"site": site, "question_id": question_id, "target_id": target_id}
    row = connection.execute(found.filter_by(**pair)).mappings().first()
    return dict(row) if row else None


def verdict_by(
    connection: Connection, site: str, question_id: int, target_id: int
) -> tuple[Verdict, str] | None:
    """The pair's verdict, and who gave it."""
    given = given_verdict(connection, site, question_id, target_id)
    return (Verdict(given["verdict"]), given["given_by"]) if given else None


def verdicts_on(connection: Connection, site: str, question_id: int) -> dict[int, Verdict]:
    return verdicts_among(connection, site, [question_id])[question_id]


def verdicts_among(
    connection: Connection, site: str, ids: Collection[int]
) -> dict[int, dict[int, Verdict]]:
    """For each question, by target."""
    given: dict[int, dict[int, Verdict]] = {id_: {} for id_ in ids}
    found = select(verdicts).where(verdicts.c.site == site)
    for row in rows_among(connection, found, verdicts.c.question_id, ids):
        given[row.question_id][row.target_id] = Verdict(row.verdict)
    return given


def given_on(connection: Connection, site: str, question_id: int) -> list[tuple[int, Verdict, str]]:
    """Each judged target, with its verdict and who gave it."""
    found = select(verdicts).filter_by(site=site, question_id=question_id)
    return [(r.target_id, Verdict(r.verdict), r.given_by) for r in connection.execute(found)]


def rejected(connection: Connection, site: str, ids: Collection[int]) -> dict[int, list[int]]:
    """For each question, those that a person has judged no duplicate of it, either way round."""
    found = select(verdicts).where(verdicts.c.site == site, verdicts.c.verdict != Verdict.DUPLICATE)
    targets: dict[int, list[int]] = {id_: [] for id_ in ids}
    for row in rows_among(connection, found, verdicts.c.question_id, ids):
        targets[row.question_id].append(row.target_id)
    for row in rows_among(connection, found, verdicts.c.target_id, ids):
        targets[row.target_id].append(row.question_id)
    return targets


def verdicts_within(
    connection: Connection, site: str, span: Span
) -> dict[tuple[int, int], Verdict]:
    given = verdicts.c.given_at.between(span.since, span.until - 1)
    found = select(verdicts).where(verdicts.c.site == site, given)
    rows = sorted((r.question_id, r.target_id, r.verdict) for r in connection.execute(found))
    return {(question_id, target_id): Verdict(verdict) for question_id, target_id, verdict in rows}
