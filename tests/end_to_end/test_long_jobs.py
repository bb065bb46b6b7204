"""`import`, `backfill` and `train` as real processes, stopped or starved of disk on the way."""

import signal
from functools import partial

import pytest

from bot.store.engine.database import open_database
from tests.helpers.failures import FAILURES, at_a_call
from tests.helpers.sites import SITE, closure, question, rows, write_dump

pytestmark = pytest.mark.slow

QUESTIONS = 48
SETTINGS = {"training": {"epochs": 1, "pairs_per_class": 30}}
CODES = {"SIGTERM": 143, "SIGKILL": -signal.SIGKILL, "a full disk": 1}


@pytest.fixture
def dump(tmp_path):
    posts = [question(id_, 400 - id_, f"Part {id_ % 8} fails") for id_ in range(1, QUESTIONS + 1)]
    links = [closure(id_, id_ % 8 + 1, 399.5 - id_) for id_ in range(10, QUESTIONS)]
    return write_dump(tmp_path / "dump", posts, links)


@pytest.fixture
def interrupt(start, bot):
    """Has each failure strike as a function is called, and then lets the command finish."""

    def interrupt_(function, *command):
        for failure in FAILURES:
            process = start(*command, first=partial(at_a_call, function, failure), **SETTINGS)
            assert process.end() == CODES[failure], process.output
            assert "Traceback" not in process.output
            assert ("Error: " in process.output) is (failure == "a full disk")
            assert ("goes on from here" in process.output) is (failure == "SIGTERM")
        assert bot(*command, **SETTINGS).code == 0

    return interrupt_


@pytest.mark.parametrize(
    "function", ["bot.store.content.posts.save_answers", "bot.store.content.vectors.save"]
)
def test_import_while_it_stores_and_while_it_embeds(interrupt, dump, data, function):
    interrupt(function, "import", dump, "--site", SITE)
    with open_database(f"sqlite:///{data}/askedbefore.db") as database:
        assert rows(database, "SELECT count(*) FROM vectors") == [(QUESTIONS,)]


@pytest.mark.parametrize(
    "function", ["bot.store.content.progress.add_span", "bot.store.review.matches.save"]
)
def test_backfill_while_it_fetches_and_while_it_matches(interrupt, live, database, function):
    live.add(*(question(id_, 50 - id_) for id_ in range(1, 13)))
    interrupt(function, "backfill", "--site", SITE)
    assert rows(database, "SELECT count(*), count(error) FROM matches") == [(12, 0)]


def test_train_as_it_saves_its_version(interrupt, bot, dump, database, data):
    assert bot("import", dump, "--site", SITE).code == 0
    interrupt("models.version.save_arrays", "train", "--site", SITE)
    (folder,) = (data / "models" / SITE).glob("[!.]*")
    assert rows(database, "SELECT model FROM sites") == [(folder.name,)]
    assert bot("check", "--site", SITE, "9").code == 0


def test_a_stopped_backup_fails_and_a_killed_ones_scratch_is_cleared(start, load, tmp_path):
    load([question(1, 5)])
    folder = tmp_path / "backups"
    for failure, code, left in [("SIGTERM", 143, 0), ("a full disk", 1, 0), ("SIGKILL", -9, 1)]:
        failure_ = partial(at_a_call, "bot.store.copying.copy_rows", failure)
        assert start("backup", folder, first=failure_).end() == code
        assert len(list(folder.iterdir())) == left
    assert start("backup", folder).end() == 0
    assert [file.suffix for file in folder.iterdir()] == [".zip"]
