"""A process's encoder, indexes and matchers, each loaded when first needed."""

import threading
import zlib
from pathlib import Path

import torch
from safetensors import SafetensorError

from bot.config import Settings
from bot.errors import UserError
from bot.matching.encoders import load_encoder
from bot.matching.index import SiteIndex
from bot.matching.matcher import Matcher
from bot.matching.searcher import Searcher
from bot.matching.versions import Versions, damaged, encoder_key
from bot.store.database import Database
from models.devices import pick_device
from models.encoder import SentenceEncoder
from models.errors import BadInput
from models.version import ModelVersion

# What loading a model's folder raises when a file in it is missing or cut off.
DAMAGE = (OSError, EOFError, ValueError, zlib.error, SafetensorError)


class Engine:
    def __init__(self, database: Database, settings: Settings, data: Path) -> None:
        self.database, self.settings, self.data = database, settings, data
        self.encoder_key = encoder_key(settings)
        self.versions = Versions(data)
        self._lock = threading.RLock()
        self._indexes: dict[str, SiteIndex] = {}
        self._matchers: dict[str, tuple[str | None, Matcher]] = {}

    def encoder(self) -> SentenceEncoder:
        with self._lock:
            return load_encoder(self.settings.model)

    def device(self) -> torch.device:
        """The encoder's, without the seconds that loading it takes where there is no GPU."""
        device = pick_device(self.settings.model.device)
        return device if device.type == "cpu" else self.encoder().device

    def index(self, site: str) -> SiteIndex:
        with self._lock:
            if site not in self._indexes:
                folder = self.data / "indexes"
                self._indexes[site] = SiteIndex(
                    self.database, site, self.encoder_key, folder, self.settings.index.exact_limit
                )
            return self._indexes[site]

    def active_version(self, site: str) -> str | None:
        with self.database.read() as connection:
            name = self.versions.active(connection, site)
        self.versions.check_encoder(self.settings, site, name)
        return name

    def load_version(self, site: str, name: str | None) -> ModelVersion:
        self.versions.check_encoder(self.settings, site, name)
        folder, device = self.versions.folder(site, name), self.encoder().device
        try:
            return ModelVersion.load(folder, device)
        except BadInput as error:
            raise UserError(str(error)) from None
        except DAMAGE:
            raise damaged(site, folder) from None

    def matcher(self, site: str) -> Matcher:
        """Follows the site's version, which another process may have changed."""
        name = self.active_version(site)
        with self._lock:
            if site not in self._matchers or self._matchers[site][0] != name:
                self._matchers[site] = name, self.matcher_for(site, self.load_version(site, name))
            return self._matchers[site][1]

    def matcher_for(self, site: str, version: ModelVersion) -> Matcher:
        return Matcher(self.searcher(site), version, self.settings)

    def searcher(self, site: str) -> Searcher:
        return Searcher(self.database, site, self.index(site), self.encoder())
