"""All that a bot does on a synthetic site, in steps that can be measured one by one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import update

from benchmarks.large_site.inventing import END
from benchmarks.large_site.making import SITE
from benchmarks.large_site.playing import CHAT_REVIEWER, StoredSite, played
from benchmarks.large_site.visiting import FAMOUS, MONITOR, Step, Visitor
from bot.app import App, open_app
from bot.config import Settings
from bot.daemon.daemon import Daemon
from bot.domain import Span, TargetRule, date_text
from bot.jobs.attempts import NoRetry
from bot.jobs.fetching.fetch import fetch_by_id
from bot.jobs.importing.dump_import import ingest
from bot.jobs.refreshing import refresh_all
from bot.reporting import Reporter
from bot.sandbox import CLIENT_ID, CLIENT_SECRET, ChatUser, Sandbox
from bot.sandbox.server import ROOM
from bot.services.canonicals.entries import Change, change_entries
from bot.services.operating import status
from bot.stackexchange.dump import Dump
from bot.store.content import posts, tables
from bot.store.review import opinions
from bot.training.site.labels import Labels

_SECONDS_A_ROUND = 900


class Workload:
    def __init__(self, app: App, sandbox: Sandbox, site: StoredSite, batch: int) -> None:
        """`batch` is how many questions arrive in a round."""
        self.app, self._sandbox, self._site, self._batch = app, sandbox, site, batch
        self._visitor, self._daemon = Visitor(app, sandbox), Daemon(app)
        app.index(SITE).catch_up()
        app.answer_index(SITE).catch_up()
        self._move_on()
        for job in self._daemon.jobs(NoRetry()):
            if job.kind in ("poll", "settle"):
                job.run()

    def round(self) -> Iterator[Step]:
        """It may be repeated."""
        yield from self._jobs()
        yield from self._visitor.steps()
        yield "status", partial(status.status, self.app, self._visitor.reviewer)
        yield "choosing pairs for a second opinion", self._choose_pairs
        yield from self._deletion()
        settle = next(job.run for job in Daemon(self.app).jobs(NoRetry()) if job.kind == "settle")
        yield "a restarted daemon's search for work", settle
        yield (
            "training's labels",
            partial(Labels.latest, self.app.database, SITE, END, verdicts=True),
        )

    def once(self) -> Iterator[Step]:
        dump, asked = self._old_dump(), tables.questions.c
        with self.app.database.write() as connection:  # As a newer dump would.
            closed = update(tables.questions).where(asked.id % 150 == 4, asked.closed_at.is_(None))
            connection.execute(closed.values(closed_at=END))
        yield "import", partial(ingest, self.app.database, SITE, dump, Reporter())

    def _jobs(self) -> Iterator[Step]:
        """From the daemon's own schedule, with work waiting for each."""
        self._move_on()
        self._rule(TargetRule.BLOCKED)
        attempt = NoRetry()
        for job in self._daemon.jobs(attempt):
            if job.kind == "listen":
                announced = self._sandbox.chat.messages(ROOM)[-1]
                reviewer = ChatUser(CHAT_REVIEWER, "A reviewer")
                self._sandbox.chat.say(ROOM, reviewer, f":{announced.id} fp")
            yield f"job: {job.kind}", job.run
        attempt.raise_failures()
        self._rule(None)
        refresh_all(self.app.database)

    def _deletion(self) -> Iterator[Step]:
        clock, ids = self._sandbox.clock, [FAMOUS, FAMOUS + 3]
        read = partial(fetch_by_id, self.app.database, self.app.api, SITE, ids)
        famous = self._site.visible_question(FAMOUS, END)
        assert famous
        self._site.delete(FAMOUS, END)
        clock.advance(_SECONDS_A_ROUND)
        yield "a famous original is deleted", read
        self._site.add(famous)
        clock.advance(_SECONDS_A_ROUND)
        yield "it comes back", read
        refresh_all(self.app.database)

    def _move_on(self) -> None:
        self._sandbox.clock.advance(_SECONDS_A_ROUND)
        self._site.ask(self._batch, self._sandbox.clock.now() - 60)

    def _rule(self, rule: TargetRule | None) -> None:
        change_entries(self.app, self._visitor.reviewer, SITE, [Change.to_rule(FAMOUS, rule)])

    def _choose_pairs(self) -> None:
        with self.app.database.read() as connection:
            opinions.wanted(connection, SITE, "a model", 1)

    def _old_dump(self) -> Dump:
        """It holds only the first questions. What an import does at its end covers all the same."""
        with self.app.database.read() as connection:
            first = posts.by_id(connection, SITE, posts.some_ids(connection, SITE, Span(), 300))
        rows = [
            f'<row Id="{one.id}" PostTypeId="1" Title="{one.title}" '
            f'CreationDate="{date_text(one.created_at, "%Y-%m-%dT%H:%M:%S")}" />'
            for one in first.values()
        ]
        (folder := self.app.data / "dump").mkdir()
        (folder / "Posts.xml").write_text("\n".join(["<posts>", *rows, "</posts>"]))
        return Dump.open(folder)


@contextmanager
def workload(data: Path, batch: int) -> Iterator[Workload]:
    """It changes the site in `data`, so give it a copy."""
    with open_app(Settings(), data) as stored, played(stored.database) as (sandbox, site, values):
        client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        values["sign_in"] = client | {"url": values["chat"]["url"]}
        values["web"] = {"metrics_token": MONITOR, "api_requests_per_minute": 10_000}
        with open_app(Settings(**values), data) as app:
            yield Workload(app, sandbox, site, batch)
