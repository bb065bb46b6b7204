"""What reviewing works with: the database, the site's API, and the models once they are needed."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from bot.config import Settings
from bot.domain import Question
from bot.errors import UserError
from bot.jobs.fetching.fetch import fetch_by_id
from bot.stackexchange.api import Api
from bot.stackexchange.personal import PATIENCE_SECONDS, PersonalApi
from bot.stackexchange.throttle import Throttle
from bot.store import posts, sites
from bot.store.database import Database
from bot.store.memos import Memos

if TYPE_CHECKING:
    from bot.matching.engine import Engine


class Desk:
    def __init__(
        self, database: Database, settings: Settings, load_engine: Callable[[], "Engine"]
    ) -> None:
        self.database, self.settings = database, settings
        self._memos = Memos(database)
        api = settings.api
        throttle = Throttle(self._memos, api.url, bool(api.key), PATIENCE_SECONDS)
        self.api = Api(api, self._memos, throttle)
        self._load_engine = load_engine
        self._engine: Engine | None = None
        self._loading = threading.Lock()

    def engine(self) -> "Engine":
        with self._loading:
            self._engine = self._engine or self._load_engine()
            return self._engine

    def api_for(self, token: str) -> PersonalApi:
        return PersonalApi(self.settings.api, self._memos, token)

    def site_time(self, site: str) -> int:
        with self.database.read() as connection:
            return sites.get(connection, site).time(time.time())

    def reread(self, site: str, ids: Sequence[int]) -> set[int]:
        """Returns those that the site showed."""
        return {unit.question.id for unit in fetch_by_id(self.database, self.api, site, ids).units}

    def question(self, site: str, id_: int) -> Question:
        """Fetched, if it isn't stored."""
        with self.database.read() as connection:
            if stored := posts.by_id(connection, site, [id_]):
                return stored[id_]
        page = fetch_by_id(self.database, self.api, site, [id_])
        if not page.units:
            raise UserError(
                f"{site} has no question {id_}. It may be deleted, or be an answer's id."
            )
        return page.units[0].question
