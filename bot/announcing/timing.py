"""Whether and when a waiting announcement may go out."""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from bot.announcing.destinations import Destination
from bot.domain import DAY, HOUR, ReviewState
from bot.store.review import outbox
from bot.store.review.outbox import OutboxRow

# A digest leaves early sooner than let a question turn a day old, with an hour for retries.
_LAST_CALL = DAY - HOUR
JUDGE_SECONDS = 120
NO_TARGET = "its target is blocked or deleted"


def is_too_old(one: OutboxRow, now: int) -> bool:
    return now - one.asked_at > DAY


def is_wanted(one: OutboxRow, destination: Destination) -> bool:
    """For the bot's own target."""
    return not one.is_vetoed and destination.wants(one.site, one.tags, one.chance, one.flagged)


def waits_for_judge(one: OutboxRow) -> bool:
    is_fresh = abs(time.time() - one.changed_at) < JUDGE_SECONDS
    return one.awaits_judge and is_fresh and not one.is_proposed


def reason_to_stay_quiet(one: OutboxRow, destination: Destination, now: int) -> str | None:
    reasons = {
        one.review_state.value: one.review_state is not ReviewState.WAITING,
        "over a day old": is_too_old(one, now),
        NO_TARGET: one.target_id is None,
        "not wanted here": not (one.is_proposed or is_wanted(one, destination)),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def newly_due(
    connection: Connection,
    destination: Destination,
    waiting: Sequence[OutboxRow],
    site_times: Mapping[str, int],
) -> list[OutboxRow]:
    delay, hours = destination.rules.delay_minutes * 60, destination.rules.digest_hours
    ages = {one: max(0, site_times[one.site] - one.asked_at) for one in waiting}
    ripe = [one for one, age in ages.items() if age >= delay]
    if not (hours and ripe) or (oldest := max(ages.values())) >= _LAST_CALL:
        return ripe
    too_soon = oldest < delay + hours * HOUR or outbox.count_posted_since(
        connection, destination.key, time.time() - hours * HOUR
    )
    return [] if too_soon else ripe


def in_sending_order(
    connection: Connection, destination: Destination, due: Sequence[OutboxRow]
) -> list[OutboxRow]:
    """Empty while the hour's cap is reached."""
    cap = destination.rules.hourly_cap
    if cap and outbox.count_posted_since(connection, destination.key, time.time() - HOUR) >= cap:
        return []
    by_merit = bool(cap or destination.rules.digest_hours)

    def place(one: OutboxRow) -> tuple[float, ...]:
        merit = (-one.chance,) if by_merit else ()
        # One that was refused goes last, in case it was refused for what it says.
        return one.changed_at if one.note else 0, *merit

    return sorted(due, key=place)
