import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from bot.domain import Span
from bot.errors import UserError
from bot.store.content import posts, progress, sites
from bot.store.content.history import LATEST_LINKS, History
from bot.store.engine.database import Database
from bot.store.schema import metadata
from tests.helpers.sites import NOW, SITE, answer, closure, question, rows


def test_the_migrations_make_the_schema_that_the_code_uses(database_url, database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_any_text_is_stored_and_read_back_with_its_hash(database_url, load, database):
    load([question(1)])
    odd = question(2, 0, "a\0b \ud83d é 🙂", body="'; -- %s :x \0", author="\0")
    with database.write() as connection:
        posts.save_questions(connection, SITE, [odd], NOW, imported=False)
        posts.save_answers(connection, SITE, [answer(3, 2, body="c\0")], NOW)
        assert sites.find(connection, "a\0") is None
        unit = posts.units(connection, SITE, [2])[2]
    assert (unit.question.title, unit.answers[0].body) == ("a\ufffdb \ufffd é 🙂", "c\ufffd")
    hashes = rows(database, "SELECT text_hash FROM questions WHERE id = 2")
    assert hashes == [(unit.question.text_hash,)]


def test_ids_of_any_size_and_number_can_be_looked_up(database_url, load, database):
    load([question(1), question(69_999), answer(2, 69_999)])
    ids = [*range(70_000), 2**40, 2**70]
    with database.read() as connection:
        units = posts.units(connection, SITE, ids)
        assert {id_: len(unit.answers) for id_, unit in units.items()} == {1: 0, 69_999: 1}
        assert History(connection, SITE, NOW, NOW).facts(np.arange(70_000)).id.tolist() == [
            1,
            69_999,
        ]
        assert posts.dates(connection, SITE, Span(2**32, 2**40)) == {}


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "notes.db").write_text("Some notes. " * 100)
    with pytest.raises(UserError, match="not a database"):
        Database(f"sqlite:///{tmp_path}/notes.db")


def test_gaps_are_what_neither_the_tag_nor_the_whole_site_covers(database_url, database):
    with database.write() as connection:
        for tag, span in [("", Span(10, 20)), ("", Span(20, 30)), ("apt", Span(25, 50))]:
            progress.add_span(connection, SITE, tag, span)
        assert progress.gaps(connection, SITE, "", Span(0, 60)) == [Span(30, 60), Span(0, 10)]
        assert progress.gaps(connection, SITE, "apt", Span(15, 60)) == [Span(50, 60)]
        assert progress.gaps(connection, SITE, "apt", Span(12, 40)) == []


def test_reading_history_costs_the_same_with_ten_times_the_links(load, database):
    def steps_with(duplicates, site):
        ids = range(2, duplicates + 2)
        asked = [question(1, 9999), *(question(id_, id_ + 1) for id_ in ids)]
        load(asked, [closure(id_, 1, id_) for id_ in ids], site=site)
        steps = []
        with database.read() as connection:
            driver = connection.connection.driver_connection
            driver.set_progress_handler(lambda: steps.append(1), 1)
            history, asked = History(connection, site, NOW, NOW), np.arange(1, 100)
            assert len(history.received(asked).date) == LATEST_LINKS
            assert len(history.sent(asked).date) == len(history.closures_sent(asked).date) == 98
            assert len(history.facts(asked).id) == 99
            driver.set_progress_handler(None, 1)
        return len(steps)

    assert steps_with(3000, "large") < 1.05 * steps_with(300, "small")
