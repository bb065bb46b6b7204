"""What a process works with: its settings, data folder and database, the API, and the models.

The models take seconds to import, so each is imported and loaded only when it is first needed.
"""

import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError
from sqlalchemy import URL

from bot.config import Settings
from bot.errors import UserError
from bot.matching.versions import Versions, damaged, encoder_key
from bot.stackexchange.api import Api
from bot.stackexchange.personal import PATIENCE_SECONDS, PersonalApi
from bot.stackexchange.throttle import Throttle
from bot.store import sites
from bot.store.database import Database, open_database
from bot.store.key_values import KeyValueStore
from models.errors import BadInput

if TYPE_CHECKING:
    import torch

    from bot.matching.index import SiteIndex
    from bot.matching.matcher import Matcher
    from bot.matching.searcher import Searcher
    from models.encoder import SentenceEncoder
    from models.version import ModelVersion

# What loading a model's folder raises when a file in it is missing or cut off.
DAMAGE = (OSError, EOFError, ValueError, zlib.error, SafetensorError)


class App:
    def __init__(self, database: Database, settings: Settings, data: Path) -> None:
        self.database, self.settings, self.data = database, settings, data
        self.encoder_key = encoder_key(settings)
        self.versions = Versions(data)
        self._lock = threading.RLock()
        self._indexes: dict[str, SiteIndex] = {}
        self._matchers: dict[str, tuple[str | None, Matcher]] = {}

    @cached_property
    def api(self) -> Api:
        """For a person who is waiting: it reports a long wait, where a job would sit it out."""
        settings, store = self.settings.api, KeyValueStore(self.database)
        return Api(
            settings, store, Throttle(store, settings.url, bool(settings.key), PATIENCE_SECONDS)
        )

    def api_for(self, token: str) -> PersonalApi:
        return PersonalApi(self.settings.api, KeyValueStore(self.database), token)

    def site_time(self, site: str) -> int:
        with self.database.read() as connection:
            return sites.get(connection, site).time(time.time())

    def encoder(self) -> "SentenceEncoder":
        from bot.matching.encoders import load_encoder

        with self._lock:
            return load_encoder(self.settings.model)

    def device(self) -> "torch.device":
        """The encoder's, without the seconds that loading it takes where there is no GPU."""
        from models.devices import pick_device

        device = pick_device(self.settings.model.device)
        return device if device.type == "cpu" else self.encoder().device

    def index(self, site: str) -> "SiteIndex":
        from bot.matching.index import SiteIndex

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

    def load_version(self, site: str, name: str | None) -> "ModelVersion":
        from models.version import ModelVersion

        self.versions.check_encoder(self.settings, site, name)
        folder, device = self.versions.folder(site, name), self.encoder().device
        try:
            return ModelVersion.load(folder, device)
        except BadInput as error:
            raise UserError(str(error)) from None
        except DAMAGE:
            raise damaged(site, folder) from None

    def matcher(self, site: str) -> "Matcher":
        """Follows the site's version, which another process may have changed."""
        name = self.active_version(site)
        with self._lock:
            if site not in self._matchers or self._matchers[site][0] != name:
                self._matchers[site] = name, self.matcher_for(site, self.load_version(site, name))
            return self._matchers[site][1]

    def matcher_for(self, site: str, version: "ModelVersion") -> "Matcher":
        from bot.matching.matcher import Matcher

        return Matcher(self.searcher(site), version, self.settings)

    def searcher(self, site: str) -> "Searcher":
        from bot.matching.searcher import Searcher

        return Searcher(self.database, site, self.index(site), self.encoder())


@contextmanager
def open_app(settings: Settings, data: Path) -> Iterator[App]:
    data.mkdir(parents=True, exist_ok=True)
    url = settings.database_url or URL.create("sqlite", database=str(data / "askedbefore.db"))
    with open_database(url) as database:
        with database.read() as connection:
            watched = sites.stored_names(connection, settings.sites)
        yield App(database, settings.model_copy(update={"sites": watched}), data)
