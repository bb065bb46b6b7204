"""Audits: what each drew from, what its reviewer said, and where it left the site's line."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, and_, delete, func, insert, select, update

from bot.domain import Verdict
from bot.store.review.tables import audit_steps, audits
from bot.store.review.tables import audited_pairs as pairs

# An answer besides the verdicts. Such a pair counts for nothing.
UNSURE = "unsure"
# With fewer, luck would decide what an audit finds, or whether a language model does worse.
FEWEST_ANSWERS = 15

_STANDS = and_(audits.c.finished_at.is_not(None), ~audits.c.undone)
_IS_JUDGED = pairs.c.answer != UNSURE


class Offer(NamedTuple):
    """A question, and the target that a low enough line would make it a likely duplicate of."""

    question_id: int
    asked_at: int
    target_id: int | None
    chance: float


@dataclass(frozen=True)
class Audit:
    id: int
    site: str
    model: str
    reviewer: str
    matched: int
    finished_at: int | None
    shift: float | None
    undone: bool

    @property
    def stands(self) -> bool:
        return self.finished_at is not None and not self.undone


@dataclass(frozen=True)
class AuditedPair:
    place: int
    question_id: int
    target_id: int
    chance: float
    flagged: bool
    answer: str | None = None
    judge: str | None = None
    flagged_by_judge: bool | None = None

    @property
    def is_duplicate(self) -> bool:
        return self.answer == Verdict.DUPLICATE


StepKind = Literal["finished", "spoiled", "abandoned", "moved", "undone", "moved back"]


@dataclass(frozen=True)
class Step:
    site: str
    kind: StepKind
    line: float | None
    reviewer: str
    reviewer_name: str
    made_at: float


class Comparison(NamedTuple):
    """On how many audited pairs each made the same call as the reviewer."""

    pairs: int
    alone: int
    with_judge: int

    @property
    def is_worse(self) -> bool:
        return self.pairs >= FEWEST_ANSWERS and self.with_judge < self.alone


_AUDITS = select(*audits.c[tuple(field.name for field in fields(Audit))]).order_by(audits.c.id)
_PAIRS = select(*pairs.c[tuple(field.name for field in fields(AuditedPair))])


def add(connection: Connection, site: str, model: str, reviewer: str) -> int:
    named = {"site": site, "model": model, "reviewer": reviewer}
    added = insert(audits).values(**named, offers=[], matched=0, undone=False)
    key = connection.execute(added).inserted_primary_key
    assert key
    return int(key[0])


def change(connection: Connection, id_: int, **values: Any) -> None:
    connection.execute(update(audits).filter_by(id=id_).values(values))


def remove(connection: Connection, id_: int) -> None:
    connection.execute(delete(pairs).filter_by(audit_id=id_))
    connection.execute(delete(audits).filter_by(id=id_))


def of_site(connection: Connection, site: str) -> list[Audit]:
    """Oldest first."""
    return [Audit(*row) for row in connection.execute(_AUDITS.filter_by(site=site))]


def offers(connection: Connection, id_: int) -> list[Offer]:
    return list(map(Offer._make, connection.scalar(select(audits.c.offers).filter_by(id=id_))))


def shift(connection: Connection, site: str) -> float:
    """It outlasts a change of version, or each retraining would make the line jump."""
    taken = select(audits.c.shift).where(audits.c.site == site, audits.c.shift.is_not(None))
    return connection.scalar(taken.where(_STANDS).order_by(audits.c.id.desc()).limit(1)) or 0


def add_pairs(connection: Connection, id_: int, drawn: Sequence[AuditedPair]) -> None:
    connection.execute(insert(pairs), [asdict(one) | {"audit_id": id_} for one in drawn])


def change_pair(connection: Connection, id_: int, place: int, **values: Any) -> None:
    connection.execute(update(pairs).filter_by(audit_id=id_, place=place).values(values))


def pairs_of(connection: Connection, *ids: int) -> list[AuditedPair]:
    found = _PAIRS.where(pairs.c.audit_id.in_(ids)).order_by(*pairs.c["audit_id", "place"])
    return [AuditedPair(*row) for row in connection.execute(found)]


def add_step(connection: Connection, step: Step) -> None:
    connection.execute(insert(audit_steps).values(asdict(step)))


def latest_steps(
    connection: Connection, sites: Sequence[str], limit: int, offset: int
) -> list[Step]:
    steps = select(*audit_steps.c[tuple(field.name for field in fields(Step))])
    newest = steps.where(audit_steps.c.site.in_(sites)).order_by(audit_steps.c.id.desc())
    return [Step(*row) for row in connection.execute(newest.limit(limit).offset(offset))]


def comparison(connection: Connection, site: str, judge: str) -> Comparison:
    is_duplicate = pairs.c.answer == Verdict.DUPLICATE
    calls = pairs.c["flagged", "flagged_by_judge"]
    counted = (
        select(func.count(), *(func.count().filter(call == is_duplicate) for call in calls))
        .join_from(audits, pairs, pairs.c.audit_id == audits.c.id)
        .where(audits.c.site == site, _STANDS, _IS_JUDGED, pairs.c.judge == judge)
    )
    return Comparison._make(connection.execute(counted).one())


def model_does_worse(connection: Connection, site: str, model: str) -> bool:
    """Than the bot alone, over all the site's audits."""
    return comparison(connection, site, model).is_worse
