"""Writes questions and answers in bulk, never over newer news of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, case, func, or_

from bot.domain import Answer, Question
from bot.store.engine.statements import execute_many, insert
from bot.store.tables import answers, questions

Post = TypeVar("Post", Question, Answer)

_OF_QUESTION = (
    *("site", "id", "created_at", "edited_at", "closed_at", "deleted_at", "seen_at", "revision"),
    *("imported", "text_hash", "score", "accepted_answer_id", "author", "author_id", "license"),
    *("tags", "title", "body"),
)
_OF_ANSWER = (
    *("site", "id", "question_id", "created_at", "seen_at"),
    *("score", "author", "author_id", "license", "body"),
)
# PostgreSQL can't hold the first, and neither database the rest.
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def write_questions(
    connection: Connection,
    site: str,
    found: Sequence[Question],
    seen_at: int,
    imported: bool,
    revision: int,
) -> None:
    """Those whose text or tags must be indexed again get the revision."""
    rows = [
        (
            site, q.id, q.created_at, q.edited_at, q.closed_at, q.deleted_at, seen_at, revision,
            imported, q.text_hash, q.score, q.accepted_answer_id, q.author, q.author_id, q.license,
            f"|{'|'.join(q.tags)}|", q.title, q.body,
        )
        # XML can hold nothing that a database can't.
        for q in (found if imported else map(_storable, found))
    ]  # fmt: skip
    execute_many(connection, _question_upsert(imported), _OF_QUESTION, rows)


def write_answers(connection: Connection, site: str, found: Sequence[Answer], seen_at: int) -> None:
    rows = [
        (
            site, a.id, a.question_id, a.created_at, seen_at,
            a.score, a.author, a.author_id, a.license, a.body,
        )
        for a in map(_storable, found)
    ]  # fmt: skip
    execute_many(connection, _answer_upsert(), _OF_ANSWER, rows)


@cache
def _question_upsert(imported: bool) -> Insert:
    statement = insert(questions)
    new, old = statement.excluded, questions.c
    # A question's date is part of its key in the index, so it never moves.
    kept = ("site", "id", "created_at", "imported")
    changes: dict[str, Any] = {name: new[name] for name in _OF_QUESTION if name not in kept}
    needs_indexing = or_(
        new.text_hash != old.text_hash, new.tags != old.tags, old.deleted_at.is_not(None)
    )
    changes["revision"] = case((needs_indexing, new.revision), else_=old.revision)
    changes |= _attribution(new, old)
    is_news = new.seen_at >= old.seen_at
    if not imported:  # A cached reply can be newer than an edit that it doesn't show.
        is_news &= old.edited_at.is_(None) | (new.edited_at >= old.edited_at)
    return statement.on_conflict_do_update(index_elements=kept[:2], set_=changes, where=is_news)


@cache
def _answer_upsert() -> Insert:
    statement = insert(answers)
    new, kept = statement.excluded, ("site", "id")
    changes: dict[str, Any] = {name: new[name] for name in _OF_ANSWER if name not in kept}
    changes |= _attribution(new, answers.c)
    is_news = new.seen_at >= answers.c.seen_at
    return statement.on_conflict_do_update(index_elements=kept, set_=changes, where=is_news)


def _attribution(new: Any, old: Any) -> dict[str, Any]:
    """A dump names only the authors who have left, and the API may omit the owner or licence."""
    has_no_owner = new.author.is_(None) & new.author_id.is_(None)
    return {
        "author": func.coalesce(new.author, old.author),
        "author_id": case((has_no_owner, old.author_id), else_=new.author_id),
        "license": func.coalesce(new.license, old.license),
    }


def _storable(post: Post) -> Post:
    """Comes before the hash is taken, so that the text that is read back has the same one."""
    for name in ("title", "body", "author"):
        text = getattr(post, name, None)
        if text and ("\0" in text or (not text.isascii() and _UNSTORABLE.search(text))):
            mended: dict[str, Any] = {name: _UNSTORABLE.sub("\ufffd", text)}
            post = replace(post, **mended)
    return post
