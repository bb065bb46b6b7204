"""Whether the watching goes on, judged from the database alone. Nothing here loads a model."""

import time
from collections.abc import Iterator

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from bot.config import Settings
from bot.daemon.ages import Ages
from bot.daemon.heartbeat import Heartbeat, last_heartbeat
from bot.domain import DAY, HOUR
from bot.store.content import sites
from bot.store.engine.database import Database
from bot.store.review import matches, outbox
from bot.wording import sentence

# Longer than the ten minutes for which the API blocks an address.
_GRACE_SECONDS = 900
_MISSED_POLLS = 2
_SILENT_SECONDS = 180
# Longer than a digest waits. By then a webhook may have been mended or removed.
_FORGIVEN_SECONDS = 2 * DAY
_WITH_DESTINATIONS = {"announce": "Announcing to", "listen": "Reading the replies in"}
# So that the last report goes on ageing in this process after the clock is set back.
_AGES = Ages()


def problems(database: Database, settings: Settings) -> list[str]:
    """A line for each, with its cause where that is known. Empty when all is well."""
    try:
        heartbeat = last_heartbeat(database)
        with database.read() as connection:
            if heartbeat is None:
                return list(_before_any_daemon(settings))
            now = heartbeat.at + _AGES.of("heartbeat", heartbeat.at)
            stalls = [
                line
                for site in heartbeat.watched_since
                for line in _stalls(connection, heartbeat, site, now)
            ]
            losses = list(_webhooks_losing_messages(connection, now))
    except DBAPIError as error:
        return [sentence(f"The database can't be read: {' '.join(str(error.orig).split())}")]
    return [
        *_report_from_the_future(heartbeat),
        *stalls,
        *_unreachable_destinations(heartbeat),
        *losses,
    ]


def _before_any_daemon(settings: Settings) -> Iterator[str]:
    if settings.sites:
        yield f"Nothing is watching {', '.join(settings.sites)}. Start `bot run`."


def _report_from_the_future(heartbeat: Heartbeat) -> Iterator[str]:
    if (ahead := heartbeat.at - time.time()) > _SILENT_SECONDS:
        yield (
            f"The daemon's last report is dated {_duration(ahead)} ahead of this machine's clock. "
            "It has not reported since the clock was set back, or runs on a machine whose clock "
            "differs."
        )


def _stalls(connection: Connection, heartbeat: Heartbeat, site: str, now: float) -> Iterator[str]:
    stored = sites.find(connection, site)
    unpolled = now - max((stored and stored.polled_at) or 0, heartbeat.watched_since[site])
    if unpolled > _MISSED_POLLS * heartbeat.poll_seconds + _GRACE_SECONDS:
        cause = _cause(heartbeat, now, f"poll {site}", f"schedule poll {site}")
        yield f"Polling has stalled: {site} has not been polled for {_duration(unpolled)}. {cause}"
    unmoved = now - heartbeat.progress[site]
    if unmoved > _GRACE_SECONDS and (waiting := matches.count_unmatched_live(connection, site)):
        cause = _cause(heartbeat, now, f"match {site}", f"settle {site}", f"poll {site}")
        yield (
            f"Matching has stalled: {site} has {waiting:,} waiting, and none was matched for "
            f"{_duration(unmoved)}. {cause}"
        )


def _unreachable_destinations(heartbeat: Heartbeat) -> Iterator[str]:
    for name, (since, reason) in heartbeat.failing.items():
        step, _, destination = name.partition(" ")
        if heartbeat.running and step in _WITH_DESTINATIONS and heartbeat.at - since > HOUR:
            doing, how_long = _WITH_DESTINATIONS[step], _duration(heartbeat.at - since)
            yield f"{doing} {destination} has failed for {how_long}. {reason}"


def _webhooks_losing_messages(connection: Connection, now: float) -> Iterator[str]:
    """Their step never stays failing, since a message that may have arrived isn't tried again."""
    for destination, first, latest in outbox.unconfirmed_streaks(connection):
        if latest - first > HOUR and now - latest < _FORGIVEN_SECONDS:
            failing = _duration(max(now, latest) - first)
            yield (
                f"Announcing to {destination} has failed for {failing}. It has confirmed no "
                "message since then; the log says how it answered."
            )


def _cause(heartbeat: Heartbeat, now: float, *steps: str) -> str:
    if not heartbeat.running:
        return "The daemon was stopped. Start `bot run`."
    if now - heartbeat.at > _SILENT_SECONDS:
        return (
            f"The daemon has stored nothing for {_duration(now - heartbeat.at)}: it has died, or "
            "the database is locked or its disk full."
        )
    reasons = (heartbeat.failing[step][1] for step in steps if step in heartbeat.failing)
    return next(reasons, "The daemon reports no error. Restart it if this lasts.")


def _duration(seconds: float) -> str:
    minutes = seconds / 60
    return f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.0f} hours"
