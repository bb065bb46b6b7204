"""Changes the version that serves a site, and only ever to one that can serve."""

from pathlib import Path

from bot.config import Settings
from bot.matching.versions import Versions, unusable
from bot.store import sites
from bot.store.database import Database


def use(database: Database, settings: Settings, data: Path, site: str, given: str) -> None:
    with database.read() as connection:
        sites.get(connection, site)
    versions = Versions(data)
    chosen = versions.resolve(site, given)
    versions.check_encoder(settings, site, chosen)
    if chosen and not _loads(folder := versions.folder(site, chosen)):
        raise unusable(folder)
    with database.write() as connection:
        sites.change(connection, site, model=chosen)


def roll_back(database: Database, settings: Settings, data: Path, site: str) -> None:
    """To the version that the site's replaced, or to the shipped one if that is damaged."""
    with database.read() as connection:
        active = sites.get(connection, site).model
    versions = Versions(data)
    chosen = versions.before(site, active)
    if chosen and not _loads(versions.folder(site, chosen)):
        chosen = None
    versions.check_encoder(settings, site, chosen)
    with database.write() as connection:
        sites.change(connection, site, model=chosen)


def _loads(folder: Path) -> bool:
    """Imports late, so that going back to the shipped version stays quick."""
    import torch

    from bot.app import DAMAGE
    from models.version import ModelVersion

    try:
        ModelVersion.load(folder, torch.device("cpu"))
    except DAMAGE:
        return False
    return True
