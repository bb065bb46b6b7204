"""Each site's own row."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from bot.errors import UserError
from bot.sites import current_name
from bot.store.content.tables import sites
from bot.store.engine.statements import insert


@dataclass(frozen=True)
class SiteRecord:
    name: str
    uid: str
    revision: int
    size: int | None
    sized_at: float | None
    polled_at: float | None
    polled_site_time: int | None
    model: str | None

    def time(self, real_time: float) -> int:
        """The site's own time, which runs apart from ours in the sandbox."""
        if self.polled_at is None or self.polled_site_time is None:
            return int(real_time)
        return int(self.polled_site_time + max(0, real_time - self.polled_at))


def add(connection: Connection, name: str) -> None:
    row = insert(sites).values(name=name, uid=secrets.token_hex(8))
    connection.execute(row.on_conflict_do_nothing())


def renew_uids(connection: Connection) -> None:
    """After a restore, revisions are used again, so no earlier index snapshot may apply."""
    for site in every(connection):
        change(connection, site.name, uid=secrets.token_hex(8))


def every(connection: Connection) -> list[SiteRecord]:
    return [
        SiteRecord(**row) for row in connection.execute(select(sites).order_by("name")).mappings()
    ]


def find(connection: Connection, name: str) -> SiteRecord | None:
    row = connection.execute(select(sites).where(sites.c.name == name)).mappings().first()
    return SiteRecord(**row) if row else None


def stored_names(connection: Connection, given: Sequence[str]) -> list[str]:
    """A site that has had several names keeps the one under which it was first stored."""
    stored = [site.name for site in every(connection)]
    names = {current_name(name): name for name in (*reversed(given), *stored)}
    # Where both names hold data, each must still open its own.
    chosen = (name if name in stored else names[current_name(name)] for name in given)
    return list(dict.fromkeys(chosen))


def get(connection: Connection, name: str) -> SiteRecord:
    if site := find(connection, name):
        return site
    stored = ", ".join(site.name for site in every(connection)) or "none"
    raise UserError(
        f"Nothing is stored for {name} (stored sites: {stored}). "
        f"Start with `bot import DUMP --site {name}` or `bot run --site {name}`."
    )


def change(connection: Connection, name: str, **columns: object) -> None:
    connection.execute(update(sites).where(sites.c.name == name).values(columns))


def next_revision(connection: Connection, name: str) -> int:
    """The row stays locked until the commit, so revisions become visible in order."""
    raised = update(sites).where(sites.c.name == name).values(revision=sites.c.revision + 1)
    connection.execute(raised)
    return int(connection.execute(select(sites.c.revision).filter_by(name=name)).scalar_one())
