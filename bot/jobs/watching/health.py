"""Whether the watching goes on, judged from the database alone. Nothing here loads a model."""

import time
from collections.abc import Iterator

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from bot.config import Settings
from bot.domain import DAY, HOUR
from bot.jobs.watching.pulse import Pulse, last_pulse
from bot.store import outbox, results, sites
from bot.store.database import Database

# Longer than the ten minutes for which the API blocks an address.
_GRACE_SECONDS = 900
_MISSED_POLLS = 2
_SILENT_SECONDS = 180
# Longer than a digest waits. By then a webhook may have been mended or removed.
_FORGIVEN_SECONDS = 2 * DAY
_WITH_DESTINATIONS = {"announce": "Announcing to", "listen": "Reading the replies in"}


def problems(database: Database, settings: Settings) -> list[str]:
    """A line for each, with its cause where that is known. Empty when all is well."""
    try:
        pulse = last_pulse(database)
        with database.read() as connection:
            if pulse is None:
                return list(_before_any_daemon(settings))
            stalls = [
                line for site in pulse.watched_since for line in _stalls(connection, pulse, site)
            ]
            losses = list(_webhooks_losing_messages(connection))
    except DBAPIError as error:
        return [f"The database can't be read: {' '.join(str(error.orig).split())}."]
    return [*stalls, *_unreachable_destinations(pulse), *losses]


def _before_any_daemon(settings: Settings) -> Iterator[str]:
    if settings.sites:
        yield f"Nothing is watching {', '.join(settings.sites)}. Start `bot run`."


def _stalls(connection: Connection, pulse: Pulse, site: str) -> Iterator[str]:
    stored = sites.find(connection, site)
    polled_at = max((stored and stored.polled_at) or 0, pulse.watched_since[site])
    if time.time() - polled_at > _MISSED_POLLS * pulse.poll_seconds + _GRACE_SECONDS:
        cause = _cause(pulse, f"poll {site}", f"schedule poll {site}")
        yield f"Polling has stalled: {site} has not been polled for {_since(polled_at)}. {cause}"
    moved_at = pulse.progress[site]
    if time.time() - moved_at > _GRACE_SECONDS and (
        waiting := results.count_unmatched_live(connection, site)
    ):
        cause = _cause(pulse, f"match {site}", f"settle {site}", f"poll {site}")
        yield (
            f"Matching has stalled: {site} has {waiting:,} waiting, and none was matched for "
            f"{_since(moved_at)}. {cause}"
        )


def _unreachable_destinations(pulse: Pulse) -> Iterator[str]:
    for name, (since, reason) in pulse.failing.items():
        step, _, destination = name.partition(" ")
        if pulse.running and step in _WITH_DESTINATIONS and pulse.at - since > HOUR:
            doing = _WITH_DESTINATIONS[step]
            yield f"{doing} {destination} has failed for {_since(since)}. {reason}"


def _webhooks_losing_messages(connection: Connection) -> Iterator[str]:
    """Their step never stays failing, since a message that may have arrived isn't tried again."""
    for destination, first, latest in outbox.unconfirmed_streaks(connection):
        if latest - first > HOUR and time.time() - latest < _FORGIVEN_SECONDS:
            yield (
                f"Announcing to {destination} has failed for {_since(first)}. It has confirmed no "
                "message since then; the log says how it answered."
            )


def _cause(pulse: Pulse, *steps: str) -> str:
    if not pulse.running:
        return "The daemon was stopped. Start `bot run`."
    if time.time() - pulse.at > _SILENT_SECONDS:
        return (
            f"The daemon has stored nothing for {_since(pulse.at)}: it has died, or the database "
            "is locked or its disk full."
        )
    reasons = (pulse.failing[step][1] for step in steps if step in pulse.failing)
    return next(reasons, "The daemon reports no error. Restart it if this lasts.")


def _since(moment: float) -> str:
    minutes = (time.time() - moment) / 60
    return f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.0f} hours"
