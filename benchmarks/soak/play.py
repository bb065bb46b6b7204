"""Plays the end of a dump to `bot run`, through faults and kills."""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml

from benchmarks.soak.evidence import Evidence, Life, Verdicts, gather, in_chat
from benchmarks.soak.mischief import Mischief
from benchmarks.soak.moderator import Moderator
from benchmarks.soak.process import BotProcess
from bot.config import Settings
from bot.domain import Question, Verdict
from bot.jobs.watching.health import problems
from bot.sandbox import CLIENT_ID, CLIENT_SECRET, ChatUser, Clock, PlayedSite, Rules, Sandbox
from bot.sandbox.setup import ROOM, sandbox_settings
from bot.store import outbox, posts, results, sites
from bot.store.database import Database

# Long enough for the API's cache to let go of the page without the question.
_SEEN_AFTER_SECONDS = 61
_PATIENCE_SECONDS = 600
_ACTIONS = ["flag", "comment", "reply", "wrong", "flag", "reply"]
_OWNER = ChatUser(7, "Owner", owns_rooms=(ROOM,))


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
        self.mischief = Mischief(self.sandbox, seed)
        self._dice = random.Random(seed)
        self._moderator = Moderator(site.name, lambda: self._process.address)
        self._replies: Verdicts = {}
        self._reviews = self._last_reply = 0

    def play(self, kills: int, stride: int = 1) -> Evidence:
        """The clock jumps `stride` questions at a time, and waits for the daemon after each jump.

        The kills fall in the first half, so that one process lives to show its memory.
        """
        stops = self._asked[::-stride][::-1]
        half = len(stops) // 2
        kill_at = set(self._dice.sample(range(half), kills))
        with self.sandbox.serve() as url, ThreadPoolExecutor(1) as desk:
            (self._folder / "config.yaml").write_text(yaml.safe_dump(self._settings(url)))
            self._room = f"{url}/rooms/{ROOM}"
            self._start()
            try:
                reviews, megabytes, handles = [], [], []
                for place, question in enumerate(stops):
                    if place in kill_at or place == half:
                        self.mischief.fire()
                        self._wait_until(self._is_unharmed)
                    if place in kill_at:
                        self.mischief.arm(self._process)
                    self._ask(question)
                    if review := self._react(question.id):
                        reviews.append(desk.submit(review))
                    if place >= half:
                        megabytes.append(self._process.megabytes)
                        handles.append(self._process.handles)
                self._wait_until(lambda: all(review.done() for review in reviews))
                for finished in reviews:
                    finished.result()
                self._wait_until(self._has_heard_every_reply)
                given = self._moderator.verdicts | self._replies
                unwell = problems(self._database, Settings.model_construct())
                exit_code = self._process.end(signal.SIGTERM)
                log = (self._folder / "run.log").read_text()
                life = Life(megabytes, handles, unwell, exit_code, log)
                return gather(self.sandbox, self._database, self._asked, given, life)
            finally:
                self._process.end(signal.SIGKILL)
                desk.shutdown(wait=False, cancel_futures=True)

    def _settings(self, url: str) -> dict[str, Any]:
        settings = sandbox_settings(url, self._site, poll_seconds=0.25)
        settings["api"]["timeout_seconds"] = 1
        # The clock jumps from question to question, and a quiet site has gaps of months.
        settings["polling"]["first_poll_days"] = 10_000
        del settings["chat"]["room"]
        return settings | {
            "announce": {
                "room": {"room": ROOM, "threshold": 0.02},
                "hook": {"webhook": f"{url}/hooks/hook", "threshold": 0.02},
            },
            "web": {"port": 0, "daily_writes": 10**6},
            "sign_in": {
                "url": url,
                "client_id": CLIENT_ID,
                "client_secret": CLIENT_SECRET,
                "reputation": 3000,
            },
        }

    def _start(self) -> None:
        folder = self._folder
        self._kills_before = self.mischief.kills.total()
        self._process = BotProcess(
            folder / "run.log", "--config", folder / "config.yaml", "--data", folder, "run"
        )

    def _is_unharmed(self) -> bool:
        return self._kills_before == self.mischief.kills.total()

    def _wait_until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not holds():
            if self._process.exit_code == -signal.SIGKILL and not self._is_unharmed():
                self._start()
            if time.monotonic() > deadline or self._process.exit_code not in (
                None,
                -signal.SIGKILL,
            ):
                raise RuntimeError(f"The daemon stalled or died: {self._process.output[-3000:]}")
            time.sleep(0.1)

    def _ask(self, question: Question) -> None:
        now = question.created_at + _SEEN_AFTER_SECONDS
        self.sandbox.clock.jump_to(now)

        def is_dealt_with() -> bool:
            with self._database.read() as connection:
                return (
                    sites.get(connection, self._site).polled_site_time == now
                    and not results.count_unmatched_live(connection, self._site)
                    and not outbox.count_unfinished(connection, self._site)
                )

        self._wait_until(is_dealt_with)

    def _react(self, question_id: int) -> Callable[[], None] | None:
        """People deal with what was announced: in chat at once, or later on the pages."""
        announced = [one for one in in_chat(self.sandbox).items() if one[1][0] == question_id]
        if not announced:
            return None
        message_id, pair = announced[0]
        action = _ACTIONS[self._reviews % len(_ACTIONS)]
        self._reviews += 1
        if action == "reply":
            word, self._replies[pair] = self._dice.choice(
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
