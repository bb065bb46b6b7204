"""A site's link history as of a time. Each query does a bounded amount of work for each id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    Connection,
    Executable,
    Integer,
    Select,
    Text,
    and_,
    bindparam,
    func,
    select,
    union_all,
)

from bot.domain import Link, LinkKind
from bot.store.links import IS_CLOSURE, LINK_COLUMNS, TARGET_NEVER_ARRIVED, to_link
from bot.store.posts import split_tags
from bot.store.statements import AnyRow
from bot.store.tables import answers, links, questions

# Of the links that a question has received, only the latest of each kind are read. So a famous
# original costs no more than a modest one.
LATEST_LINKS = 48

# Built once: they run for every question that is matched.
_SITE, _AS_OF = bindparam("site", type_=Text), bindparam("as_of", type_=BigInteger)
_IDS = bindparam("ids", type_=Integer, expanding=True)
_EARLIER = and_(links.c.site == _SITE, links.c.created_at < _AS_OF)
_SENT = select(*LINK_COLUMNS).where(_EARLIER, links.c.source_id.in_(_IDS))
_CLOSURES_SENT = _SENT.where(IS_CLOSURE, ~TARGET_NEVER_ARRIVED).order_by(
    links.c.created_at, links.c.target_id
)


def _latest_received(kind: LinkKind) -> Select[Any]:
    other = links.alias()
    oldest_kept = (
        select(other.c.created_at)
        .where(other.c.site == _SITE, other.c.target_id == questions.c.id, other.c.kind == kind)
        .where(other.c.created_at < _AS_OF)
        .order_by(other.c.created_at.desc())
        .limit(1)
        .offset(LATEST_LINKS - 1)
        .scalar_subquery()
    )
    return select(*LINK_COLUMNS).where(
        questions.c.site == _SITE,
        questions.c.id.in_(_IDS),
        _EARLIER,
        # `+ 0` keeps SQLite from starting at the links and reading all of a target's.
        links.c.target_id == questions.c.id + 0,
        links.c.kind == kind,
        links.c.created_at >= func.coalesce(oldest_kept, 0),
    )


_RECEIVED = union_all(*map(_latest_received, LinkKind))
_ANSWERS = (
    select(func.count())
    .where(answers.c.site == _SITE, answers.c.question_id == questions.c.id)
    .where(answers.c.created_at < _AS_OF)
    .scalar_subquery()
)
_FACTS = select(*questions.c["id", "created_at", "closed_at", "title", "tags"], _ANSWERS).where(
    questions.c.site == _SITE, questions.c.id.in_(_IDS), questions.c.deleted_at.is_(None)
)


@dataclass(frozen=True, slots=True)
class Facts:
    created_at: int
    closed: bool
    title: str
    tags: tuple[str, ...]
    answers: int


@dataclass(frozen=True)
class History:
    connection: Connection
    site: str
    as_of: int

    def facts(self, ids: Collection[int]) -> dict[int, Facts]:
        """Deleted and unknown questions are left out."""
        return {
            id_: Facts(
                created, closed is not None and closed < self.as_of, title, split_tags(tags), count
            )
            for id_, created, closed, title, tags, count in self._rows(_FACTS, ids)
        }

    def sent(self, ids: Collection[int]) -> list[Link]:
        return [to_link(row) for row in self._rows(_SENT, ids)]

    def closures_sent(self, ids: Collection[int]) -> list[Link]:
        return [to_link(row) for row in self._rows(_CLOSURES_SENT, ids)]

    def received(self, ids: Collection[int]) -> list[Link]:
        return [to_link(row) for row in self._rows(_RECEIVED, ids)]

    def _rows(self, query: Executable, ids: Collection[int]) -> Sequence[AnyRow]:
        values = {"site": self.site, "as_of": self.as_of, "ids": list(ids)}
        return self.connection.execute(query, values).all()
