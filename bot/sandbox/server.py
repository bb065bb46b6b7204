"""The sandbox itself: the API, sign-in, question pages, chat and webhooks, all on loopback."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from flask import Flask

from bot.sandbox.api.serving import Api
from bot.sandbox.chat.rooms import Chat
from bot.sandbox.chat.routes import ChatPages
from bot.sandbox.clock import Clock
from bot.sandbox.faults import Fault, Faults
from bot.sandbox.oauth import OAuthPages
from bot.sandbox.people import CHAT_EMAIL, CHAT_PASSWORD, KEY, People
from bot.sandbox.question_pages import QuestionPages
from bot.sandbox.rules import Rules
from bot.sandbox.site import PlayedSite
from bot.sandbox.webhooks import Webhooks
from bot.serving import serve_on_loopback

ROOM = 1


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


def sandbox_for(site: PlayedSite, clock: Clock) -> Sandbox:
    # The quota follows real time, so a real day's would not last through years of the site's.
    return Sandbox([site], clock, Rules(key_quota=100_000_000))


def sandbox_settings(url: str, site: str, poll_seconds: float) -> dict[str, Any]:
    """Those that point the bot at a sandbox."""
    return {
        "sites": [site],
        "api": {"url": f"{url}/2.3", "key": KEY},
        "chat": {
            "url": url,
            "login_url": url,
            "room": ROOM,
            "email": CHAT_EMAIL,
            "password": CHAT_PASSWORD,
            "hourly_cap": 0,  # It counts real hours, in which this site may play years.
        },
        "polling": {"interval_seconds": poll_seconds, "reread_interval_seconds": 10 * poll_seconds},
    }
