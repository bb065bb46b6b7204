"""`/healthz` and `/metrics`. Both read the database, so any process can serve them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from bot.config import Settings
from bot.daemon.health import problems
from bot.daemon.heartbeat import last_heartbeat
from bot.store import posts, queue, results, sites, tallies
from bot.store.database import Database

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"
_UNCACHED = {"Cache-Control": "no-store"}
_BY_SITE = {
    "questions": ("Stored questions.", posts.count_questions),
    "unmatched_questions": ("Polled questions that await matching.", results.count_unmatched_live),
    "set_aside_questions": ("Polled questions that could not be matched.", tallies.set_aside),
    "queued_questions": ("Flagged questions that await a verdict.", queue.count_flagged),
}


def monitoring(database: Database, settings: Settings) -> Blueprint:
    blueprint = Blueprint("monitoring", __name__)
    registry = CollectorRegistry()
    registry.register(_Gauges(database, settings))
    ProcessCollector(registry=registry)

    @blueprint.get("/healthz")
    def healthz() -> Response:
        found = problems(database, settings)
        text = "\n".join(found or ["ok"]) + "\n"
        return Response(text, 503 if found else 200, _UNCACHED, mimetype="text/plain")

    @blueprint.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), 200, _UNCACHED, content_type=_PROMETHEUS_TEXT)

    return blueprint


class _Gauges(Collector):
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def collect(self) -> Iterator[GaugeMetricFamily]:
        database = self._database
        healthy = not problems(database, self._settings)
        yield _gauge("healthy", "1 when /healthz says ok.", [], [(healthy,)])
        with database.read() as connection:
            stored = sites.every(connection)
            for name, (meaning, count) in _BY_SITE.items():
                counts = [(site.name, count(connection, site.name)) for site in stored]
                yield _gauge(name, meaning, ["site"], counts)
            announced = tallies.announcements(connection)
        yield _gauge("announcements", "Rows of the outbox.", ["destination", "state"], announced)
        polled = [(site.name, site.polled_at) for site in stored if site.polled_at]
        yield _gauge("last_poll_timestamp_seconds", "The last whole poll.", ["site"], polled)
        if pulse := last_heartbeat(database):
            yield _gauge("quota_remaining", "Requests left today.", [], [(pulse.quota_remaining,)])
            meaning = "When the daemon last reported."
            yield _gauge("last_pulse_timestamp_seconds", meaning, [], [(pulse.at,)])
            failing = [(name, pulse.at - since) for name, (since, _) in pulse.failing.items()]
            yield _gauge("failing_seconds", "How long a step has been failing.", ["step"], failing)


def _gauge(
    name: str, meaning: str, labels: list[str], rows: Iterable[Sequence[Any]]
) -> GaugeMetricFamily:
    """Each row is the labels' values, and then the number."""
    gauge = GaugeMetricFamily(f"askedbefore_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge
