"""Matches and their suggestions: what is still to match, and what was found."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import groupby
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    case,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    true,
    tuple_,
    update,
)

from bot.domain import Match, OwnView, Question, Relation, Span, Stage, Suggestion, Verdict
from bot.store.content import posts
from bot.store.content.tables import AWAITS_MATCHING, asked_in, questions
from bot.store.engine.statements import (
    AnyRow,
    count_rows,
    execute_many,
    id_list,
    is_among_ids,
    rows_among,
)
from bot.store.review import entries, queue
from bot.store.review.tables import (
    SUGGESTED_FOR_QUESTION,
    matches,
    queue_entries,
    suggestions,
    verdicts,
)
from models.pairs import Difference

_SHARED_FIELDS = ("as_of", "model", "calibrated", "searched_share", "hindsight", "error")
_SUGGESTION_FIELDS = (
    "question_id",
    "target_id",
    "rank",
    "confidence",
    "flagged",
    "target_answered",
    "target_original_id",
    "answer_id",
)
_ADD_SUGGESTIONS = insert(suggestions)
_LATEST_MATCH = matches.c.id == questions.c.match_id


@dataclass(frozen=True)
class StoredMatch:
    match: Match
    verdicts: dict[int, Verdict]  # by target


def save(connection: Connection, site: str, found: Sequence[Match], live: bool) -> None:
    """Replaces the questions' suggestions. `live` takes them off the daemon's queue."""
    if not found:
        return
    rows: list[dict[str, Any]] = [
        {name: getattr(match, name) for name in _SHARED_FIELDS}
        | _last_word(match)
        | {
            "site": site,
            "question_id": match.question.id,
            "text_hash": match.question.text_hash,
            "matched_at": time.time(),
        }
        for match in found
    ]
    # There is one writer at a time, so the rows after this one will be ours.
    last = connection.scalar(select(func.max(matches.c.id))) or 0
    connection.execute(insert(matches), rows)
    added = select(*matches.c["id", "question_id", "text_hash", "flagged"]).where(
        matches.c.id > last
    )
    marks = [
        {"question": id_, "match_id": match_id, "matched_hash": text_hash, "flagged": flagged}
        | ({"live_hash": text_hash} if live else {})
        for match_id, id_, text_hash, flagged in connection.execute(added).all()
    ]
    marked = and_(questions.c.site == site, questions.c.id == bindparam("question"))
    connection.execute(update(questions).where(marked), marks)
    _replace_suggestions(connection, site, found)
    for match in found:
        if live and match.flagged:
            entries.note_flagging(connection, site, match.question.id, match.as_of)


def revise(connection: Connection, site: str, match: Match) -> None:
    """A question's stored match, with another last word on it."""
    its = and_(questions.c.site == site, questions.c.id == match.question.id)
    latest = matches.c.id == select(questions.c.match_id).where(its).scalar_subquery()
    connection.execute(update(matches).where(latest).values(_last_word(match)))
    connection.execute(update(questions).where(its).values(flagged=match.flagged))
    _replace_suggestions(connection, site, [match])
    entries.revise_flagging(connection, site, match.question.id, match.as_of)


def _last_word(match: Match) -> dict[str, Any]:
    own_views = [astuple(one) for one in match.own_views] or None
    return {"flagged": match.flagged, "judge": match.judge, "own_views": own_views}


def _replace_suggestions(connection: Connection, site: str, found: Sequence[Match]) -> None:
    ids = [match.question.id for match in found]
    earlier = and_(suggestions.c.site == site, is_among_ids(suggestions.c.question_id))
    connection.execute(delete(suggestions).where(earlier), id_list(ids))
    new = [_suggestion_row(site, one) for match in found for one in match.suggestions]
    execute_many(connection, _ADD_SUGGESTIONS, tuple(suggestions.c.keys()), new)
    entries.refresh(connection, site, ids)


def save_relation(connection: Connection, site: str, one: Suggestion) -> None:
    """Of a stored pair, which keeps its rank, its confidence and whether it is flagged."""
    pair = update(suggestions).filter_by(
        site=site, question_id=one.question_id, target_id=one.target_id
    )
    chances = {f"p_{relation}": chance for relation, chance in one.probabilities.items()}
    said = {"relation": one.relation, "judged_by": one.judged_by, "differences": _differences(one)}
    connection.execute(pair.values(**said, **chances))
    entries.refresh(connection, site, [one.question_id])


def _suggestion_row(site: str, one: Suggestion) -> tuple[object, ...]:
    """In the order of the table's columns."""
    return (
        *(site, one.question_id, one.rank, one.target_id, one.relation.value),
        *(one.probabilities[relation] for relation in Relation),
        *(one.confidence, one.flagged, one.target_answered, one.target_original_id),
        *(one.judged_by.value, _differences(one), one.answer_id),
    )


def _differences(one: Suggestion) -> str | None:
    return json.dumps(one.differences) if one.differences else None


def enter_live_queue(connection: Connection, site: str, ids: Collection[int]) -> None:
    polled = and_(questions.c.site == site, questions.c.id.in_(ids), ~questions.c.imported)
    connection.execute(update(questions).where(polled).values(live=True))


def requeue_set_aside(connection: Connection, site: str, asked_since: int) -> None:
    set_aside = and_(
        questions.c.site == site,
        questions.c.live,
        questions.c.created_at >= asked_since,
        exists().where(_LATEST_MATCH, matches.c.error.is_not(None)),
    )
    connection.execute(update(questions).where(set_aside).values(live_hash=None))


def unmatched_live(connection: Connection, site: str, limit: int) -> list[Question]:
    """Newest first, since only those can still be announced."""
    waiting = select(*posts.QUESTION_COLUMNS).where(_waiting(site))
    newest = waiting.order_by(questions.c.created_at.desc()).limit(limit)
    return [posts.to_question(row) for row in connection.execute(newest)]


def count_unmatched_live(connection: Connection, site: str) -> int:
    return count_rows(connection, _waiting(site))


def count_set_aside(connection: Connection, site: str) -> int:
    """Polled questions whose present text could not be matched."""
    stands = exists().where(
        questions.c.site == site,
        questions.c.id == matches.c.question_id,
        questions.c.live,
        _LATEST_MATCH,
    )
    return count_rows(connection, matches.c.site == site, matches.c.error.is_not(None), stands)


def _waiting(site: str) -> ColumnElement[bool]:
    return and_(questions.c.site == site, AWAITS_MATCHING)


@dataclass(frozen=True)
class Backlog:
    """The historical questions that have no match of the wanted kind for their present text."""

    site: str
    span: Span
    tags: Collection[str]
    hindsight: bool

    def count(self, connection: Connection) -> int:
        return count_rows(connection, self._unmatched())

    def next(
        self, connection: Connection, below: tuple[int, int] | None, limit: int
    ) -> list[tuple[int, int]]:
        """The date and the id of each, newest first."""
        order = (questions.c.created_at, questions.c.id)
        found = select(*order).where(self._unmatched())
        if below:
            found = found.where(tuple_(*order) < below)
        newest = found.order_by(*(key.desc() for key in order)).limit(limit)
        return [(date, id_) for date, id_ in connection.execute(newest)]

    def among(self, connection: Connection, ids: Collection[int]) -> list[Question]:
        """Newest first."""
        # As an expression, it can't lead SQLite to read the whole span by date.
        is_unmatched = case((self._unmatched(), 1)) == 1
        found = select(*posts.QUESTION_COLUMNS).where(questions.c.site == self.site, is_unmatched)
        asked = map(posts.to_question, rows_among(connection, found, questions.c.id, ids))
        return sorted(asked, key=lambda one: (one.created_at, one.id), reverse=True)

    def reopen(self, connection: Connection) -> None:
        """Stored suggestions stay until new ones replace them."""
        window = asked_in(self.site, self.span, self.tags)
        connection.execute(update(questions).where(window).values(matched_hash=None))

    def _unmatched(self) -> ColumnElement[bool]:
        # Hindsight must not take the place of what moderators are about to see.
        return and_(
            asked_in(self.site, self.span, self.tags),
            ~queue.is_flagged(self.site, questions.c.id) if self.hindsight else true(),
            or_(
                questions.c.text_hash.is_distinct_from(questions.c.matched_hash),
                exists().where(_LATEST_MATCH, matches.c.hindsight != self.hindsight),
            ),
        )


def count_matched(connection: Connection, site: str) -> int:
    return count_rows(connection, queue_entries.c.site == site)


def count_flagged(connection: Connection, site: str, span: Span, besides: int) -> int:
    """Deleted questions count too: they may have been announced."""
    flagged = select(func.count()).where(
        questions.c.site == site,
        questions.c.created_at.between(span.since, span.until - 1),
        questions.c.id != besides,
        _LATEST_MATCH,
        matches.c.flagged,
    )
    return connection.execute(flagged).scalar_one()


def current_among(connection: Connection, site: str, ids: Collection[int]) -> set[int]:
    """Those whose latest match is of their present text, and has not been reopened."""
    found = select(questions.c.id).where(questions.c.site == site, questions.c.id.in_(ids))
    return set(connection.scalars(found.where(questions.c.matched_hash == questions.c.text_hash)))


def load(connection: Connection, site: str, ids: Collection[int]) -> dict[int, StoredMatch]:
    which = and_(questions.c.site == site, questions.c.id.in_(ids))
    return {stored.match.question.id: stored for stored in _stored(connection, which)}


def every(
    connection: Connection, site: str, span: Span, tags: Collection[str] = ()
) -> Iterator[StoredMatch]:
    return _stored(connection, asked_in(site, span, tags))


def _stored(connection: Connection, which: ColumnElement[bool]) -> Iterator[StoredMatch]:
    of_pair = and_(
        verdicts.c.site == suggestions.c.site,
        verdicts.c.question_id == suggestions.c.question_id,
        verdicts.c.target_id == suggestions.c.target_id,
    )
    found = (
        select(*posts.QUESTION_COLUMNS, *matches.c[_SHARED_FIELDS], suggestions, verdicts.c.verdict)
        .add_columns(*matches.c["judge", "own_views"])
        .join_from(questions, matches, _LATEST_MATCH)
        .outerjoin(suggestions, SUGGESTED_FOR_QUESTION)
        .outerjoin(verdicts, of_pair)
        .where(which)
        .order_by(questions.c.id, suggestions.c.rank)
        .execution_options(yield_per=1000)  # PostgreSQL would send a whole site's at once.
    )
    for _, group in groupby(connection.execute(found), key=lambda row: row.id):
        rows = list(group)
        match = Match(
            posts.to_question(rows[0]),
            suggestions=tuple(_suggestion(row) for row in rows if row.rank),
            judge=rows[0].judge,
            own_views=tuple(
                OwnView(id_, Relation(relation), Stage(stage), flagged)
                for id_, relation, stage, flagged in rows[0].own_views or ()
            ),
            **{name: getattr(rows[0], name) for name in _SHARED_FIELDS},
        )
        yield StoredMatch(match, {r.target_id: Verdict(r.verdict) for r in rows if r.verdict})


def _suggestion(row: AnyRow) -> Suggestion:
    return Suggestion(
        relation=Relation(row.relation),
        judged_by=Stage(row.judged_by),
        differences=tuple(map(Difference._make, json.loads(row.differences or "[]"))),
        probabilities={relation: getattr(row, f"p_{relation}") for relation in Relation},
        **{name: getattr(row, name) for name in _SUGGESTION_FIELDS},
    )
