"""The sites that are stored."""

from bot.app import App
from bot.store.content import sites


def stored_sites(app: App) -> tuple[str, ...]:
    with app.database.read() as connection:
        return tuple(site.name for site in sites.every(connection))


def sites_not_stored(app: App) -> list[str]:
    """Those that the settings name, and of which nothing has been read yet."""
    stored = stored_sites(app)
    with app.database.read() as connection:
        named = sites.stored_names(connection, app.settings.sites)
    return [site for site in named if site not in stored]


def require_stored(app: App, site: str) -> None:
    """The refusal lists every stored site, so it is only for the operator."""
    with app.database.read() as connection:
        sites.get(connection, site)


def stored_name(app: App, site: str) -> str:
    """A site that has had several names keeps the one under which it was first stored."""
    with app.database.read() as connection:
        return sites.stored_names(connection, [site])[0]
