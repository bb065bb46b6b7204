import os
import signal
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import pytest
import yaml

from bot.app import open_app
from bot.cli.main import main
from bot.config import Settings
from bot.jobs.importing.dump_import import ingest
from bot.reporting import Reporter
from bot.sandbox import Clock, PlayedSite, Rules, Sandbox
from bot.sandbox.server import sandbox_settings
from bot.stackexchange.api import throttle
from bot.stackexchange.dump import Dump
from bot.store.engine.database import open_database
from tests.helpers.indexed import copy_database, indexed_database
from tests.helpers.process import BotProcess
from tests.helpers.sites import NOW, SITE, demo_history, write_dump

pytest_plugins = ["tests.helpers.databases", "tests.helpers.speed.plugin"]


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith("ASKEDBEFORE_")]:
        monkeypatch.delenv(name)


@dataclass
class Live:
    """A sandbox with one site, which tests fill as they go."""

    sandbox: Sandbox
    url: str
    database_url: str | None = None

    @property
    def site(self):
        return self.sandbox.sites[SITE]

    def add(self, *posts):
        for post in posts:
            self.site.add(post)

    def values(self, **sections):
        values = sandbox_settings(self.url, SITE, poll_seconds=0.05)
        if self.database_url:
            values["database_url"] = self.database_url
        for name, changes in sections.items():
            values[name] = values.get(name, {}) | changes if isinstance(changes, dict) else changes
        return values

    def settings(self, **sections):
        return Settings(**self.values(**sections))

    def requests(self, route):
        return [request for request in self.sandbox.requests if request.route == route]

    def room(self):
        return [message.text for message in self.sandbox.chat.messages(1)]


@pytest.fixture
def _named_url(request):
    """None, unless the test runs on both databases."""
    on_both = "database_url" in request.fixturenames
    return request.getfixturevalue("database_url") if on_both else None


@pytest.fixture
def live(monkeypatch, _named_url):
    monkeypatch.setattr(throttle, "_SECONDS_BETWEEN_REQUESTS", 0)
    rules = Rules(key_quota=10**8, requests_per_second=10_000, chat_seconds_between_messages=0)
    sandbox = Sandbox([PlayedSite(SITE, [])], Clock(NOW), rules)
    with sandbox.serve() as url:
        yield Live(sandbox, url, _named_url)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def app_for(data, live, make_sqlite):
    """Each call is like another process, opening the same data folder."""
    with ExitStack() as stack:

        def app_for_(**sections):
            settings = live.settings(**sections)
            if not settings.database_url:
                make_sqlite()
            return stack.enter_context(open_app(settings, data))

        yield app_for_


@pytest.fixture
def database(_named_url, make_sqlite):
    with open_database(_named_url or make_sqlite()) as opened:
        yield opened


@pytest.fixture
def app(app_for):
    return app_for()


@pytest.fixture
def load(database, tmp_path):
    """Imports posts and links by way of a dump."""

    def load_(posts, links=(), site=SITE, **options):
        dump = Dump.open(write_dump(tmp_path / "dump", posts, links))
        return ingest(database, site, dump, Reporter(), **options)

    return load_


@pytest.fixture(scope="session")
def _history_database(tmp_path_factory):
    return indexed_database(tmp_path_factory.mktemp("history"), *demo_history())


@pytest.fixture
def indexed_history(_history_database, database):
    """The demo site's history, imported and embedded once for all tests."""
    copy_database(_history_database, database)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def bot(data, live, tmp_path, capsys):
    """Runs a command, with settings that point at the sandbox."""

    def run(*arguments, **sections):
        config = tmp_path / "config.yaml"
        config.write_text(yaml.safe_dump(live.values(**sections)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(["--config", str(config), "--data", str(data), *map(str, arguments)])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def start(live, tmp_path, data):
    """Starts a command as a real process, with settings that point at the sandbox."""
    started, numbers = [], count()

    def start_(*arguments, first=None, **sections):
        name = tmp_path / str(next(numbers))
        config = name.with_suffix(".yaml")
        config.write_text(yaml.safe_dump(live.values(web={"port": 0}, **sections)))
        started.append(
            BotProcess(
                name.with_suffix(".log"),
                "--config",
                config,
                "--data",
                data,
                *arguments,
                first=first,
            )
        )
        return started[-1]

    yield start_
    for process in started:
        process.end(signal.SIGKILL)
