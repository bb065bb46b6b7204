"""The sandbox itself: the API, sign-in, question pages, chat and webhooks, all on loopback."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from flask import Flask

from bot.sandbox.api.serving import Api
from bot.sandbox.chat.rooms import Chat
from bot.sandbox.chat.routes import ChatPages
from bot.sandbox.clock import Clock
from bot.sandbox.faults import Fault, Faults
from bot.sandbox.oauth import OAuthPages
from bot.sandbox.people import People
from bot.sandbox.question_pages import QuestionPages
from bot.sandbox.rules import Rules
from bot.sandbox.site import PlayedSite
from bot.sandbox.webhooks import Webhooks
from bot.serving import serve_on_loopback


class Sandbox:
    def __init__(
        self, sites: Sequence[PlayedSite], clock: Clock, rules: Rules | None = None
    ) -> None:
        self.sites = {site.name: site for site in sites}
        self.clock = clock
        self.rules = rules or Rules()
        self._stopping = threading.Event()
        self.faults = Faults(self._stopping)
        self.chat = Chat(clock, self.rules, Faults(self._stopping))
        self.webhooks = Webhooks(Faults(self._stopping))
        self.people = People()
        self.oauth = OAuthPages(self.people, Faults(self._stopping))
        self.pages = QuestionPages(self.sites, clock)
        self._api = Api(self.sites, clock, self.rules, self.people, self.faults)
        self.requests = self._api.requests
        self.flags, self.comments = self._api.flags.received, self._api.comments.received

    def fail_next(self, fault: Fault, times: int = 1) -> None:
        """Faults queue up, and each API request takes one."""
        self.faults.fail_next(fault, times)

    @contextmanager
    def serve(self, port: int = 0) -> Iterator[str]:
        app = Flask(__name__, static_folder=None)
        app.route("/2.3/<path:path>", methods=["GET", "POST"])(self._api.reply)
        ChatPages(self.chat).add_to(app)
        self.oauth.add_to(app)
        self.pages.add_to(app)
        self.webhooks.add_to(app)
        self._stopping.clear()
        with serve_on_loopback(app, port) as url:
            try:
                yield url
            finally:
                # The server waits for its threads, so hung replies must end first.
                self._stopping.set()
