"""Questions and their answers."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    case,
    delete,
    func,
    or_,
    select,
    union,
    update,
)

from bot.domain import END_OF_TIME, Answer, KnowledgeUnit, Question, Span
from bot.store import sites
from bot.store.statements import (
    IS_OPEN,
    SUGGESTED_FOR_QUESTION,
    AnyRow,
    asked_in,
    execute_many,
    insert,
    rows_among,
    tagged,
)
from bot.store.tables import answers, questions, suggestions, vectors

Post = TypeVar("Post", Question, Answer)
_QUESTION_FIELDS = [field.name for field in fields(Question)]
_ANSWER_FIELDS = [field.name for field in fields(Answer) if field.name != "deleted_at"]
QUESTION_COLUMNS = [questions.c[name] for name in _QUESTION_FIELDS]
_SAVED_OF_QUESTION = [
    *("site", "id", "created_at", "edited_at", "closed_at", "deleted_at", "seen_at", "revision"),
    *("imported", "text_hash", "score", "accepted_answer_id", "author", "author_id", "license"),
    *("tags", "title", "body"),
]
_SAVED_OF_ANSWER = [
    *("site", "id", "question_id", "created_at", "seen_at"),
    *("score", "author", "author_id", "license", "body"),
]
# PostgreSQL can't hold the first, and neither database the rest.
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def save_questions(
    connection: Connection, site: str, found: Sequence[Question], seen_at: int, imported: bool
) -> None:
    if not found:
        return
    revision = sites.get(connection, site).revision + 1
    rows = [
        (
            site, q.id, q.created_at, q.edited_at, q.closed_at, q.deleted_at, seen_at, revision,
            imported, q.text_hash, q.score, q.accepted_answer_id, q.author, q.author_id, q.license,
            f"|{'|'.join(q.tags)}|", q.title, q.body,
        )
        # XML can hold nothing that a database can't.
        for q in (found if imported else map(_storable, found))
    ]  # fmt: skip
    statement = insert(questions)
    new, old = statement.excluded, questions.c
    # A question's date is part of its key in the index, so it never moves.
    kept = ("site", "id", "created_at", "imported")
    changes: dict[str, Any] = {name: new[name] for name in _SAVED_OF_QUESTION if name not in kept}
    needs_vector = or_(new.text_hash != old.text_hash, old.deleted_at.is_not(None))
    changes["revision"] = case((needs_vector, new.revision), else_=old.revision)
    # A dump names only the authors who have left the site.
    changes["author"] = func.coalesce(new.author, old.author)
    is_news = new.seen_at >= old.seen_at
    if not imported:  # A cached reply can be newer than an edit that it doesn't show.
        is_news &= old.edited_at.is_(None) | (new.edited_at >= old.edited_at)
    execute_many(
        connection,
        statement.on_conflict_do_update(index_elements=["site", "id"], set_=changes, where=is_news),
        _SAVED_OF_QUESTION,
        rows,
    )
    if connection.scalar(select(old.id).where(old.site == site, old.revision == revision).limit(1)):
        sites.next_revision(connection, site)


def save_answers(connection: Connection, site: str, found: Sequence[Answer], seen_at: int) -> None:
    if not found:
        return
    rows = [
        (
            site, a.id, a.question_id, a.created_at, seen_at,
            a.score, a.author, a.author_id, a.license, a.body,
        )
        for a in map(_storable, found)
    ]  # fmt: skip
    statement = insert(answers)
    new = statement.excluded
    changes: dict[str, Any] = {name: new[name] for name in _SAVED_OF_ANSWER[2:]}
    changes["author"] = func.coalesce(new.author, answers.c.author)
    execute_many(
        connection,
        statement.on_conflict_do_update(
            index_elements=["site", "id"], set_=changes, where=new.seen_at >= answers.c.seen_at
        ),
        _SAVED_OF_ANSWER,
        rows,
    )


def _storable(post: Post) -> Post:
    """Comes before the hash is taken, so that the text that is read back has the same one."""
    for name in ("title", "body", "author"):
        text = getattr(post, name, None)
        if text and ("\0" in text or (not text.isascii() and _UNSTORABLE.search(text))):
            mended: dict[str, Any] = {name: _UNSTORABLE.sub("\ufffd", text)}
            post = replace(post, **mended)
    return post


def drop_other_answers(connection: Connection, site: str, units: Sequence[KnowledgeUnit]) -> None:
    connection.execute(
        delete(answers).where(
            answers.c.site == site,
            answers.c.question_id.in_([unit.question.id for unit in units]),
            answers.c.id.not_in([answer.id for unit in units for answer in unit.answers]),
        )
    )


def mark_deleted(connection: Connection, site: str, ids: Collection[int], seen_at: int) -> None:
    missing = questions.c.id.in_(ids)
    mark_deleted_where(connection, site, missing, seen_at)
    connection.execute(
        update(questions).where(questions.c.site == site, missing).values(seen_at=seen_at)
    )


def mark_deleted_where(
    connection: Connection, site: str, which: ColumnElement[bool], seen_at: int
) -> int:
    gone = (questions.c.site == site) & questions.c.deleted_at.is_(None) & which
    count = connection.execute(select(func.count()).where(gone)).scalar_one()
    if count:
        revision = sites.next_revision(connection, site)
        connection.execute(
            update(vectors)
            .where(vectors.c.site == site)
            .where(vectors.c.question_id.in_(select(questions.c.id).where(gone)))
            .values(vector=None, title_vector=None, text_hash="", revision=revision)
        )
        connection.execute(
            update(questions).where(gone).values(deleted_at=seen_at, seen_at=seen_at)
        )
    return count


def to_question(row: AnyRow) -> Question:
    values = {name: row._mapping[name] for name in _QUESTION_FIELDS}
    values["tags"] = split_tags(values["tags"])
    return Question(**values)


def split_tags(column: str) -> tuple[str, ...]:
    return tuple(filter(None, column.split("|")))


def by_id(connection: Connection, site: str, ids: Collection[int]) -> dict[int, Question]:
    """Deleted questions too."""
    found = select(*QUESTION_COLUMNS).where(questions.c.site == site)
    return {row.id: to_question(row) for row in rows_among(connection, found, questions.c.id, ids)}


def units(
    connection: Connection, site: str, ids: Collection[int], as_of: int = END_OF_TIME
) -> dict[int, KnowledgeUnit]:
    """Answers come oldest first, since their scores are news from after `as_of`."""
    found = (
        select(*(answers.c[name] for name in _ANSWER_FIELDS))
        .where(answers.c.site == site, answers.c.created_at < as_of)
        .order_by(answers.c.question_id, answers.c.created_at, answers.c.id)
    )
    answered = defaultdict(list)
    for row in rows_among(connection, found, answers.c.question_id, ids):
        answered[row.question_id].append(Answer(**row._mapping))
    return {
        id_: KnowledgeUnit(question, tuple(answered[id_]))
        for id_, question in by_id(connection, site, ids).items()
    }


def dates(
    connection: Connection, site: str, span: Span, tags: Collection[str] = ()
) -> dict[int, int]:
    """When each question of the span was asked, oldest first."""
    found = select(questions.c.id, questions.c.created_at).where(asked_in(site, span, tags))
    return {
        row.id: row.created_at for row in connection.execute(found.order_by("created_at", "id"))
    }


def some_ids(connection: Connection, site: str, span: Span, limit: int) -> list[int]:
    oldest = select(questions.c.id).where(asked_in(site, span)).order_by(questions.c.created_at)
    return list(connection.scalars(oldest.limit(limit)))


def count_questions(
    connection: Connection, site: str, span: Span | None = None, tags: Collection[str] = ()
) -> int:
    counted = select(func.count()).where(asked_in(site, span or Span(), tags))
    return connection.execute(counted).scalar_one()


def count_answers(connection: Connection, site: str) -> int:
    return connection.execute(select(func.count()).where(answers.c.site == site)).scalar_one()


def to_reread(
    connection: Connection, site: str, since: int, tags: Collection[str], limit: int
) -> list[int]:
    """Recent polled questions, and open flagged ones with their targets: the stalest first."""
    polled = (questions.c.site == site) & questions.c.live & tagged(tags)
    recent = select(questions.c.id).where(polled, questions.c.created_at >= since)
    flagged = select(suggestions.c.question_id, suggestions.c.target_id).where(
        polled, IS_OPEN, SUGGESTED_FOR_QUESTION, suggestions.c.flagged
    )
    ids = union(recent, *(flagged.with_only_columns(column) for column in flagged.selected_columns))
    row = questions.alias()
    stalest = select(row.c.id).where(row.c.site == site, row.c.id.in_(ids)).order_by(row.c.seen_at)
    return list(connection.scalars(stalest.limit(limit)))
