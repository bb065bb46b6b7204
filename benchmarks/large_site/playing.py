"""Plays a stored synthetic site in the sandbox, so that a daemon can go on watching it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import update

from benchmarks.large_site.inventing import END, id_at
from benchmarks.large_site.making import SITE
from bot.domain import Question
from bot.sandbox import Clock, PlayedSite, Rules, Sandbox
from bot.sandbox.server import ROOM as SANDBOX_ROOM
from bot.sandbox.server import sandbox_settings
from bot.store.content import links, posts, sites
from bot.store.engine.database import Database
from bot.store.review import tables

CHAT_REVIEWER = 77


class StoredSite(PlayedSite):
    """It reads each old question from the database when it is first asked for."""

    def __init__(self, database: Database, name: str = SITE) -> None:
        super().__init__(name, [])
        self._database = database
        with database.read() as connection:
            self._next_place = sites.get(connection, self.name).size or 0

    def visible_question(self, question_id: int, now: int) -> Question | None:
        if question_id not in self.questions:
            self._load(question_id)
        return super().visible_question(question_id, now)

    def ask(self, count: int, at: int) -> None:
        """New questions, with the words of old ones."""
        ids = [id_at(self._next_place + n) for n in range(count)]
        self._next_place += count
        with self._database.read() as connection:
            earlier = posts.by_id(connection, self.name, [id_ - id_at(500) + 1 for id_ in ids])
        for id_, old in zip(ids, earlier.values(), strict=True):
            self.add(Question(id_, at, " ".join(reversed(old.title.split())), old.body, old.tags))

    def _load(self, id_: int) -> None:
        with self._database.read() as connection:
            unit = posts.units(connection, self.name, [id_]).get(id_)
            originals = links.originals(connection, self.name, id_)
        if unit:
            self.add(unit.question)
            for answer in unit.answers:
                self.add(answer)
            if unit.question.closed_at:
                self.close(id_, unit.question.closed_at, originals)


@contextmanager
def played(
    database: Database, *others: PlayedSite
) -> Iterator[tuple[Sandbox, StoredSite, dict[str, Any]]]:
    """With the settings that point a bot at it. The site's clock starts where its data ends."""
    rules = Rules(key_quota=10**8, requests_per_second=10_000, chat_seconds_between_messages=0)
    sandbox = Sandbox([site := StoredSite(database), *others], Clock(END), rules)
    with sandbox.serve() as url:
        with database.write() as connection:
            sites.change(connection, SITE, polled_at=time.time(), sized_at=time.time())
            room = f"{url}/rooms/{SANDBOX_ROOM}"
            connection.execute(update(tables.outbox).values(destination=room))
        settings = sandbox_settings(url, SITE, poll_seconds=0.001)
        # Made-up words get no flags, so the room is told of every question.
        announced = {"room": settings["chat"].pop("room"), "threshold": 1e-9}
        settings["announce"] = {"all": announced | {"reviewers": [CHAT_REVIEWER]}}
        yield sandbox, site, settings
