"""`/healthz` and `/metrics`. Both read the database, so any process can serve them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from bot.app import App
from bot.daemon.health import problems
from bot.daemon.heartbeat import last_heartbeat
from bot.services.operating.status import announcement_counts, site_counts

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"
_UNCACHED = {"Cache-Control": "no-store"}
_BY_SITE = {
    "questions": "Stored questions.",
    "unmatched_questions": "Polled questions that await matching.",
    "set_aside_questions": "Polled questions that could not be matched.",
    "queued_questions": "Likely duplicates that await a verdict.",
}


def monitoring(app: App) -> Blueprint:
    blueprint = Blueprint("monitoring", __name__)
    registry = CollectorRegistry()
    registry.register(_Gauges(app))
    ProcessCollector(registry=registry)

    @blueprint.get("/healthz")
    def healthz() -> Response:
        found = problems(app.database, app.settings)
        text = "\n".join(found or ["ok"]) + "\n"
        return Response(text, 503 if found else 200, _UNCACHED, mimetype="text/plain")

    @blueprint.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), 200, _UNCACHED, content_type=_PROMETHEUS_TEXT)

    return blueprint


class _Gauges(Collector):
    def __init__(self, app: App) -> None:
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        app = self._app
        healthy = not problems(app.database, app.settings)
        yield _gauge("healthy", "1 when /healthz says ok.", [], [(healthy,)])
        counts, announced = site_counts(app).items(), announcement_counts(app)
        for name, meaning in _BY_SITE.items():
            yield _gauge(name, meaning, ["site"], [(site, vars(one)[name]) for site, one in counts])
        yield _gauge("announcements", "Rows of the outbox.", ["destination", "state"], announced)
        polled = [(site, one.polled_at) for site, one in counts if one.polled_at]
        yield _gauge("last_poll_timestamp_seconds", "The last whole poll.", ["site"], polled)
        if beat := last_heartbeat(app.database):
            yield _gauge("quota_remaining", "Requests left today.", [], [(beat.quota_remaining,)])
            meaning = "When the daemon last reported."
            yield _gauge("last_pulse_timestamp_seconds", meaning, [], [(beat.at,)])
            failing = [(name, beat.at - since) for name, (since, _) in beat.failing.items()]
            yield _gauge("failing_seconds", "How long a step has been failing.", ["step"], failing)


def _gauge(
    name: str, meaning: str, labels: list[str], rows: Iterable[Sequence[Any]]
) -> GaugeMetricFamily:
    """Each row is the labels' values, and then the number."""
    gauge = GaugeMetricFamily(f"askedbefore_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge
