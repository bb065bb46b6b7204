"""Questions and their answers. No write goes over newer news of a post."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Insert,
    Table,
    and_,
    bindparam,
    case,
    cast,
    delete,
    func,
    or_,
    select,
    tuple_,
    union,
    update,
)

from bot.domain import END_OF_TIME, Answer, KnowledgeUnit, Question, Span
from bot.store.content import answer_links, sites
from bot.store.content.tables import (
    IS_NOT_DELETED,
    answer_vectors,
    answers,
    asked_in,
    questions,
    vectors,
)
from bot.store.engine.statements import (
    AnyRow,
    count_rows,
    execute_many,
    id_list,
    insert,
    is_among_ids,
)

_QUESTION_FIELDS = [field.name for field in fields(Question)]
_ANSWER_FIELDS = [field.name for field in fields(Answer) if field.name != "deleted_at"]
ANSWER_COLUMNS = [answers.c[name] for name in _ANSWER_FIELDS]
QUESTION_COLUMNS = [questions.c[name] for name in _QUESTION_FIELDS]
# Made once: training asks for a few posts at a time, and making these costs more than running them.
_QUESTIONS_BY_ID = select(*QUESTION_COLUMNS).where(
    questions.c.site == bindparam("site"), is_among_ids(questions.c.id)
)
_ANSWERS_BY_QUESTION = (
    select(*ANSWER_COLUMNS)
    .where(answers.c.site == bindparam("site"), answers.c.created_at < bindparam("as_of"))
    .where(is_among_ids(answers.c.question_id))
    .order_by(answers.c.question_id, answers.c.created_at, answers.c.id)
)
_QUESTIONS_OF = select(answers.c.id, answers.c.question_id).where(
    answers.c.site == bindparam("site"), is_among_ids(answers.c.id)
)


class Heading(NamedTuple):
    revision: int
    id: int
    created_at: int
    title: str
    tags: tuple[str, ...]


def save_questions(
    connection: Connection, site: str, found: Sequence[Question], seen_at: int, imported: bool
) -> None:
    if not found:
        return
    revision = sites.get(connection, site).revision + 1
    write_questions(connection, site, found, seen_at, imported, revision)
    changed = select(questions.c.id).filter_by(site=site, revision=revision)
    if connection.scalar(changed.limit(1)) is not None:
        sites.next_revision(connection, site)
    answer_links.resolve(connection, site, [question.id for question in found], seen_at)


def save_answers(connection: Connection, site: str, found: Sequence[Answer], seen_at: int) -> None:
    if not found:
        return
    revision = sites.get(connection, site).revision + 1
    write_answers(connection, site, found, seen_at, revision)
    changed = select(answers.c.id).filter_by(site=site, revision=revision)
    if connection.scalar(changed.limit(1)) is not None:
        sites.next_revision(connection, site)
    answer_links.resolve(connection, site, [answer.id for answer in found], seen_at)


def drop_other_answers(
    connection: Connection, site: str, units: Sequence[KnowledgeUnit]
) -> set[int]:
    """Returns the questions that lost any."""
    others = and_(
        answers.c.site == site,
        answers.c.question_id.in_([unit.question.id for unit in units]),
        answers.c.id.not_in([answer.id for unit in units for answer in unit.answers]),
    )
    if losers := connection.scalars(select(answers.c.question_id).where(others)).all():
        drop_answers(connection, site, others)
    return set(losers)


def drop_answers(connection: Connection, site: str, which: ColumnElement[bool]) -> None:
    gone = (answers.c.site == site) & which
    theirs = (answer_vectors.c.site == site) & answer_vectors.c.answer_id.in_(
        select(answers.c.id).where(gone)
    )
    emptied = {"passages": 0, "vectors": b"", "revision": sites.next_revision(connection, site)}
    connection.execute(update(answer_vectors).where(theirs).values(emptied))
    connection.execute(delete(answers).where(gone))


def mark_deleted(connection: Connection, site: str, ids: Collection[int], seen_at: int) -> None:
    missing = questions.c.id.in_(ids)
    mark_deleted_where(connection, site, missing, seen_at)
    connection.execute(
        update(questions).where(questions.c.site == site, missing).values(seen_at=seen_at)
    )


def mark_deleted_where(
    connection: Connection, site: str, which: ColumnElement[bool], seen_at: int
) -> int:
    gone = (questions.c.site == site) & IS_NOT_DELETED & which
    if count := count_rows(connection, gone):
        revision = sites.next_revision(connection, site)
        theirs = (vectors.c.site == site) & vectors.c.question_id.in_(
            select(questions.c.id).where(gone)
        )
        emptied = {"vector": None, "title_vector": None, "text_hash": "", "revision": revision}
        connection.execute(update(vectors).where(theirs).values(emptied))
        connection.execute(
            update(questions).where(gone).values(deleted_at=seen_at, seen_at=seen_at)
        )
    return count


def to_question(row: AnyRow) -> Question:
    cells = row._mapping
    values = {name: cells[name] for name in _QUESTION_FIELDS}
    values["tags"] = split_tags(values["tags"])
    return Question(**values)


def split_tags(column: str) -> tuple[str, ...]:
    return tuple(filter(None, column.split("|")))


def by_id(connection: Connection, site: str, ids: Collection[int]) -> dict[int, Question]:
    """Deleted questions too."""
    found = connection.execute(_QUESTIONS_BY_ID, {"site": site, **id_list(ids)}).all()
    return {row.id: to_question(row) for row in found}


def question_of(connection: Connection, site: str, post_id: int) -> int | None:
    """A stored answer's question, or a stored question itself."""
    answered = select(answers.c.question_id).filter_by(site=site, id=post_id)
    return connection.scalar(
        union(answered, select(questions.c.id).filter_by(site=site, id=post_id))
    )


def units(
    connection: Connection, site: str, ids: Collection[int], as_of: int = END_OF_TIME
) -> dict[int, KnowledgeUnit]:
    """Answers come oldest first, since their scores are news from after `as_of`."""
    answered = answers_to(connection, site, ids, as_of)
    return {
        id_: KnowledgeUnit(question, tuple(answered[id_]))
        for id_, question in by_id(connection, site, ids).items()
    }


def answers_to(
    connection: Connection, site: str, ids: Collection[int], as_of: int = END_OF_TIME
) -> defaultdict[int, list[Answer]]:
    """By question, oldest first."""
    given = {"site": site, "as_of": as_of, **id_list(ids)}
    found = defaultdict(list)
    for row in connection.execute(_ANSWERS_BY_QUESTION, given).all():
        found[row.question_id].append(Answer(*row))
    return found


def questions_of(connection: Connection, site: str, answer_ids: Collection[int]) -> dict[int, int]:
    """By answer, of those that are stored."""
    given = {"site": site, **id_list(answer_ids)}
    return {row.id: row.question_id for row in connection.execute(_QUESTIONS_OF, given).all()}


def answered(connection: Connection, site: str, ids: Collection[int]) -> set[int]:
    found = select(answers.c.question_id).where(answers.c.site == site).distinct()
    return set(connection.scalars(found.where(answers.c.question_id.in_(ids))))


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


def latest(
    connection: Connection,
    site: str,
    tags: Collection[str],
    limit: int,
    span: Span | None = None,
    below: tuple[int, int] | None = None,
) -> list[Question]:
    """Newest first. `below` is the date and id of the one to go on from."""
    found = select(*QUESTION_COLUMNS).where(asked_in(site, span or Span(), tags))
    if below:
        found = found.where(tuple_(questions.c.created_at, questions.c.id) < below)
    newest = found.order_by(questions.c.created_at.desc(), questions.c.id.desc()).limit(limit)
    return [to_question(row) for row in connection.execute(newest)]


def headings_after(
    connection: Connection, site: str, revision: int, id_: int, limit: int
) -> list[Heading]:
    """The next questions in the order in which their texts and tags were stored."""
    order = questions.c["revision", "id"]
    found = select(*questions.c[Heading._fields]).where(
        questions.c.site == site, tuple_(*order) > (revision, id_)
    )
    rows = connection.execute(found.order_by(*order).limit(limit))
    return [Heading._make((*row[:-1], split_tags(row.tags))) for row in rows]


def count_questions(
    connection: Connection, site: str, span: Span | None = None, tags: Collection[str] = ()
) -> int:
    return count_rows(connection, asked_in(site, span or Span(), tags))


def has_answers(connection: Connection, site: str) -> bool:
    return connection.scalar(select(answers.c.id).filter_by(site=site).limit(1)) is not None


def count_answers(connection: Connection, site: str) -> int:
    return count_rows(connection, answers.c.site == site)


def sample(connection: Connection, site: str, count: int) -> tuple[list[Question], list[Answer]]:
    """Some of each from all over the site, and the same each time."""

    def some(table: Table, columns: Sequence[Column[Any]]) -> Sequence[AnyRow]:
        scattered = cast(table.c.id, BigInteger) * 2_654_435_761 % 2**32
        ids = select(table.c.id).where(table.c.site == site).order_by(scattered).limit(count)
        found = select(*columns).where(table.c.site == site, table.c.id.in_(ids.correlate(None)))
        return connection.execute(found).all()

    asked, said = some(questions, QUESTION_COLUMNS), some(answers, ANSWER_COLUMNS)
    return list(map(to_question, asked)), [Answer(*row) for row in said]


Post = TypeVar("Post", Question, Answer)

_OF_QUESTION = (
    *("site", "id", "created_at", "edited_at", "closed_at", "deleted_at", "seen_at", "revision"),
    *("imported", "text_hash", "score", "views", "accepted_answer_id", "author", "author_id"),
    *("license", "tags", "title", "body"),
)
_OF_ANSWER = (
    *("site", "id", "question_id", "created_at", "seen_at"),
    *("score", "author", "author_id", "license", "body", "revision"),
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
            imported, q.text_hash, q.score, q.views, q.accepted_answer_id, q.author, q.author_id,
            q.license, f"|{'|'.join(q.tags)}|", q.title, q.body,
        )
        # XML can hold nothing that a database can't.
        for q in (found if imported else map(_storable, found))
    ]  # fmt: skip
    execute_many(connection, _question_upsert(imported), _OF_QUESTION, rows)


def write_answers(
    connection: Connection, site: str, found: Sequence[Answer], seen_at: int, revision: int
) -> None:
    """Those whose text must be indexed again get the revision."""
    rows = [
        (
            site, a.id, a.question_id, a.created_at, seen_at,
            a.score, a.author, a.author_id, a.license, a.body, revision,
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
    # An answer's date is part of its key in the index too.
    new, old, kept = statement.excluded, answers.c, ("site", "id", "created_at")
    changes: dict[str, Any] = {name: new[name] for name in _OF_ANSWER if name not in kept}
    changes["revision"] = case((new.body != old.body, new.revision), else_=old.revision)
    changes |= _attribution(new, old)
    is_news = new.seen_at >= old.seen_at
    return statement.on_conflict_do_update(index_elements=kept[:2], set_=changes, where=is_news)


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
