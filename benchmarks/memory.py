"""Peak memory of `bot import`, `bot backfill` and `bot run` on a large synthetic site.

    python -m benchmarks.memory WORK [--large 400000] [--small 40000] [--questions 1000]

Each figure is of the command with all its processes. The import adds some questions, and builds
and saves both indexes. The backfill matches as many, and groups the whole site. The screen settles
most pairs of made-up words, so a second backfill reads every pair until its caches are full. The
daemon builds the passages' index again and matches some questions, while its pages are being asked
for. It also watches a small site, whose index is exact.
"""

import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
import typer
import yaml

from benchmarks.dumps import write_dump
from benchmarks.large_site.inventing import END, SECONDS_APART
from benchmarks.large_site.making import SITE, catch_up, made_site
from benchmarks.large_site.playing import StoredSite, played
from benchmarks.watching import Command, running
from bot.app import App, open_app
from bot.config import Settings
from bot.domain import Question, Span, date_text
from bot.jobs.matching.capacity import usable_cores
from bot.store.content import posts, tables
from bot.store.review import matches, queue
from bot.store.topics import evidence

_SECOND = "second"
_NEW_QUESTIONS, _NEW_IDS = 16, 10**9
_SECONDS_BETWEEN_SAMPLES = 0.1
# So many questions have more targets than a process keeps.
_TO_FILL_A_CACHE = 128
_PAGES = ("", "topics", "canonicals", "report", "activity", "metrics", "search?q=error")
_COPIED = (
    *(tables.questions, tables.answers, tables.links, tables.vectors, tables.question_tokens),
    *(tables.token_holders, tables.spans, tables.cursors),
)


def main(work: Path, large: int = 400_000, small: int = 40_000, questions: int = 1000) -> None:
    made, other = made_site(work, large), made_site(work, small)
    with open_app(Settings(), other):  # Brings its schema up to date.
        pass
    with (
        TemporaryDirectory(dir=work) as folder,
        open_app(Settings(), shutil.copytree(made, Path(folder, "data"))) as app,
    ):
        _import(app, Path(folder, "dump"), questions)
        since = date_text(END - questions * SECONDS_APART, "%Y-%m-%d")
        period = "--since", since, "--until", date_text(END, "%Y-%m-%d")
        backfill = "backfill", "--site", SITE, "--offline", "--rematch", *period
        _finish(app, *backfill)
        _fill_caches(app, Path(folder, "config.yaml"), *backfill)
        _prepare(app.data / "askedbefore.db", other / "askedbefore.db", questions // 10)
        _run(app, Path(folder, "config.yaml"))


def _import(app: App, dump: Path, count: int) -> None:
    """Of one tag, or all that the dump lacks would count as deleted."""
    with app.database.read() as connection:
        oldest = posts.some_ids(connection, SITE, Span(), count)
        known = list(posts.by_id(connection, SITE, oldest).values())
    date = (known[0].created_at + END) // 2  # Too old for the backfill and the daemon.
    new = [Question(one.id + _NEW_IDS, date, one.title, one.body, ("new",)) for one in known]
    shutil.rmtree(app.data / "indexes", ignore_errors=True)
    _finish(app, "import", write_dump(dump, known + new, []), "--site", SITE, "--tag", "new")


def _finish(app: App, *arguments: object) -> None:
    with running(app.data, *arguments) as command:
        for _ in command.uses(_SECONDS_BETWEEN_SAMPLES):
            pass
    _report(str(arguments[0]), command)


def _fill_caches(app: App, config: Path, *backfill: object) -> None:
    def last_match() -> int:
        with app.database.read() as connection:
            return evidence.last_match_id(connection)

    config.write_text(yaml.safe_dump({"model": {"read_every_pair": True}}))
    enough = last_match() + _TO_FILL_A_CACHE * usable_cores()
    with running(app.data, "--config", config, *backfill) as command:
        for _ in command.uses(_SECONDS_BETWEEN_SAMPLES):
            if last_match() >= enough:
                command.process.terminate()
                command.process.wait()
    _report("backfill with full caches", command, 128 + signal.SIGTERM)


def _report(name: str, command: Command, stopped: int = 0) -> None:
    if (code := command.process.returncode) not in (0, stopped):
        raise SystemExit(f"{name} ended with {code}.")
    cpu, pss, rss = command.most
    print(f"{name}: {pss / 1e6:,.0f} MB (PSS), {rss / 1e6:,.0f} MB (RSS), {cpu:.0f} s", flush=True)


def _prepare(file: Path, other: Path, questions: int) -> None:
    """Adds the other site, unmatched, and puts the latest questions back in the live queue.

    Those have stored vectors, and so have varied targets. Made-up words all embed much alike.
    """
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("ATTACH ? AS other", [str(other)])
        unmatched = {"live": "0", "flagged": "0", "match_id": "NULL", "matched_hash": "NULL"}
        for table in (tables.sites, *_COPIED):
            names = table.c.keys()
            changes = {names[0]: repr(_SECOND)} | unmatched
            values = ", ".join(changes.get(one, one) for one in names)
            into = f"INSERT INTO {table.name} ({', '.join(names)})"
            database.execute(f"{into} SELECT {values} FROM other.{table.name}")
        database.execute(
            "UPDATE questions SET live_hash = NULL WHERE rowid IN (SELECT rowid FROM questions "
            "WHERE site = ? AND live = 1 ORDER BY created_at DESC LIMIT ? OFFSET 200)",
            [SITE, questions],
        )


def _run(app: App, config: Path) -> None:
    catch_up(app, _SECOND)
    for snapshot in app.data.glob("indexes/*-answers-*"):
        snapshot.unlink()
    second = StoredSite(app.database, _SECOND)
    with played(app.database, second) as (_, first, settings), ThreadPoolExecutor() as pool:
        for site in (first, second):
            site.ask(_NEW_QUESTIONS, END - 60)
        settings |= {"sites": [SITE, _SECOND], "web": {"port": 0}, "polling": {}}
        config.write_text(yaml.safe_dump(settings))
        with running(app.data, "--config", config, "run") as command:
            watched = pool.submit(list, command.uses(_SECONDS_BETWEEN_SAMPLES))
            daemon = command.process
            assert daemon.stdout
            address = daemon.stdout.readline().split()[-1]
            _visit(app, address)
            while _is_busy(app):
                assert daemon.poll() is None, "The daemon has stopped."
                time.sleep(1)
            _visit(app, address)
            daemon.terminate()
            watched.result()  # It saves its indexes as it stops.
    _report("run", command)


def _is_busy(app: App) -> bool:
    with app.database.read() as connection:
        waiting = matches.count_unmatched_live(connection, SITE)
        return bool(waiting) or matches.count_matched(connection, _SECOND) < _NEW_QUESTIONS


def _visit(app: App, address: str) -> None:
    with app.database.read() as connection:
        (entry,) = queue.page(connection, queue.View((SITE,)), 1)
    review = f"review/{SITE}/{entry.question_id}"
    with requests.Session() as session:
        session.trust_env = False
        for path in (*_PAGES, review):
            session.get(address + path, params={"site": SITE}, timeout=900).raise_for_status()


if __name__ == "__main__":
    typer.run(main)
