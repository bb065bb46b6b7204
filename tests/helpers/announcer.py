"""Delivery and replies through the sandbox, from matches that are stored without any model."""

import threading

from sqlalchemy import select, update

from bot.announcing.deliver import OutboxSender
from bot.announcing.destinations import Room, destinations
from bot.chat.listener import Listener
from bot.config import ChatSettings
from bot.domain import Match, Relation, Suggestion
from bot.jobs.attempts import NoRetry
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.poll import poll
from bot.store.content import posts, sites
from bot.store.review import matches, outbox, tables
from tests.helpers.sites import NOW, SITE, question


class Announcer:
    def __init__(self, live, app_for):
        self._live, self._app_for = live, app_for
        live.add(*(question(id_, 20) for id_ in (1, 2, 3)))

    def to(self, watched=(SITE,), **rules):
        """Starts, or starts again, with one destination: a room, or else the webhook `team`."""
        if "room" not in rules:
            rules.setdefault("webhook", f"{self._live.url}/hooks/team")
        app = self._app_for(
            sites=list(watched),
            chat={"room": None, "hourly_cap": ChatSettings().hourly_cap},
            announce={"team": rules},
            api={"timeout_seconds": self.timeout},
        )
        self.database, self._settings = app.database, app.settings
        self._api = connect(self.database, self._live.settings().api)
        (self.destination,) = destinations(self._settings, app.data)
        if isinstance(self.destination, Room):
            self.listen = Listener(app, self.destination, threading.Event()).listen
        return self

    timeout = 30

    def flag(self, id_, chance=0.6, targets=(1, 2), minutes_ago=1, **fields):
        if id_ not in self._live.site.questions:
            days_ago = (NOW - self._live.sandbox.clock.now()) / 86400 + minutes_ago / 1440
            self._live.add(question(id_, days_ago, **fields))
        self._live.sandbox.clock.advance(60)
        poll(self.database, self._api, self._settings.polling, SITE, ())
        chances = dict.fromkeys(Relation, (1 - chance) / 3) | {Relation.DUPLICATE: chance}
        suggestions = tuple(
            Suggestion(id_, target, rank, Relation.DUPLICATE, chances, 0.1, True, True, None)
            for rank, target in enumerate(targets, 1)
        )
        with self.database.write() as connection:
            asked = posts.by_id(connection, SITE, [id_])[id_]
            matches.save(connection, SITE, [Match(asked, NOW, "model", True, 1, suggestions)], True)
            outbox.add(connection, SITE, id_, self.destination.key)

    def wait(self, seconds):
        """Time passes on the site and for the bot, which hears nothing meanwhile."""
        self._live.sandbox.clock.advance(seconds)
        with self.database.write() as connection:
            sites.change(connection, SITE, polled_site_time=self._live.sandbox.clock.now())
            earlier = tables.outbox.c.changed_at - seconds
            connection.execute(update(tables.outbox).values(changed_at=earlier))

    def deliver(self):
        attempt = NoRetry()
        courier = OutboxSender(self.database, self._api, self.destination, None)
        courier.deliver(attempt, threading.Event())
        attempt.raise_failures()

    def received(self):
        """The questions in each message that the webhook got."""
        payloads = self._live.sandbox.webhooks.received["team"]
        return [[one["question"]["id"] for one in payload["duplicates"]] for payload in payloads]

    def states(self):
        with self.database.read() as connection:
            return connection.scalars(select(tables.outbox.c.state).order_by("id")).all()
