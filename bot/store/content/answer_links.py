"""A link to an answer is a link to its question, as in a dump. It waits here for the answer."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, delete, func, select

from bot.domain import AnswerLink, Link, LinkKind
from bot.store.content import links
from bot.store.content.tables import answer_links, answers, questions
from bot.store.engine.statements import insert, rows_among


def save(connection: Connection, site: str, found: Sequence[AnswerLink], seen_at: int) -> None:
    if found:
        oldest_first = sorted(found, key=lambda link: link.created_at)
        rows = [asdict(link) | {"site": site} for link in oldest_first]
        connection.execute(insert(answer_links).on_conflict_do_nothing(), rows)
        resolve(connection, site, {link.answer_id for link in found}, seen_at)


def resolve(connection: Connection, site: str, post_ids: Collection[int], seen_at: int) -> None:
    """Turns those that lead to any of these posts into links, where the post is stored."""
    post_id = answer_links.c.answer_id
    target_id = func.coalesce(
        select(answers.c.question_id).filter_by(site=site, id=post_id).scalar_subquery(),
        # An address such as /posts/ID can be a question's.
        select(questions.c.id).filter_by(site=site, id=post_id).scalar_subquery(),
    )
    waiting = select(answer_links, target_id.label("target_id")).where(answer_links.c.site == site)
    if rows := [row for row in rows_among(connection, waiting, post_id, post_ids) if row.target_id]:
        found = [
            Link(row.source_id, row.target_id, LinkKind.LINKED, row.created_at)
            for row in rows
            if row.source_id != row.target_id
        ]
        links.save(connection, site, found, seen_at)
        resolved = post_id.in_({row.answer_id for row in rows})
        connection.execute(delete(answer_links).filter_by(site=site).where(resolved))
