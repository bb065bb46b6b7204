"""Refreshes the queue after a change that touches many of its entries, in short transactions."""

from collections.abc import Collection, Sequence

from more_itertools import chunked

from bot.store.engine.database import Database
from bot.store.review import changed_targets, entries


def refresh_some(database: Database) -> bool:
    """Goes on with what a block or a deletion left undone. False if nothing was left."""
    with database.read() as connection:
        stale = changed_targets.next_stale(connection)
    if stale:
        site, target_id = stale
        with database.write() as connection:
            changed_targets.refresh(connection, site, [target_id])
    return stale is not None


def refresh_all(database: Database) -> None:
    while refresh_some(database):
        pass


def refresh_suggesting(database: Database, site: str, target_ids: Collection[int]) -> None:
    """After those targets' "not for" phrases have changed."""
    with database.read() as connection:
        ids = entries.led_by(connection, site, target_ids)
    for some in chunked(ids, changed_targets.AT_ONCE):
        _refresh_outdated(database, site, some)


def refresh_after_import(database: Database, site: str) -> None:
    """A dump may close, reopen, delete or bring back any question."""
    last = -1
    while True:
        with database.read() as connection:
            ids = entries.open_to_a_dump(connection, site, last, changed_targets.AT_ONCE)
        if not ids:
            return
        _refresh_outdated(database, site, ids)
        last = ids[-1]


def _refresh_outdated(database: Database, site: str, ids: Sequence[int]) -> None:
    """The search takes no lock."""
    with database.read() as connection:
        outdated = entries.outdated_among(connection, site, ids)
    if outdated:
        with database.write() as connection:
            entries.refresh(connection, site, outdated)
