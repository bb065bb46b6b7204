"""Which model version serves each site. Nothing here loads a model."""

import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from bot.config import Settings
from bot.domain import date_text
from bot.errors import UserError
from bot.store import sites
from models.manifest import SHIPPED, Manifest
from models.text import PREPARATION


def encoder_key(settings: Settings) -> str:
    """Vectors can be compared only when both the encoder and its input are the same."""
    return f"{settings.model.encoder}#{PREPARATION}"


class Versions:
    """The shipped version, and those trained here: each is a folder that never changes."""

    def __init__(self, data: Path) -> None:
        self._root = data / "models"

    def folder(self, site: str, name: str | None) -> Path:
        """No name means the shipped version."""
        return self._root / site / name if name else SHIPPED

    def manifest(self, site: str, name: str | None) -> Manifest:
        try:
            return Manifest.load(self.folder(site, name))
        except (OSError, ValueError):
            raise damaged(site, self.folder(site, name)) from None

    def active(self, connection: Connection, site: str) -> str | None:
        stored = sites.find(connection, site)
        return stored.model if stored else None

    def trained(self, site: str) -> list[str]:
        return sorted(folder.name for folder in (self._root / site).glob("[!.]*"))

    def readable(self, site: str) -> dict[str | None, Manifest]:
        """Oldest first, beginning with the shipped version."""
        found = {}
        for name in (None, *self.trained(site)):
            with suppress(UserError):
                found[name] = self.manifest(site, name)
        return found

    def resolve(self, site: str, given: str) -> str | None:
        """`given` is a version's name, or a kind of model for the latest of that kind."""
        if given in ("shipped", self.manifest(site, None).name):
            return None
        for name, manifest in reversed(self.readable(site).items()):
            if given in (name, manifest.kind):
                return name
        if given in self.trained(site):
            raise unusable(self.folder(site, given))
        raise UserError(f"{site} has no model {given}. See `bot models --site {site}`.")

    def new_name(self, site: str) -> str:
        return unused_name(self._root / site, site)

    def before(self, site: str, name: str | None) -> str | None:
        """The version that `name` replaced, or the shipped one if either can't be read."""
        if name is None:
            raise UserError(f"{site} is on the shipped version, and there is none before it.")
        readable = self.readable(site)
        replaced = readable[name].replaces if name in readable else None
        return replaced if replaced in readable else None

    def check_encoder(self, settings: Settings, site: str, name: str | None) -> Manifest:
        manifest = self.manifest(site, name)
        if manifest.encoder != settings.model.encoder:
            raise UserError(
                f"The model {manifest.name} was fitted for the encoder {manifest.encoder}, not "
                f"{settings.model.encoder}. Run `bot train --site {site}`, or set model.encoder "
                "to the model's."
            )
        if manifest.preparation != PREPARATION:
            raise UserError(
                f"The model {manifest.name} was fitted by a release that prepares text in another "
                f"way. Run `bot train --site {site}`."
            )
        return manifest


def unused_name(parent: Path, prefix: str) -> str:
    """Names sort by age. Quick models can be trained twice in one second."""
    seconds = time.time()
    while (parent / (name := f"{prefix}-{date_text(seconds, '%Y%m%d-%H%M%S')}")).exists():
        seconds += 1
    return name


def damaged(site: str, folder: Path) -> UserError:
    return UserError(
        f"The model in {folder} is missing or damaged. Run `bot models --site {site} --rollback`, "
        "or reinstall askedbefore if it is the shipped one."
    )


def unusable(folder: Path) -> UserError:
    """For a version that was asked for by name, where a rollback would mend nothing."""
    return UserError(f"The model in {folder} is damaged. Choose another, or train it again.")
