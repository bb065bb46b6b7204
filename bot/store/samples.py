"""Hourly readings of the queue's length and the quota, which nothing else remembers."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from bot.domain import HOUR
from bot.store import queue
from bot.store.statements import upsert
from bot.store.tables import samples


@dataclass(frozen=True)
class Sample:
    at: int
    queue: int
    quota: int


def take(connection: Connection, site: str, site_time: int, quota: int) -> None:
    reading = {"queue": queue.count_flagged(connection, site), "quota": quota}
    upsert(connection, samples, [{"site": site, "at": site_time // HOUR * HOUR} | reading])


def since(connection: Connection, site: str, start: int) -> list[Sample]:
    found = select(*samples.c["at", "queue", "quota"]).filter_by(site=site).order_by("at")
    return [Sample(*row) for row in connection.execute(found.where(samples.c.at >= start))]
