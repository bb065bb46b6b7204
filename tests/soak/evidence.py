"""What a soak left behind on the sandbox and in the database, and whether that is all in order."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from sqlalchemy import select

from bot.domain import Question, Verdict
from bot.sandbox import Sandbox
from bot.sandbox.api.serving import ApiRequest
from bot.sandbox.chat.rooms import BOT
from bot.sandbox.server import ROOM
from bot.store.engine.database import Database
from bot.store.operating.tables import site_writes
from bot.store.review import matches as results
from bot.store.review import tables

Verdicts = dict[tuple[int, int], Verdict]

_ALLOWED_GROWTH = 0.03
# Requests in flight, and the database's idle connections, come and go.
_ALLOWED_HANDLES = 10


@dataclass(frozen=True)
class LastRun:
    """Of the last process."""

    # After each step of the site.
    megabytes: list[float]
    handles: list[int]
    # At its end.
    problems: list[str]
    exit_code: int | None
    # The earlier processes' too.
    log: str
    # What the daemon never got done, if the soak had to give up on it.
    stall: str | None = None


def early_and_late(readings: Sequence[float]) -> tuple[float, float]:
    """In the second quarter of a run, when it is warm, and in the last."""
    if len(readings) < 2:  # The soak was given up.
        return 0, 0
    quarter = max(1, len(readings) // 4)
    return median(readings[quarter : 2 * quarter]), median(readings[-quarter:])


@dataclass(frozen=True)
class Evidence:
    asked: set[int]
    matched: set[int]
    given: Verdicts
    stored: Verdicts
    # A line for each request that came during a wait.
    broken_backoffs: list[str]
    # The question of each that reached the sandbox, by kind: flag, comment, chat, webhook.
    arrived: dict[str, list[int]]
    # The questions that the database says were sent, by the same kinds.
    recorded: dict[str, set[int]]
    # Those for the room that were neither sent nor dropped for a true reason.
    unannounced: set[int]
    last_run: LastRun
    # By what is lost, of the questions that the site still shows.
    losses: Mapping[str, Sequence[object]] = field(default_factory=dict)

    def failures(self) -> dict[str, object]:
        last_run = self.last_run
        early, late = early_and_late(last_run.megabytes)
        few, many = early_and_late(last_run.handles)
        found: dict[str, object] = {
            "stalled": last_run.stall,
            **self.losses,
            "questions missed": sorted(self.asked - self.matched),
            "verdicts lost": sorted(self.given.items() - self.stored.items()),
            "backoffs broken": self.broken_backoffs,
            "memory grew": late > early * (1 + _ALLOWED_GROWTH) and f"{late - early:.0f} MB",
            "threads or files piled up": many > few + _ALLOWED_HANDLES and many - few,
            "announcements lost": sorted(self.unannounced),
            "chat arrived but never recorded": sorted(
                set(self.arrived.get("chat", ())) - self.recorded.get("chat", set())
            ),
            "tracebacks": last_run.log.count("Traceback"),
            "unwell": last_run.problems,
            "unclean exit": last_run.exit_code != 0 and f"code {last_run.exit_code}",
        }
        for kind, ids in self.arrived.items():
            found[f"{kind} sent twice"] = _repeats(ids)
            found[f"{kind} recorded but never arrived"] = sorted(self.recorded[kind] - set(ids))
            found[f"{kind} never tried"] = not ids
        return {name: what for name, what in found.items() if what}


def _repeats(things: Sequence[Hashable]) -> list[Hashable]:
    return [thing for thing, count in Counter(things).items() if count > 1]


def in_chat(sandbox: Sandbox) -> dict[int, tuple[int, int]]:
    """The pair in each of the bot's announcements."""
    ours = (one for one in sandbox.chat.messages(ROOM) if one.user == BOT and not one.is_reply)
    links = {one.id: re.findall(r"\]\(https://[^/]+/q/(\d+)\)", one.text) for one in ours}
    return {id_: (int(found[0]), int(found[1])) for id_, found in links.items()}


def gather(
    sandbox: Sandbox,
    database: Database,
    asked: Sequence[Question],
    fresh: Collection[int],
    given: Verdicts,
    last_run: LastRun,
    losses: Mapping[str, Sequence[object]],
) -> Evidence:
    """`fresh` are those that were well under a day old when the daemon was given them."""
    (site,), ids = sandbox.sites, {question.id for question in asked}
    recorded: dict[str, set[int]] = {kind: set() for kind in ("flag", "comment", "chat", "webhook")}
    unannounced = set()
    with database.read() as connection:
        matches = results.load(connection, site, ids)
        verdicts = connection.execute(select(tables.verdicts)).all()
        for row in connection.execute(select(site_writes).filter_by(state="sent")):
            recorded[row.kind].add(row.question_id)
        for row in connection.execute(select(tables.outbox)):
            kind = "chat" if "/rooms/" in row.destination else "webhook"
            if row.state == "sent":
                recorded[kind].add(row.question_id)
            elif kind == "chat":
                is_untrue = row.note == "over a day old" and row.question_id in fresh
                if row.state != "dropped" or not row.note or is_untrue:
                    unannounced.add(row.question_id)
    arrived = {
        "flag": [flag.question_id for flag in sandbox.flags],
        "comment": [comment.post_id for comment in sandbox.comments],
        "chat": [question_id for question_id, _ in in_chat(sandbox).values()],
        "webhook": [
            one["duplicates"][0]["question"]["id"] for one in sandbox.webhooks.received["hook"]
        ],
    }
    matched = {id_ for id_, stored in matches.items() if not stored.match.error}
    stored = {(row.question_id, row.target_id): Verdict(row.verdict) for row in verdicts}
    broken = ["chat"] * sandbox.chat.waits_ignored + ["webhook"] * sandbox.webhooks.waits_ignored
    latest: dict[str, ApiRequest] = {}
    for request in sandbox.requests:
        before, latest[request.route] = latest.get(request.route, request), request
        if request.broke_backoff:
            broken.append(f"{request.route}, {request.at - before.at:.1f} s after {before.fault}")
    return Evidence(
        ids, matched, given, stored, broken, arrived, recorded, unannounced, last_run, losses
    )
