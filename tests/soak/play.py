"""Plays the end of a dump to `bot run`, through faults, kills and jumps of its clock."""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests
import yaml

from bot.domain import DAY, HOUR, Question, Verdict
from bot.sandbox import CLIENT_ID, CLIENT_SECRET, ChatUser, Clock, PlayedSite, Rules, Sandbox
from bot.sandbox.server import ROOM, sandbox_settings
from bot.store.content import posts, sites
from bot.store.engine.database import Database
from bot.store.review import matches, outbox
from tests.helpers.process import BotProcess
from tests.soak.clock_jumps import ClockJumps
from tests.soak.evidence import Evidence, LastRun, Verdicts, gather, in_chat
from tests.soak.fault_injection import FaultInjector
from tests.soak.losses import Losses
from tests.soak.moderator import Moderator

# Long enough for the API's cache to let go of the page without the question.
_SEEN_AFTER_SECONDS = 61
_PATIENCE_SECONDS = 600
_SECONDS_BETWEEN_LOOKS = 0.2
_ACTIONS = ["flag", "comment", "reply", "wrong", "flag", "reply"]
_OWNER = ChatUser(7, "Owner", owns_rooms=(ROOM,))
_METRICS_TOKEN = "only-for-the-soaks-own-monitor"


class _Stalled(Exception):
    pass


class Soak:
    def __init__(
        self, site: PlayedSite, asked: list[Question], database: Database, folder: Path, seed: int
    ) -> None:
        """The database, in `folder`, holds the site up to the first of `asked`."""
        self._site, self._asked, self._database, self._folder = site.name, asked, database, folder
        rules = Rules(
            key_quota=10**8,
            backoff_every=15,
            backoff_seconds=1,
            ip_block_seconds=1,
            chat_seconds_between_messages=1,
        )
        self.sandbox = Sandbox([site], Clock(asked[0].created_at - 1), rules)
        self.injector, self.jumps = FaultInjector(self.sandbox, seed), ClockJumps(seed)
        self._losses = Losses(site, database, self.sandbox.clock.now())
        self._rngs = random.Random(seed)
        self._moderator = Moderator(site.name, lambda: self._process.address)
        self._replies: Verdicts = {}
        self._reactions = self._last_reply = 0
        self._reviews: list[Future[None]] = []
        self._fresh: set[int] = set()
        self._megabytes: list[float] = []
        self._megabytes_in_step: list[float] = []
        self._handles: list[int] = []

    def play(self, kills: int, stride: int = 1, jumps: int = 0) -> Evidence:
        """The site moves on `stride` questions at a time, and then waits for the daemon."""
        with self.sandbox.serve() as url, ThreadPoolExecutor(1) as reviewer:
            (self._folder / "config.yaml").write_text(yaml.safe_dump(self._settings(url)))
            self._room, stall = f"{url}/rooms/{ROOM}", None
            self._start()
            try:
                try:
                    self._play_stops(reviewer, self._asked[::-stride][::-1], kills, jumps)
                except _Stalled as error:
                    stall = str(error)
                return self._end(stall)
            finally:
                self._process.end(signal.SIGKILL)
                reviewer.shutdown(wait=False, cancel_futures=True)

    def _play_stops(
        self, reviewer: ThreadPoolExecutor, stops: list[Question], kills: int, jumps: int
    ) -> None:
        """The kills fall in the first half, so that one process lives to show its memory."""
        half = len(stops) // 2
        kill_at = set(self._rngs.sample(range(half), min(kills, half)))
        jump_at = set(self._rngs.sample(range(len(stops)), min(jumps, len(stops))))
        for place, question in enumerate(stops):
            if place in kill_at or place == half:
                self.injector.fire()
                self._wait_until(self._is_unharmed)
            if place in jump_at:  # It signs people out, so a verdict under way would be refused.
                self._wait_until(self._has_served_every_review)
            if place in kill_at:
                self.injector.arm(self._process)
            self._megabytes_in_step.clear()
            self._show(question)
            if place in jump_at:
                self.jumps.jump(self._process)
            self._wait_until(self._has_dealt_with_the_site)
            if place in jump_at:
                self._wait_until(self._is_healthy)
            if review := self._react(question.id):
                self._reviews.append(reviewer.submit(review))
            if place >= half:
                # Work in hand comes and goes by far more than a leak would show in one step.
                self._megabytes.append(min([self._process.megabytes, *self._megabytes_in_step]))
                self._handles.append(self._process.handles)
        self._wait_until(self._has_served_every_review)
        for finished in self._reviews:
            finished.result()
        self._wait_until(self._has_heard_every_reply)

    def _end(self, stall: str | None) -> Evidence:
        given, unwell = self._moderator.verdicts | self._replies, self._problems()
        exit_code = self._process.end(signal.SIGTERM)
        log = (self._folder / "run.log").read_text()
        last_run = LastRun(self._megabytes, self._handles, unwell, exit_code, log, stall)
        losses = self._losses.find([one.id for one in self._asked], self.sandbox.clock.now())
        return gather(
            self.sandbox, self._database, self._asked, self._fresh, given, last_run, losses
        )

    def _settings(self, url: str) -> dict[str, Any]:
        settings = sandbox_settings(url, self._site, poll_seconds=0.25)
        settings["api"]["timeout_seconds"] = 1
        # The site's clock jumps from question to question, and a quiet site has gaps of months.
        settings["polling"]["first_poll_days"] = 10_000
        del settings["chat"]["room"]
        return settings | {
            "announce": {
                "room": {"room": ROOM, "threshold": 0.02},
                "hook": {"webhook": f"{url}/hooks/hook", "threshold": 0.02},
            },
            # Or each jump forward would start a training, which takes longer than the soak.
            "training": {"retrain_days": 0},
            "web": {"port": 0, "daily_writes": 10**6, "metrics_token": _METRICS_TOKEN},
            "sign_in": {
                "url": url,
                "client_id": CLIENT_ID,
                "client_secret": CLIENT_SECRET,
                "reputation": 3000,
            },
        }

    def _start(self) -> None:
        folder = self._folder
        self._kills_before = self.injector.kills.total()
        command = ["--config", folder / "config.yaml", "--data", folder, "run"]
        self._process = BotProcess(folder / "run.log", *command, first=self.jumps.follow)

    def _is_unharmed(self) -> bool:
        return self._kills_before == self.injector.kills.total()

    def _wait_until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not holds():
            if self._process.exit_code == -signal.SIGKILL and not self._is_unharmed():
                self._start()
            if self._process.exit_code not in (None, -signal.SIGKILL):
                raise _Stalled(f"It died: {self._process.output[-3000:]}")
            if time.monotonic() > deadline:
                raise _Stalled(f"{holds.__name__} never held: {self._process.output[-3000:]}")
            with suppress(OSError):  # It has just been killed.
                self._megabytes_in_step.append(self._process.megabytes)
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _show(self, last: Question) -> None:
        before, now = self.sandbox.clock.now(), last.created_at + _SEEN_AFTER_SECONDS
        new = [one for one in self._asked if before < one.created_at <= now]
        self._losses.note_shown(new, now)
        self._fresh |= {one.id for one in new if now - one.created_at < DAY - HOUR}
        self.sandbox.clock.jump_to(now)

    def _has_dealt_with_the_site(self) -> bool:
        with self._database.read() as connection:
            return (
                sites.get(connection, self._site).polled_site_time == self.sandbox.clock.now()
                and not matches.count_unmatched_live(connection, self._site)
                and not outbox.count_unfinished(connection, self._site)
            )

    def _has_served_every_review(self) -> bool:
        return all(review.done() for review in self._reviews)

    def _is_healthy(self) -> bool:
        return not self._problems()

    def _problems(self) -> list[str]:
        """As its own /healthz gives them, since only that process has the wrong clock."""
        with suppress(requests.RequestException):
            if address := self._process.address:
                token = {"Authorization": f"Bearer {_METRICS_TOKEN}"}
                reply = requests.get(f"{address}/healthz", headers=token, timeout=60)
                lines = [] if reply.ok else reply.text.splitlines()
                # Two spoiled replies with a jump between them rightly look like a dead webhook.
                return [line for line in lines if "has confirmed no message" not in line]
        return ["/healthz does not answer."]

    def _react(self, question_id: int) -> Callable[[], None] | None:
        """People deal with what was announced: in chat at once, or later on the pages."""
        announced = [one for one in in_chat(self.sandbox).items() if one[1][0] == question_id]
        if not announced:
            return None
        message_id, pair = announced[0]
        action = _ACTIONS[self._reactions % len(_ACTIONS)]
        self._reactions += 1
        if action == "reply":
            word, self._replies[pair] = self._rngs.choice(
                [("tp", Verdict.DUPLICATE), ("fp", Verdict.WRONG)]
            )
            self._last_reply = self.sandbox.chat.say(ROOM, _OWNER, f":{message_id} {word}").id
            return None
        with self._database.read() as connection:
            question = posts.by_id(connection, self._site, [question_id])[question_id]
        return lambda: self._moderator.review(question, pair[1], action)

    def _has_heard_every_reply(self) -> bool:
        with self._database.read() as connection:
            return outbox.last_reply(connection, self._room) >= self._last_reply
