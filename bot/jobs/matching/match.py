"""Stores matches, for the daemon, `backfill` and `check` alike."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import DAY, Key, Match, ReviewState, Span
from bot.jobs.matching.ruling import deciding_model, with_last_word
from bot.store.engine.database import Database
from bot.store.operating import key_values
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import matches, opinions, queue

_RULED_AT_ONCE = 20


def store_matches(
    connection: Connection,
    settings: Settings,
    site: str,
    found: Sequence[Match],
    live: bool = False,
) -> list[Match]:
    """Returns them as they were stored. With `live`, their questions leave the live queue."""
    budget = settings.for_site(site).flagging.daily_budget
    found = with_last_word(connection, settings, site, found)
    found, stored = _one_way_round(connection, site, found), []
    # Each flag spends the budget of the next.
    for some in [[match] for match in found] if budget else [found]:
        allowed = [_within_budget(connection, site, match, budget) for match in some]
        matches.save(connection, site, allowed, live=live)
        stored += allowed
    return stored


def rule_again(connection: Connection, settings: Settings, site: str, ids: Collection[int]) -> None:
    """Brings the stored matches of those that still wait in line with the stored opinions."""
    budget = settings.for_site(site).flagging.daily_budget
    for id_, stored in matches.load(connection, site, ids).items():
        entry = queue.find(connection, site, id_)
        if not (entry and entry.state is ReviewState.WAITING):
            continue
        ruled = with_last_word(connection, settings, site, [stored.match])
        match = _within_budget(connection, site, _one_way_round(connection, site, ruled)[0], budget)
        if match != stored.match:
            matches.revise(connection, site, match)


def follow_the_judge(database: Database, settings: Settings, site: str) -> None:
    """Rules again on all that wait, if another model has the last word than before, or none."""
    followed = Key[str](f"judge {site}")
    with database.read() as connection:
        model = deciding_model(connection, settings, site)
        if model == key_values.get(connection, followed):
            return
        ids = opinions.open_to_a_ruling(connection, site)
    for start in range(0, len(ids), _RULED_AT_ONCE):
        with database.write() as connection:
            rule_again(connection, settings, site, ids[start : start + _RULED_AT_ONCE])
    KeyValueStore(database).put(followed, model)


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
