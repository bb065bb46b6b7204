"""Refreshes the queue after a change that touches many of its entries, in short transactions."""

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


def refresh_after_import(database: Database, site: str) -> None:
    """A dump may close, reopen, delete or bring back any question. The search takes no lock."""
    last = -1
    while True:
        with database.read() as connection:
            ids = entries.open_to_a_dump(connection, site, last, changed_targets.AT_ONCE)
            outdated = entries.outdated_among(connection, site, ids)
        if not ids:
            return
        if outdated:
            with database.write() as connection:
                entries.refresh(connection, site, outdated)
        last = ids[-1]
