from dataclasses import replace

import pytest
from safetensors.numpy import load_file, save_file

from bot.domain import DAY, END_OF_TIME
from bot.jobs.matching import embed
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.isolating import Isolator
from bot.matching.index.snapshot import Snapshot
from bot.reporting import Reporter
from bot.store.content import posts, sites
from tests.helpers.sites import NOW, SITE, closure, question, rows

# Ids run against dates, as they do for migrated questions.
POSTS = [
    question(30, 9, "How do I bake bread?"),
    question(20, 5, "Wireless network keeps dropping"),
    question(10, 1, "Wifi disconnects all the time"),
]


def nearest(app, text, count=5, before=END_OF_TIME):
    index = app.index(SITE)
    index.catch_up()
    return index.nearest(app.encoder().vectors([text])[0], count, before)


@pytest.fixture
def indexed(load, app):
    load(POSTS)
    index_site(app, SITE, Reporter())
    return app


def test_the_date_filter_runs_inside_the_search(indexed):
    assert nearest(indexed, "wifi disconnects") == [10, 20, 30]
    assert nearest(indexed, "wifi disconnects", 1, before=NOW - DAY) == [20]
    assert nearest(indexed, "wifi disconnects", before=NOW - 9 * DAY) == []


def test_an_index_follows_what_another_process_adds_edits_and_deletes(indexed, load, app_for):
    load([replace(POSTS[0], title="Wifi disconnects"), POSTS[1], question(40, 0, "Sourdough")])
    assert index_site(app_for(), SITE, Reporter()) == 2
    assert nearest(indexed, "wifi disconnects") == [30, 20, 40]


def test_a_question_that_comes_back_is_found_again(indexed, database):
    with database.write() as connection:
        posts.mark_deleted(connection, SITE, [10], NOW)
    assert 10 not in nearest(indexed, "wifi")
    with database.write() as connection:
        posts.save_questions(connection, SITE, POSTS[2:], NOW + 1, imported=False)
    index_site(indexed, SITE, Reporter())
    assert 10 in nearest(indexed, "wifi")


def test_a_restart_loads_the_snapshot(indexed, app_for):
    assert len(app_for().index(SITE)) == 3


@pytest.mark.parametrize(
    "trouble", ["truncated", "corrupted", "missing", "another database's", "another encoder's"]
)
def test_a_bad_snapshot_is_rebuilt_from_the_database(indexed, app_for, data, trouble):
    (snapshot,) = (data / "indexes").glob("*.index")
    if trouble == "truncated":
        snapshot.write_bytes(snapshot.read_bytes()[:-100])
    elif trouble == "corrupted":
        content = snapshot.read_bytes()
        snapshot.write_bytes(content[:-600] + bytes(400) + content[-200:])
    elif trouble == "another encoder's":
        other = Snapshot(data / "indexes", SITE, "another encoder")
        with indexed.database.read() as connection:
            owner = sites.get(connection, SITE)
        other.save(load_file(snapshot)["index"], owner, owner.revision)
        other.file.replace(snapshot)
    elif trouble == "missing":
        snapshot.unlink()
    else:
        with indexed.database.write() as connection:
            connection.exec_driver_sql("UPDATE sites SET uid = 'other'")
    restarted = app_for()
    assert len(restarted.index(SITE)) == 0
    assert nearest(restarted, "wifi disconnects") == [10, 20, 30]


def test_a_snapshot_without_a_checksum_still_loads(indexed, app_for, data):
    (snapshot,) = (data / "indexes").glob("*.index")
    ((uid, revision),) = rows(indexed.database, "SELECT uid, revision FROM sites")
    save_file(load_file(snapshot), snapshot, {"database": uid, "revision": str(revision)})
    assert len(app_for().index(SITE)) == 3


def test_originals_are_embedded_first_and_the_rest_after_a_restart(
    load, app, database, monkeypatch
):
    load(POSTS, [closure(10, 20)])
    monkeypatch.setattr(embed, "DAEMON_BATCH", 2)
    next(embed.embed_history(app, Isolator(database), SITE, app.encoding(SITE), 0))
    assert rows(database, "SELECT question_id FROM vectors") == [(20,)]
    assert index_site(app, SITE, Reporter()) == 2
    assert index_site(app, SITE, Reporter()) == 0
