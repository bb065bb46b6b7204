"""Hourly readings of the queue's length and the quota, which nothing else remembers."""

from dataclasses import dataclass

from sqlalchemy import BigInteger, Connection, cast, func, select

from bot.domain import HOUR
from bot.store.engine.statements import upsert
from bot.store.review import queue
from bot.store.review.tables import samples

# As many as a chart can show.
_MOST_READ = 120


@dataclass(frozen=True)
class Sample:
    at: int
    queue: int
    quota: int


def take(connection: Connection, site: str, site_time: int, quota: int) -> None:
    reading = {"queue": queue.count_flagged(connection, site), "quota": quota}
    upsert(connection, samples, [{"site": site, "at": site_time // HOUR * HOUR} | reading])


def since(connection: Connection, site: str, start: int) -> list[Sample]:
    """Oldest first. Of a long time, it reads only some, at even steps back from the latest."""
    at = samples.c.at
    wanted = (samples.c.site == site) & (at >= start)
    first, last = (connection.scalar(select(end(at)).where(wanted)) for end in (func.min, func.max))
    if first is None or last is None:
        return []
    step = (last - first) // _MOST_READ + 1
    picked = select(cast(last, BigInteger).label("at")).cte(recursive=True)
    earlier = select(func.max(at)).where(samples.c.site == site, at <= picked.c.at - step)
    picked = picked.union_all(select(earlier.scalar_subquery()).where(picked.c.at - step >= first))
    found = select(*samples.c["at", "queue", "quota"]).filter_by(site=site).order_by(at)
    return [Sample(*row) for row in connection.execute(found.where(at.in_(select(picked))))]
