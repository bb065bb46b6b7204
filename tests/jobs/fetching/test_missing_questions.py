"""A reply that leaves a question out looks like its deletion, and must not be taken for it."""

from contextlib import suppress

import numpy as np
import pytest

from bot.daemon.daemon import Daemon
from bot.domain import DAY, HOUR
from bot.jobs.fetching.fetch import connect, fetch_by_id
from bot.jobs.fetching.history import fetch_originals
from bot.jobs.fetching.poll import poll, reread
from bot.sandbox import Fault
from bot.sandbox.api import items
from bot.stackexchange.api.throttle import ApiUnavailable
from bot.store.content import posts
from bot.store.content.history import History
from bot.store.review import changed_targets
from tests.helpers.sites import NEW, NOW, SITE, answer, asked_again, demo_history, question, rows
from tests.helpers.stored_rows import set_back

FAULTS = [Fault.EMPTY_BY_ID, Fault.SHORT_BY_ID]
LINKS = "SELECT source_id, target_id FROM links ORDER BY 1"


class Site:
    """Stored questions that are too old to be re-read for any other reason."""

    def __init__(self, live, database):
        self.live, self.database = live, database
        self.api = connect(database, live.settings().api)

    def store(self, count):
        self.live.add(*(question(id_, 100) for id_ in range(1, count + 1)))
        self.fetch(*range(1, count + 1))

    def fetch(self, *ids):
        self.live.sandbox.clock.advance(60)
        return fetch_by_id(self.database, self.api, SITE, ids)

    def reread_after(self, seconds):
        """Returns how many requests by id that took."""
        self.live.sandbox.clock.advance(seconds)
        self.live.sandbox.requests.clear()
        polling = self.live.settings().polling
        poll(self.database, self.api, polling, SITE, ())
        reread(self.database, self.api, polling, SITE, (), requests=1)
        return len(self.live.requests("/questions/{ids}"))

    def deleted(self):
        gone = "SELECT id FROM questions WHERE deleted_at > 0 ORDER BY id"
        return [id_ for (id_,) in rows(self.database, gone)]


@pytest.fixture
def site(live, database):
    return Site(live, database)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("count", [1, 2, 100])
def test_one_faulty_reply_deletes_nothing(live, site, fault, count):
    site.store(count)
    live.sandbox.fail_next(fault)
    assert len(site.fetch(*range(1, count + 1)).units) == count
    assert site.deleted() == []


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("count", [1, 2, 3, 100])
def test_nor_do_replies_that_stay_faulty(live, site, fault, count):
    site.store(count + 1)
    live.sandbox.faults.choose = lambda params: fault
    for _ in range(2):
        with suppress(ApiUnavailable):
            assert len(site.fetch(*range(1, count + 1)).units) == count
        live.sandbox.clock.advance(DAY)
    assert site.deleted() == []


@pytest.mark.parametrize("fault", [None, *FAULTS])
@pytest.mark.parametrize(("asked", "gone"), [(1, 1), (5, 1), (150, 150)])
def test_real_deletions_are_noticed(live, site, fault, asked, gone):
    site.store(asked + 1)
    for id_ in range(1, gone + 1):
        live.site.delete(id_, NOW)
    live.sandbox.fail_next(fault)
    assert len(site.fetch(*range(1, asked + 1)).units) == asked - gone
    assert site.deleted() == list(range(1, gone + 1))


def test_a_site_that_shows_nothing_is_believed_after_an_hour(live, site):
    site.store(1)
    live.site.delete(1, NOW)
    with pytest.raises(ApiUnavailable, match="leaving out questions"):
        site.fetch(1)
    assert site.deleted() == []
    site.reread_after(HOUR)
    assert site.deleted() == [1]


def test_a_deleted_question_is_asked_for_four_more_times(live, site):
    site.store(2)
    live.site.delete(1, NOW)
    site.fetch(1, 2)
    pauses = [60, 540, HOUR, 3 * HOUR, DAY, 4 * DAY, 30 * DAY, 100 * DAY, 5000 * DAY]
    assert [site.reread_after(pause) for pause in pauses] == [0, 1, 0, 1, 0, 1, 0, 1, 0]


@pytest.mark.usefixtures("database_url")
def test_the_closures_against_a_missing_original_wait_for_it(live, site, database):
    def closures():
        with database.read() as connection:
            history = History(connection, SITE, NOW + DAY, NOW + DAY)
            return history.closures_sent(np.array([2])).target.tolist()

    live.add(question(1, 200, deleted_at=NOW), question(2, 100))
    live.site.close(2, NOW - DAY, [1])
    site.fetch(2)
    assert [len(list(fetch_originals(database, site.api, SITE))) for _ in range(2)] == [1, 0]
    assert (rows(database, LINKS), closures()) == ([(2, 1)], [])
    live.site.questions[1] = question(1, 200)
    site.reread_after(HOUR)
    assert len(closures()) == 1


@pytest.mark.parametrize("admitted", [True, False])
def test_answers_and_closures_outlast_an_item_that_lacks_them(
    live, site, database, monkeypatch, admitted
):
    def lacking(*arguments):
        item = items.question_item(*arguments) | {"answers": None, "closed_details": None}
        return item if admitted else item | {"answer_count": 0, "closed_date": None}

    def kept():
        return rows(database, "SELECT id FROM answers") + rows(database, LINKS)

    live.add(question(1, 200), question(2, 100), answer(3, 2, 99))
    live.site.close(2, NOW - DAY, [1])
    site.fetch(1, 2)
    with monkeypatch.context() as patch:
        patch.setattr("bot.sandbox.api.reading.question_item", lacking)
        site.fetch(2)
    if not admitted:
        assert kept() == []
        site.reread_after(HOUR)
    assert kept() == [(3,), (2, 1)]


@pytest.fixture
def flagged(live, app_for, indexed_history, database):
    """A new question in the queue. Returns its target, and a way to see all that it rests on."""
    live.add(*demo_history()[0], asked_again())
    Daemon(app_for()).run_once()
    ((target,),) = rows(database, "SELECT target_id FROM queue_entries WHERE flagged")

    def state():
        return (
            rows(database, "SELECT question_id, state, flagged, target_id FROM queue_entries"),
            rows(database, "SELECT question_id FROM vectors WHERE vector IS NOT NULL ORDER BY 1"),
            sorted(rows(database, LINKS)),
        )

    return target, state


def test_a_target_that_comes_back_gets_its_vector_and_its_place_again(live, flagged, site, app):
    target, state = flagged
    before, original, daemon = state(), live.site.questions[target], Daemon(app)
    size = len(app.index(SITE))
    live.site.delete(target, NOW)
    site.fetch(NEW, target)
    daemon.run_once()
    assert state()[:2] != before[:2]
    assert len(app.index(SITE)) == size - 1
    live.site.questions[target] = original
    live.sandbox.clock.advance(HOUR)
    daemon.run_once()
    assert state() == before
    assert len(app.index(SITE)) == size


@pytest.mark.usefixtures("database_url")
@pytest.mark.parametrize("target_is_back", [False, True])
def test_what_the_first_release_lost_is_mended(
    live, flagged, site, database, app_for, target_is_back
):
    target, state = flagged
    live.add(question(8001, 900), question(8002, 800))
    live.add(question(8003, 700, body='<a href="https://askubuntu.com/q/8001">See</a>'))
    live.site.close(8002, NOW - DAY, [8001])
    site.fetch(8001, 8002, 8003)
    Daemon(app_for()).run_once()
    before = state()
    with database.write() as connection:
        stored = posts.by_id(connection, SITE, [target])[target]
        posts.mark_deleted(connection, SITE, [target], NOW)
        changed_targets.refresh(connection, SITE, [target])
        if target_is_back:
            posts.save_questions(connection, SITE, [stored], NOW, imported=False)
        connection.exec_driver_sql("UPDATE questions SET live = false")
        connection.exec_driver_sql("DELETE FROM links WHERE target_id = 8001")
        set_back(connection, "0003")
    assert all(now != then for now, then in zip(state(), before, strict=True))
    live.sandbox.clock.advance(60)
    Daemon(app_for()).run_once()
    assert state() == before
    assert rows(database, "SELECT * FROM rechecks") == []
