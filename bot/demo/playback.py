"""Plays the end of a dump to the real daemon, through the sandbox."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bot.app import App
from bot.config import ApiSettings, ChatSettings, PollingSettings, Settings
from bot.daemon.daemon import Daemon
from bot.errors import UserError
from bot.jobs.embed import index_site
from bot.jobs.ingest import ingest
from bot.reporting import Reporter
from bot.sandbox import Clock, PlayedSite, Sandbox
from bot.sandbox.setup import ROOM, sandbox_for, sandbox_settings
from bot.stackexchange.dump import Dump
from bot.store import outbox, results, sites

_MOST_PLAYED = 300
_PLAYED_SHARE = 0.27
_POLL_SECONDS = 0.15
# Long enough for the API's cache to let go of the page without the question.
_SEEN_AFTER_SECONDS = 61
_PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Playback:
    site: str
    dump: Dump
    sandbox: Sandbox
    url: str
    asked_at: list[int]  # of each question that is played

    @classmethod
    @contextmanager
    def start(cls, site: str, dump: Dump) -> Iterator["Playback"]:
        played = PlayedSite.from_dump(site, dump)
        dates = sorted(question.created_at for question in played.questions.values())
        count = min(_MOST_PLAYED, int(len(dates) * _PLAYED_SHARE))
        if not count:
            raise UserError(f"{dump.posts} has too few questions to play. Give a larger dump.")
        start = dates[-count]
        sandbox = sandbox_for(played, Clock(start - 1))
        with sandbox.serve() as url:
            yield cls(site, dump, sandbox, url, [date for date in dates if date >= start])

    @property
    def room_url(self) -> str:
        return f"{self.url}/rooms/{ROOM}"

    def settings(self, own: Settings) -> Settings:
        """Keeps the operator's model and flagging, and nothing that leads outside."""
        values = sandbox_settings(self.url, self.site, _POLL_SECONDS)
        # Not through the constructor, which would let the environment name a real room.
        return Settings.model_construct(
            sites=values["sites"],
            api=ApiSettings(**values["api"]),
            chat=ChatSettings(**values["chat"]),
            polling=PollingSettings(**values["polling"]),
            model=own.model,
            flagging=own.flagging,
        )

    def play(self, app: App, reporter: Reporter) -> int:
        """Returns how many questions were asked."""
        app.active_version(self.site)
        earlier = ingest(app.database, self.site, self.dump, reporter, until=self.asked_at[0])
        reporter.say(f"Imported {earlier.questions:,} earlier questions.")
        index_site(app, self.site, reporter)
        count = len(self.asked_at)
        with (
            Daemon(app).running(),
            reporter.task(f"Playing {count} questions", count) as advance,
        ):
            # The clock jumps from question to question. At a steady speed, a quiet site's years
            # would pass so fast that each question was too old to announce when first seen.
            self._wait_for_daemon(app)
            for date in self.asked_at:
                self.sandbox.clock.jump_to(date + _SEEN_AFTER_SECONDS)
                self._wait_for_daemon(app)
                advance(1)
        return count

    def _wait_for_daemon(self, app: App) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with app.database.read() as connection:
                if (
                    sites.get(connection, self.site).polled_site_time == self.sandbox.clock.now()
                    and not results.count_unmatched_live(connection, self.site)
                    and not outbox.count_unfinished(connection, self.site)
                ):
                    return
            time.sleep(_POLL_SECONDS / 3)
        raise UserError("The daemon has stopped making progress. Its log above says why.")
