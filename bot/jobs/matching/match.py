"""Stores matches, for the daemon, `backfill` and `check` alike."""

from collections.abc import Sequence

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import DAY, Match, Span
from bot.store.review import matches, queue


def store_matches(
    connection: Connection,
    settings: Settings,
    site: str,
    found: Sequence[Match],
    live: bool = False,
) -> list[Match]:
    """Returns them as they were stored. With `live`, their questions leave the live queue."""
    budget = settings.for_site(site).flagging.daily_budget
    found, stored = _one_way_round(connection, site, found), []
    # Each flag spends the budget of the next.
    for some in [[match] for match in found] if budget else [found]:
        allowed = [_within_budget(connection, site, match, budget) for match in some]
        matches.save(connection, site, allowed, live=live)
        stored += allowed
    return stored


def _within_budget(connection: Connection, site: str, match: Match, budget: int | None) -> Match:
    """Unflagged, if the budget of the day on which it was asked is spent."""
    if match.flagged and budget:
        midnight = match.question.created_at // DAY * DAY
        day = Span(midnight, midnight + DAY)
        if matches.count_flagged(connection, site, day, match.question.id) >= budget:
            return match.unflagged()
    return match


def _one_way_round(connection: Connection, site: str, found: Sequence[Match]) -> list[Match]:
    """In hindsight, two questions can each be the other's best target. The first one is flagged.

    A backfill goes from the newest, so that is usually the newer of the two.
    """
    kept, leads = [], dict[int, int | None]()
    for match in found:
        if match.hindsight and match.flagged:
            target_id = match.suggestions[0].target_id
            if target_id not in leads:
                entry = queue.find(connection, site, target_id)
                leads[target_id] = entry.target_id if entry and entry.flagged else None
            if leads[target_id] == match.question.id:
                match = match.unflagged()
        leads[match.question.id] = match.suggestions[0].target_id if match.flagged else None
        kept.append(match)
    return kept
