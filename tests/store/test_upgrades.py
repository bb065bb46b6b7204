"""Databases and backups from earlier and later releases."""

import sqlite3
import zipfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, NullPool, StaticPool, create_engine, insert, make_url, select

from bot.domain import Listing, Verdict
from bot.errors import UserError
from bot.jobs.backup import restore
from bot.reporting import Reporter
from bot.store.content import lists, posts
from bot.store.engine.database import Database, alembic_config, open_database, revisions
from bot.store.review import verdicts
from bot.store.schema import metadata
from bot.triggers import key_of
from models.encoder.published import EARLIER_ENCODER
from models.manifest import EARLIER_NAME
from tests.helpers.sites import SITE, everything, rows
from tests.helpers.stored_rows import fill_every_table

_, *EARLIER = (
    script.revision for script in ScriptDirectory.from_config(alembic_config()).walk_revisions()
)
RELEASED = "0003", "0014"
# They only summed up other tables, so the upgrade drops them.
SUMMARIES = "tallies closure_counts queue_places cleanup_groups flagging_days passed_over samples"


@contextmanager
def plain_connection(url):
    url = make_url(url.replace("postgresql:", "postgresql+psycopg:"))
    with create_engine(url, poolclass=NullPool).begin() as connection:
        yield connection


def migrate(connection, revision):
    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


@cache
def sqlite_file(revision):
    """Each is made from the one before, so that each migration runs once for all of them."""
    with closing(sqlite3.connect(":memory:")) as memory:
        if before := EARLIER[EARLIER.index(revision) + 1 :]:
            memory.deserialize(sqlite_file(before[0]))
        engine = create_engine("sqlite://", creator=lambda: memory, poolclass=StaticPool)
        with engine.begin() as connection:
            migrate(connection, revision)
        return memory.serialize()


def make_old(url, revision):
    if is_sqlite := url.startswith("sqlite"):
        Path(make_url(url).database).write_bytes(sqlite_file(revision))
    with plain_connection(url) as connection:
        if not is_sqlite:
            migrate(connection, revision)
        return fill_every_table(connection)


def assert_whole(database, given):
    with database.read() as connection:
        assert verdicts.verdicts_on(connection, SITE, 7) == {7: Verdict.DUPLICATE}
        for name in given.keys() - {*SUMMARIES.split(), "target_rules"}:
            row = {key: one for key, one in given[name].items() if key != "on_old_question"}
            found = connection.execute(select(*metadata.tables[name].c[tuple(row)])).mappings()
            assert row in found.all()


# On PostgreSQL too, the way from the first revision and from each release's takes every migration.
@pytest.mark.parametrize(
    ("unmigrated_url", "revision"),
    [("sqlite", one) for one in EARLIER] + [("postgresql", one) for one in ("0001", *RELEASED)],
    indirect=["unmigrated_url"],
)
def test_a_database_from_each_earlier_revision_opens_whole(unmigrated_url, revision):
    given = make_old(unmigrated_url, revision)
    with open_database(unmigrated_url) as database:
        assert_whole(database, given)


@pytest.mark.parametrize(
    ("model", "live", "to_match"),
    [
        ("a-2026", True, (None, "h")),
        ("a-2026", False, ("h", None)),
        ("shipped-1", True, ("h", "h")),
    ],
)
def test_what_a_recalibration_may_have_shifted_is_matched_again(
    unmigrated_url, model, live, to_match
):
    make_old(unmigrated_url, "0014")
    with plain_connection(unmigrated_url) as connection:
        for change in (
            f"matches SET model = '{model}', rule = 'agreement', hindsight = false",
            f"questions SET live = {live}, live_hash = 'h', matched_hash = 'h'",
            "questions SET match_id = (SELECT min(id) FROM matches)",
            "queue_entries SET state = 'waiting', flagged = false",
        ):
            connection.exec_driver_sql(f"UPDATE {change}")
    with open_database(unmigrated_url) as database:
        assert rows(database, "SELECT live_hash, matched_hash FROM questions") == [to_match]


def test_an_entry_learns_that_its_match_was_made_in_hindsight(unmigrated_url):
    make_old(unmigrated_url, "0026")
    with plain_connection(unmigrated_url) as connection:
        connection.exec_driver_sql("UPDATE matches SET hindsight = true")
        connection.exec_driver_sql("UPDATE questions SET match_id = (SELECT min(id) FROM matches)")
    with open_database(unmigrated_url) as database:
        assert rows(database, "SELECT hindsight FROM queue_entries") == [(True,)]


def test_a_backup_from_the_first_revision_restores(unmigrated_url, tmp_path):
    given = make_old(f"sqlite:///{tmp_path}/old.db", EARLIER[-1])
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as archive:
        archive.write(tmp_path / "old.db", "askedbefore.db")
    del given["sites"]["uid"]
    with open_database(unmigrated_url) as database:
        restore(database, tmp_path, tmp_path / "old.zip", Reporter())
        assert_whole(database, given)


def test_the_files_names_give_the_revisions_in_their_order():
    scripts = ScriptDirectory.from_config(alembic_config())
    assert revisions()[::-1] == [script.revision for script in scripts.walk_revisions()]


def test_a_database_from_a_newer_release_is_refused_untouched(unmigrated_url):
    def content():
        if unmigrated_url.startswith("sqlite"):
            return {file.name: file.read_bytes() for file in Path(str(database)).parent.iterdir()}
        # Any write to a row, or to the catalogue's list of tables, gives it a new xmin.
        marks = "SELECT xmin::text FROM alembic_version UNION ALL SELECT xmin::text FROM pg_class "
        marks += "WHERE relnamespace = 'public'::regnamespace ORDER BY 1"
        with plain_connection(unmigrated_url) as connection:
            return connection.exec_driver_sql(marks).all(), everything(database)

    with open_database(unmigrated_url) as database, database.write() as connection:
        fill_every_table(connection)
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    if unmigrated_url.startswith("sqlite"):
        with closing(sqlite3.connect(str(database))) as file:
            assert file.execute("PRAGMA journal_mode").fetchone() == ("wal",)
            file.execute("PRAGMA journal_mode = DELETE")  # Not even this may be put back.
    before = content()
    with pytest.raises(UserError, match="newer release"):
        Database(unmigrated_url)
    assert content() == before
    database.close()


def test_no_upgrade_happens_under_an_earlier_releases_daemon(unmigrated_url):
    with open_database(unmigrated_url) as daemons:
        with daemons.write() as connection:
            connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{EARLIER[0]}'")
        with daemons.exclusive("daemon", ""), pytest.raises(UserError, match="Stop it"):
            Database(unmigrated_url)
        assert rows(daemons, "SELECT * FROM alembic_version") == [(EARLIER[0],)]


def test_escaped_tags_and_triggers_without_spaces_are_mended(unmigrated_url):
    given, escaped, phrase = make_old(unmigrated_url, "0014"), "a&#231;&#227;o", "権限がない"
    with plain_connection(unmigrated_url) as connection:
        schema = MetaData()
        schema.reflect(connection)
        for name, changes in (
            ("questions", {"id": 8, "tags": f"|c#|{escaped}|"}),
            ("queue_entries", {"question_id": 8, "tags": f"|{escaped}|"}),
            ("queue_places", {"tag": escaped}),
            ("cleanup_groups", {"tag": escaped}),
            ("cleanup_groups", {"tag": "ação"}),
            ("list_entries", {"question_id": 8, "triggers": [phrase]}),
            ("memos", {"key": f"popular tags {SITE}", "value": [[escaped, 1]]}),
            ("memos", {"key": f"words indexed through {SITE}"}),
        ):
            connection.execute(insert(schema.tables[name]), given[name] | changes)
    with open_database(unmigrated_url) as database, database.read() as connection:
        assert posts.by_id(connection, SITE, [8])[8].tags == ("c#", "ação")
        assert lists.filed_under(connection, SITE, [key_of(phrase)]) == [(phrase, 8)]
        assert "&#" not in str(everything(database))
        assert "words indexed" not in str(rows(database, "SELECT key FROM memos"))


def test_pins_and_blocks_become_lists_and_a_list_of_such_a_name_makes_way(unmigrated_url):
    given = make_old(unmigrated_url, "0019")
    former = given["canonical_lists"] | {"name": "blocked", "entries": [[5, ["a phrase"]]]}
    with plain_connection(unmigrated_url) as connection:
        schema = MetaData()
        schema.reflect(connection)
        for name, changes in (
            ("target_rules", {"question_id": 1, "rule": "pinned"}),
            ("target_rules", {"question_id": 2, "rule": "blocked"}),
            ("target_rules", {"site": "travel", "question_id": 2, "rule": "pinned"}),
            ("canonical_lists", {"name": "pinned"}),
            ("list_entries", {"list_name": "pinned", "question_id": 3, "triggers": ["a lock"]}),
            ("trigger_keys", {"list_name": "pinned", "question_id": 3, "key": key_of("a lock")}),
            ("former_lists", {"id": 8, "name": "blocked", "content": [former]}),
        ):
            connection.execute(insert(schema.tables[name]), given[name] | changes)
    with open_database(unmigrated_url) as database, database.write() as connection:
        lists.restore(connection, SITE, 8, "me")
        assert lists.rules(connection, SITE) == {1: "pinned", 2: "blocked"}
        assert lists.rules(connection, "travel") == {2: "pinned"}
        assert lists.listings(connection, SITE, [3, 5]) == {
            3: (Listing("pinned 2", ("a lock",)),),
            5: (Listing("blocked 2", ("a phrase",)),),
        }
        assert lists.filed_under(connection, SITE, [key_of("a lock")]) == [("a lock", 3)]
        assert [one.questions for one in lists.summaries(connection, SITE, ["pinned"])] == [1]


@pytest.mark.parametrize(
    ("key", "model"), [(f"{EARLIER_ENCODER}#2", EARLIER_NAME), ("another#2", None)]
)
def test_a_site_on_the_earlier_shipped_version_keeps_it_at_first(unmigrated_url, key, model):
    make_old(unmigrated_url, "0014")
    with plain_connection(unmigrated_url) as connection:
        connection.exec_driver_sql("UPDATE sites SET model = NULL")
        connection.exec_driver_sql(f"UPDATE vectors SET encoder = '{key}'")
    with open_database(unmigrated_url) as database:
        assert rows(database, "SELECT model FROM sites") == [(model,)]
