"""A site's questions and links, read for a batch of queries whose as-of times may differ.

It gives all that any of them may see, with dates. The work for each id doesn't grow with the site.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    Connection,
    Executable,
    Select,
    Text,
    and_,
    bindparam,
    case,
    func,
    select,
    union_all,
)

from bot.domain import END_OF_TIME, LinkKind
from bot.store.content.links import TARGET_NEVER_ARRIVED
from bot.store.content.posts import split_tags
from bot.store.content.tables import IS_NOT_DELETED, answers, links, questions
from bot.store.engine.statements import AnyRow, as_texts, id_list, is_among_ids

Ints = NDArray[np.int64]

# Of the links that a question has received, only the latest of each kind are read. So a famous
# original costs no more than a modest one.
LATEST_LINKS = 48
_KINDS = {kind: number for number, kind in enumerate(LinkKind)}

# Built once: they run for every question that the daemon matches.
_SITE = bindparam("site", type_=Text)
_EARLIEST, _LATEST = (bindparam(name, type_=BigInteger) for name in ("earliest", "latest"))
_KIND = case({kind.value: number for kind, number in _KINDS.items()}, value=links.c.kind)
_LINKS = select(links.c.source_id, links.c.target_id, _KIND, links.c.created_at).where(
    links.c.site == _SITE, links.c.created_at < _LATEST
)
_FROM_THEM = _LINKS.where(is_among_ids(links.c.source_id))
_SENT = as_texts(_FROM_THEM)
_CLOSURES_SENT = as_texts(_FROM_THEM.where(links.c.kind != LinkKind.LINKED, ~TARGET_NEVER_ARRIVED))


def _latest_received(kind: LinkKind) -> Select[Any]:
    other = links.alias()
    oldest_kept = (
        select(other.c.created_at)
        .where(other.c.site == _SITE, other.c.target_id == questions.c.id, other.c.kind == kind)
        .where(other.c.created_at < _EARLIEST)
        .order_by(other.c.created_at.desc())
        .limit(1)
        .offset(LATEST_LINKS - 1)
        .scalar_subquery()
    )
    return _LINKS.where(
        questions.c.site == _SITE,
        is_among_ids(questions.c.id),
        # `+ 0` keeps SQLite from starting at the links and reading all of a target's.
        links.c.target_id == questions.c.id + 0,
        links.c.kind == kind,
        links.c.created_at >= func.coalesce(oldest_kept, 0),
    )


_RECEIVED = as_texts(union_all(*map(_latest_received, LinkKind)))
_ANSWERS = as_texts(
    select(answers.c.question_id, answers.c.created_at).where(
        answers.c.site == _SITE, is_among_ids(answers.c.question_id), answers.c.created_at < _LATEST
    )
)
_IS_STORED = and_(questions.c.site == _SITE, is_among_ids(questions.c.id), IS_NOT_DELETED)
_STORED = as_texts(select(questions.c.id).where(_IS_STORED))
_FACTS = select(*questions.c["id", "created_at", "closed_at", "title", "tags"]).where(_IS_STORED)


@dataclass(frozen=True)
class Facts:
    """A row for each question, in order of id."""

    id: Ints
    created_at: Ints
    closed_at: Ints  # `END_OF_TIME` where it is open
    titles: list[str]
    tags: list[tuple[str, ...]]


@dataclass(frozen=True)
class LinkTable:
    source: Ints
    target: Ints
    kind: Ints  # a number for each `LinkKind`
    date: Ints

    @cached_property
    def is_closure(self) -> NDArray[np.bool_]:
        """By the site, or confirmed by a reviewer."""
        return np.not_equal(self.kind, _KINDS[LinkKind.LINKED])

    @cached_property
    def is_confirmed(self) -> NDArray[np.bool_]:
        return np.equal(self.kind, _KINDS[LinkKind.CONFIRMED])


@dataclass(frozen=True)
class History:
    """Each method takes distinct ids, and leaves out those that it has nothing for."""

    connection: Connection
    site: str
    # The batch's as-of times.
    earliest: int
    latest: int

    def stored(self, ids: Ints) -> Ints:
        """Those that are stored and not deleted, in order."""
        return np.sort(self._columns(_STORED, ids)[0])

    def facts(self, ids: Ints) -> Facts:
        """Of those that are stored and not deleted."""
        rows = sorted(map(tuple, self._rows(_FACTS, ids)))
        return Facts(
            np.array([row[0] for row in rows], np.int64),
            np.array([row[1] for row in rows], np.int64),
            np.array([END_OF_TIME if row[2] is None else row[2] for row in rows], np.int64),
            [row[3] for row in rows],
            [split_tags(row[4]) for row in rows],
        )

    def answers(self, ids: Ints) -> tuple[Ints, Ints]:
        """Each answer's question, in order, and its date."""
        question, date = self._columns(_ANSWERS, ids)
        order = question.argsort()
        return question[order], date[order]

    def sent(self, ids: Ints) -> LinkTable:
        """In order of source, and then of date."""
        return self._by_source(_SENT, ids)

    def closures_sent(self, ids: Ints) -> LinkTable:
        """By the site, or confirmed by a reviewer, in the order of `sent`."""
        return self._by_source(_CLOSURES_SENT, ids)

    def received(self, ids: Ints) -> LinkTable:
        """In order of target and of kind, and then the latest first."""
        source, target, kind, date = table = self._columns(_RECEIVED, ids)
        return LinkTable(*table[:, np.lexsort((source, -date, kind, target))])

    def _by_source(self, query: Executable, ids: Ints) -> LinkTable:
        source, target, _, date = table = self._columns(query, ids)
        return LinkTable(*table[:, np.lexsort((target, date, source))])

    def _columns(self, query: Executable, ids: Ints) -> Ints:
        (texts,) = self._rows(query, ids)
        return np.array([np.fromstring(text or "", np.int64, sep=",") for text in texts])

    def _rows(self, query: Executable, ids: Ints) -> Sequence[AnyRow]:
        values = {"site": self.site, "earliest": self.earliest, "latest": self.latest}
        return self.connection.execute(query, values | id_list(ids.tolist())).all()
