"""What a process works with: its settings, data folder and database, the API, and the models.

The models take seconds to import, so each is imported and loaded only when it is first needed.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import URL

from bot.config import Settings
from bot.matching.search.coverage import Coverage, coverage
from bot.matching.search.terms import Hit, SearchTerms
from bot.matching.versions import ModelStore
from bot.stackexchange.api.personal import PATIENCE_SECONDS, PersonalApi
from bot.stackexchange.api.site_api import Api
from bot.stackexchange.api.throttle import Throttle
from bot.store.content import sites
from bot.store.engine.database import Database, open_database
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import audits
from models.manifest import Encoding

if TYPE_CHECKING:
    from bot.matching.index.site_index import AnswerIndex, SiteIndex
    from bot.matching.matcher import Matcher
    from bot.matching.site_reader import SiteReader
    from models.encoder.sentence_encoder import SentenceEncoder
    from models.ranking.ranker import Ranker
    from models.version import ModelVersion


class App:
    def __init__(self, database: Database, settings: Settings, data: Path) -> None:
        self.database, self.settings, self.data = database, settings, data
        self.models = ModelStore(database, data, settings.model)
        self._lock = threading.RLock()
        self._indexes: dict[tuple[str, str], SiteIndex] = {}
        self._answer_indexes: dict[tuple[str, str], AnswerIndex] = {}
        self._matchers: dict[str, tuple[str | None, Matcher]] = {}
        self._rankers: dict[str, tuple[str | None, Ranker]] = {}

    @cached_property
    def api(self) -> Api:
        """For a person who is waiting: it reports a long wait, where a job would sit it out."""
        settings, store = self.settings.api, KeyValueStore(self.database)
        return Api(settings, Throttle(store, settings.url, bool(settings.key), PATIENCE_SECONDS))

    def api_for(self, token: str) -> PersonalApi:
        return PersonalApi(self.settings.api, KeyValueStore(self.database), token)

    def site_time(self, site: str) -> int:
        with self.database.read() as connection:
            return sites.get(connection, site).time(time.time())

    def encoding(self, site: str) -> Encoding:
        """That of the site's version. Another process may change it, so a job asks only once."""
        return self.models.encoding(site, self.models.serving(site))

    def encoder(self, site: str | None = None) -> "SentenceEncoder":
        """The site's, or the shipped version's."""
        return self.models.encoder(self.encoding(site) if site else self.models.encoding())

    def coverage(self, site: str) -> Coverage:
        encoding = self.encoding(site)
        with self.database.read() as connection:
            return coverage(connection, self.settings.for_site(site), site, encoding)

    def index(self, site: str, encoding: Encoding | None = None) -> "SiteIndex":
        from bot.matching.index.site_index import SiteIndex

        encoding = encoding or self.encoding(site)
        with self._lock:
            if (site, encoding.key) not in self._indexes:
                folder, limit = self.data / "indexes", self.settings.index.exact_limit
                index = SiteIndex(self.database, site, encoding.key, folder, limit)
                self._indexes[site, encoding.key] = index
            return self._indexes[site, encoding.key]

    def answer_index(self, site: str, encoding: Encoding | None = None) -> "AnswerIndex":
        from bot.matching.index.site_index import AnswerIndex

        key = (encoding or self.encoding(site)).key
        with self._lock:
            if (site, key) not in self._answer_indexes:
                folder, limit = self.data / "indexes", self.settings.index.exact_limit
                index = AnswerIndex(self.database, site, key, folder, limit)
                self._answer_indexes[site, key] = index
            return self._answer_indexes[site, key]

    def active_version(self, site: str) -> str | None:
        """The name of the site's version. Raises if its manifest shows that it can't serve."""
        self.models.check(site, name := self.models.serving(site))
        return name

    def matcher(self, site: str) -> "Matcher":
        """Follows the site's version, which another process may have changed."""
        name = self.active_version(site)
        with self._lock:
            last_name, last = self._matchers.get(site, (None, None))
            if last and last_name == name:
                return last
            matcher = self.matcher_for(site, self.models.load(site, name))
            if last and last.reader.encoding.key != matcher.reader.encoding.key:
                for kept in (self._indexes, self._answer_indexes):  # They may be large.
                    kept.pop((site, last.reader.encoding.key), None)
            self._matchers[site] = name, matcher
            return matcher

    def matcher_for(self, site: str, version: "ModelVersion") -> "Matcher":
        from bot.matching.matcher import Matcher

        reader = self.reader(site, version.manifest.encoding)
        return Matcher(reader, version, self.settings.for_site(site))

    def line(self, site: str, shift: float | None = None) -> float:
        """The chance that a likely duplicate needs, by default where the audits have put it."""
        from bot.matching.flagging import threshold

        if shift is None:
            with self.database.read() as connection:
                shift = audits.shift(connection, site)
        spread = self.models.spread(site, self.models.serving(site))
        return threshold(spread, self.settings.for_site(site).flagging.agreement, shift)

    def ranker(self, site: str) -> "Ranker":
        """That of the site's version, for work that needs no classifier."""
        name = self.active_version(site)
        with self._lock:
            if site not in self._rankers or self._rankers[site][0] != name:
                self._rankers[site] = name, self.models.load_ranker(site, name)
            return self._rankers[site][1]

    def search(self, site: str, terms: SearchTerms, as_of: int, curated: bool) -> list[Hit]:
        from bot.matching.search.ordering import best_first

        return best_first(self.reader(site), self.ranker(site), terms, as_of, curated)

    def reader(self, site: str, encoding: Encoding | None = None) -> "SiteReader":
        from bot.matching.site_reader import SiteReader

        encoding = encoding or self.encoding(site)
        index, encoder = self.index(site, encoding), self.models.encoder(encoding)
        answers = self.answer_index(site, encoding)
        return SiteReader(self.database, site, index, answers, encoder, encoding)


@contextmanager
def open_app(settings: Settings, data: Path) -> Iterator[App]:
    data.mkdir(0o700, parents=True, exist_ok=True)
    url = settings.database_url or URL.create("sqlite", database=str(data / "askedbefore.db"))
    with open_database(url) as database:
        with database.read() as connection:
            watched = sites.stored_names(connection, settings.sites)
        yield App(database, settings.model_copy(update={"sites": watched}), data)
