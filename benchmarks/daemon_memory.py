"""Peak memory of `bot run`, with its pages, as it watches two synthetic sites in the sandbox.

    python -m benchmarks.daemon_memory WORK [--large 400000] [--small 40000] [--questions 300]

The small site has an exact index, which takes more memory than the large one's compact index. The
daemon matches enough questions to fill its caches, while its pages are being asked for.
"""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
import typer
import yaml

from benchmarks.large_site.inventing import END
from benchmarks.large_site.making import SITE, catch_up, made_site
from benchmarks.large_site.playing import StoredSite, played
from bot.app import App, open_app
from bot.config import Settings
from bot.store.content import posts, tables
from bot.store.review import matches, queue

_SECOND = "second"
_NEW_QUESTIONS = 16
_PAGES = ("", "topics", "canonicals", "report", "activity", "metrics", "search?q=error")
_COPIED = (
    *(tables.questions, tables.answers, tables.links, tables.vectors, tables.question_tokens),
    *(tables.token_holders, tables.spans, tables.cursors),
)


def main(work: Path, large: int = 400_000, small: int = 40_000, questions: int = 300) -> None:
    made, other = made_site(work, large), made_site(work, small)
    with TemporaryDirectory(dir=work) as folder:
        data = shutil.copytree(made, Path(folder) / "data")
        for one in (data, other):
            with open_app(Settings(), one):  # Brings their schemas up to date.
                pass
        _prepare(data / "askedbefore.db", other / "askedbefore.db", questions)
        with open_app(Settings(), data) as app:
            catch_up(app, _SECOND)
            second = StoredSite(app.database, _SECOND)
            with played(app.database, second) as (_, first, settings):
                for site in (first, second):
                    site.ask(_NEW_QUESTIONS, END - 60)
                settings |= {"sites": [SITE, _SECOND], "web": {"port": 0}, "polling": {}}
                (config := Path(folder) / "config.yaml").write_text(yaml.safe_dump(settings))
                _watch(app, config)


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


def _watch(app: App, config: Path) -> None:
    command = [sys.executable, "-m", "bot", "--config", str(config), "--data", str(app.data), "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            assert daemon.stdout
            address = daemon.stdout.readline().split()[-1]
            _visit(app, address)
            while _is_busy(app):
                assert daemon.poll() is None, "The daemon has stopped."
                time.sleep(1)
            _visit(app, address)
            peak, at_rest = _memory(daemon.pid, "VmHWM"), _memory(daemon.pid, "VmRSS")
        finally:
            daemon.terminate()
        while daemon.poll() is None:  # It saves its indexes as it stops.
            peak = max(peak, _memory(daemon.pid, "VmHWM"))
            time.sleep(0.02)
    with app.database.read() as connection:
        stored = " and ".join(f"{posts.count_questions(connection, s):,}" for s in (SITE, _SECOND))
    print(f"{stored} questions: {peak / 1e6:,.0f} MB at most, {at_rest / 1e6:,.0f} MB at the end")


def _memory(process: int, name: str) -> int:
    """Linux's peak (VmHWM) or present (VmRSS) resident bytes. 0 for a process that is ending."""
    text = Path(f"/proc/{process}/status").read_text()
    lines = dict(line.split(":", 1) for line in text.splitlines())
    return 1024 * int(lines.get(name, "0").split()[0])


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
