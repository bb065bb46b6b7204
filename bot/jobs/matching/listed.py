"""Indexes the questions on curators' lists where no daemon does. Only those can be suggested."""

import logging

from bot.app import App
from bot.domain import Question
from bot.sites import question_url
from bot.store.content import lists, sites, vectors

log = logging.getLogger(__name__)

# Some seconds' work, for which a stop and a person's check may have to wait.
_BATCH = 128


class ListIndexer:
    def __init__(self, app: App) -> None:
        self._app = app
        self._unreadable: set[Question] = set()

    def index_some(self) -> None:
        with self._app.database.read() as connection:
            listed = {
                one.name: lists.every_id(connection, one.name) for one in sites.every(connection)
            }
        for site, ids in listed.items():
            if ids:
                self._index(site, ids)

    def _index(self, site: str, ids: set[int]) -> None:
        encoder = self._app.encoding(site).key
        with self._app.database.read() as connection:
            lacking = vectors.lacking_among(connection, site, encoder, ids)
        if not (batch := [one for one in lacking if one not in self._unreadable][:_BATCH]):
            return

        from bot.jobs.matching.embed import embed_now

        for question, reason in embed_now(self._app, site, batch).items():
            self._unreadable.add(question)
            log.warning("%s can't be suggested: %s", question_url(site, question.id), reason)
