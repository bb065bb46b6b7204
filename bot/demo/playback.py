"""Plays the end of a dump to the real daemon, through the sandbox."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bot.app import App
from bot.config import ApiSettings, ChatSettings, PollingSettings, Settings
from bot.daemon.daemon import Daemon
from bot.domain import END_OF_TIME, Key
from bot.errors import UserError
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import Clock, PlayedSite, Sandbox
from bot.sandbox.server import ROOM, sandbox_for, sandbox_settings
from bot.services.accounts.personal_tokens import make_token, own_tokens, revoke_token
from bot.services.accounts.reviewers import operator
from bot.services.reviewing.queue import View, queue_page
from bot.services.sites import stored_sites
from bot.stackexchange.dump import Dump
from bot.store.content import sites
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import matches, outbox
from bot.web.userscript import source
from bot.wording import counted

_MOST_PLAYED = 300
_PLAYED_SHARE = 0.27
_POLL_SECONDS = 0.15
# Long enough for the API's cache to let go of the page without the question.
_SEEN_AFTER_SECONDS = 61
_PATIENCE_SECONDS = 180
_TOKEN_NAME = "The demo's userscript"
# Which playback a data folder belongs to, and whether its earlier questions are all imported.
_PLAYBACK, _IMPORTED = Key[str]("demo"), Key[bool]("demo imported")


@dataclass(frozen=True)
class Playback:
    site: str
    dump: Dump
    sandbox: Sandbox
    url: str
    asked_at: list[int]  # of each question that is played
    # The originals of the played questions that the site closed as duplicates. The sandbox keeps
    # them open, or the best suggestions would have left the queue before anyone had seen them.
    held_back: dict[int, tuple[int, ...]]

    @classmethod
    @contextmanager
    def start(cls, site: str, dump: Dump) -> Iterator["Playback"]:
        played = PlayedSite.from_dump(site, dump)
        dates = sorted(question.created_at for question in played.questions.values())
        count = min(_MOST_PLAYED, int(len(dates) * _PLAYED_SHARE))
        if not count:
            raise UserError(f"{dump.posts} has too few questions to play. Give a larger dump.")
        start = dates[-count]
        held_back = _hold_back_closures(played, start)
        sandbox = sandbox_for(played, Clock(start - 1))
        with sandbox.serve() as url:
            yield cls(site, dump, sandbox, url, [at for at in dates if at >= start], held_back)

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

    def take_folder(self, app: App) -> None:
        """An empty one, or one in which the same site was played before."""
        store = KeyValueStore(app.database)
        # It is stored and never shown, so its wording must not change.
        name = " questions from ".join(
            [f"{self.site}: {len(self.asked_at)}", str(self.asked_at[0])]
        )
        if stored_sites(app) and store.get(_PLAYBACK) != name:
            raise UserError(
                f"{app.data} already holds data that is not from this demo. Give the demo an "
                "empty --data folder."
            )
        store.put(_PLAYBACK, name)

    def play(self, app: App, reporter: Reporter) -> int:
        """Goes on from where any earlier run stopped. Returns how many questions were asked."""
        app.active_version(self.site)
        self._import_earlier_questions(app, reporter)
        index_site(app, self.site, reporter)
        with app.database.write() as connection:
            reached = sites.get(connection, self.site).polled_site_time or 0
            # Each run has a room of its own, so what an earlier one left unsent would never go.
            outbox.drop_unconfigured(connection, [self.room_url], END_OF_TIME)
        if reached:
            reporter.say("Resuming the demo. Its verdicts are kept, but its chat room is new.")
            self.sandbox.clock.jump_to(reached)
        left = [at for at in self.asked_at if at + _SEEN_AFTER_SECONDS > reached]
        with (
            Daemon(app).running(),
            reporter.task(f"Playing {counted(len(left), 'question')}", len(left)) as advance,
        ):
            # The clock jumps from question to question. At a steady speed, a quiet site's years
            # would pass so fast that each question was too old to announce when first seen.
            self._wait_for_daemon(app)
            for date in left:
                self.sandbox.clock.jump_to(date + _SEEN_AFTER_SECONDS)
                self._wait_for_daemon(app)
                advance(1)
        return len(self.asked_at)

    def _import_earlier_questions(self, app: App, reporter: Reporter) -> None:
        store = KeyValueStore(app.database)
        if not store.get(_IMPORTED):
            earlier = ingest(app.database, self.site, self.dump, reporter, until=self.asked_at[0])
            store.put(_IMPORTED, True)
            reporter.say(f"Imported {counted(earlier.questions, 'earlier question')}.")

    def _wait_for_daemon(self, app: App) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with app.database.read() as connection:
                if (
                    sites.get(connection, self.site).polled_site_time == self.sandbox.clock.now()
                    and not matches.count_unmatched_live(connection, self.site)
                    and not outbox.count_unfinished(connection, self.site)
                ):
                    return
            time.sleep(_POLL_SECONDS / 3)
        raise UserError("The daemon has stopped making progress. Its log above says why.")


def _hold_back_closures(site: PlayedSite, since: int) -> dict[int, tuple[int, ...]]:
    """Every question asked since then stays open, whatever the bot will make of it."""
    originals = {}
    for question in list(site.questions.values()):
        if question.created_at >= since and (closure := site.closure(question, END_OF_TIME)):
            site.reopen(question.id)
            if closure.original_ids:
                originals[question.id] = closure.original_ids
    return originals


def install_userscript(app: App, playback: Playback, address: str) -> str:
    """Has the sandbox's question pages run it, so that nothing need be installed.

    Returns the page to try it on: the likeliest duplicate's, or else the list of questions.
    """
    reviewer = operator(app)
    for earlier in own_tokens(app, reviewer):
        if earlier.name == _TOKEN_NAME:
            revoke_token(app, reviewer, earlier.hash)
    script = source(app.settings, address, make_token(app, reviewer, _TOKEN_NAME), reviewer.sites)
    playback.sandbox.pages.manager.install(script, address)
    waiting = queue_page(app, reviewer, View((playback.site,)), size=1).rows
    return f"{playback.url}/questions" + "".join(f"/{one.question_id}" for one, _ in waiting)
