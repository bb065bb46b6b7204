"""A page or job may read more of a larger site only where the benchmark shows that it has time to.

SQLite counts each statement's steps, on a small site and on a larger one.
"""

import re
import threading
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from benchmarks.large_site.making import SITE, make_site
from benchmarks.large_site.workload import workload
from bot.app import open_app
from bot.config import Settings
from bot.domain import Span
from bot.jobs.fetching.pacing import Pace
from bot.matching.search import sources
from bot.services import reasons
from bot.services.curating import browsing
from bot.services.reviewing import queue
from bot.services.topics import topic
from bot.stackexchange.api import throttle
from bot.store.content import posts
from bot.store.review import changed_targets, opinions
from bot.training.site import labels

SMALL, LARGE = 900, 5400
STEPS_A_TICK = 20
# These functions of the store read a whole index. Run `benchmarks.growth` before you add one.
COUNTING = {
    *("posts.count_questions", "posts.count_answers", "links.count", "vectors.count"),
    *("matches.count_matched", "queue.count_flagged", "links.missing_originals"),
    *("originals.ranked", "originals.counts"),
    "changed_targets._wrong_about",
    *("outcomes.of_likely_duplicates", "outcomes.worst_targets", "outcomes.closures"),
    *("outcomes.latest_missed", "outcomes.count_unmatched", "outcomes.latest_reaching"),
    # The first two read one whole topic, and the largest grows with its site.
    *("members.places_under", "members.closed_under", "members.count", "members.summaries"),
    *("outbox.counts", "outbox.count_sent", "outbox.destinations"),
}
# So does a filter of the queue that lets few through.
RARE_FILTERS = ("tag=NONE", "relation=", "age=", "closable=")
# Even those may not take more. It comes to about 200 ms at 400,000 questions.
STEPS_A_QUESTION = 25
NEEDLESS = "a page that reads every question's date"


@dataclass
class Run:
    """Of one statement."""

    sql: str
    asked_for: int  # How many ids or rows it was given.
    callers: frozenset[str] = frozenset()
    steps: int = 0

    def allows(self, other):
        """Steps may grow in proportion to what is asked for, and somewhat by chance."""
        return other.steps <= 3 * self.steps * max(1, other.asked_for / self.asked_for) + 600

    def is_excused(self, step):
        # An import must look at the whole site, but only while it holds no lock.
        if step == "import":
            return self.sql.startswith("a read")
        is_filtered = any(one in step for one in RARE_FILTERS) and "FROM queue_entries" in self.sql
        return (is_filtered or self.callers & COUNTING) and self.steps <= STEPS_A_QUESTION * LARGE


def store_functions_running():
    codes = (frame.f_code for frame, _ in traceback.walk_stack(None))
    in_store = (code for code in codes if "/bot/store/" in code.co_filename)
    return frozenset(f"{Path(code.co_filename).stem}.{code.co_name}" for code in in_store)


@contextmanager
def recorded_runs():
    """Only those of this thread, since the sandbox reads the database too."""
    runs, thread = [], threading.current_thread()

    def begin(conn, cursor, statement, parameters, **_):
        writes = "IMMEDIATE" in conn.get_execution_options().get("begin_with", "")
        sql = re.sub(r"\?(, \?)+", "?", " ".join(statement.split()))
        listed = max(1, str(parameters).count(",") + 2 - sql.count("?"))
        run = Run(f"{'a write' if writes else 'a read'}: {sql}", listed, store_functions_running())

        def tick():
            run.steps += STEPS_A_TICK

        cursor.connection.set_progress_handler(tick, STEPS_A_TICK)
        if threading.current_thread() is thread:
            runs.append(run)

    event.listen(Engine, "before_cursor_execute", begin, named=True)
    try:
        yield runs
    finally:
        event.remove(Engine, "before_cursor_execute", begin)
        # A connection keeps its last handler, which would count the steps of later statements.
        runs[:] = map(replace, runs)


def dearest(runs):
    return {run.sql: run for run in sorted(runs, key=lambda run: run.steps)}


def steps_on(size, data):
    with open_app(Settings(), data) as app:
        make_site(app, size, polled_share=0.8)
    found = {}
    with workload(data, batch=1) as site:

        def read_every_date():
            with site.app.database.read() as connection:
                posts.dates(connection, SITE, Span())

        for name, work in chain(site.round(), [(NEEDLESS, read_every_date)], site.once()):
            with recorded_runs() as runs:
                work()
            found[name] = dearest(runs)
    return found


@pytest.mark.slow
def test_no_page_or_job_needlessly_reads_more_of_a_larger_site(tmp_path, monkeypatch):
    monkeypatch.setattr(throttle, "_SECONDS_BETWEEN_REQUESTS", 0)
    # Limits that the small site would not reach.
    monkeypatch.setattr(Pace, "requests_a_reread", 1)
    monkeypatch.setattr(queue, "MOST_COUNTED", 30)
    monkeypatch.setattr(sources, "_HOLDERS", 20)
    monkeypatch.setattr(opinions, "_SUREST", 10)
    monkeypatch.setattr(reasons, "_CLOSURES_COMPARED", 5)
    monkeypatch.setattr(topic, "LARGE", 5)
    monkeypatch.setattr(browsing, "_MOST_EXPORTED", 3)
    monkeypatch.setattr(sources, "_HOLDERS", 5)
    monkeypatch.setattr(changed_targets, "AT_ONCE", 20)
    monkeypatch.setattr(labels, "MOST_DUPLICATES", 40)
    small, large = (steps_on(size, tmp_path / str(size)) for size in (SMALL, LARGE))

    assert {"GET /canonicals", "GET /api/v1/status", "job: reread"} < set(large)
    anywhere = dearest(run for runs in small.values() for run in runs.values())
    grown = [
        f"{name}: {before.steps} steps became {after.steps} in {sql}"
        for name, runs in large.items()
        for sql, after in runs.items()
        if not (before := small[name].get(sql) or anywhere.get(sql) or Run(sql, 1)).allows(after)
        and not after.is_excused(name)
    ]
    assert [line.partition(":")[0] for line in grown] == [NEEDLESS], "\n".join(grown)
