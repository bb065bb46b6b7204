"""Polling, re-reading and history, one step at a time against the sandbox."""

from itertools import islice

import pytest

from bot.config import PollingSettings
from bot.domain import DAY, HOUR
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.history import fill_history
from bot.jobs.fetching.pacing import Pace
from bot.jobs.fetching.poll import poll, reread
from bot.stackexchange.api.throttle import Quota
from tests.helpers.sites import NOW, SITE, answer, question, rows

LIVE = "SELECT id FROM questions WHERE live ORDER BY id"


class Watcher:
    def __init__(self, app):
        self.app, self.database, self.settings = app, app.database, app.settings
        self.api = connect(self.database, self.settings.api)

    def poll(self, *tags):
        poll(self.database, self.api, self.settings.polling, SITE, tags)

    def reread(self):
        reread(self.database, self.api, self.settings.polling, SITE, (), requests=1)

    def fill(self, requests=None):
        pages = fill_history(self.database, self.api, self.settings.history, SITE, ())
        return [[unit.question.id for unit in page.units] for page in islice(pages, requests)]


@pytest.fixture
def watcher(app_for):
    return Watcher(app_for())


def test_the_first_poll_reaches_back_thirty_days_of_the_sites_time(live, watcher):
    live.add(question(1, 31), question(2, 29), question(3, 0.1), question(4, -1))
    watcher.poll()
    assert rows(watcher.database, LIVE) == [(2,), (3,)]


def test_after_a_sleep_only_the_gap_is_fetched_and_a_late_question_is_caught(live, watcher):
    watcher.poll()
    live.add(question(1, 0.01), *(question(id_, -id_ / 50) for id_ in range(2, 252)))
    live.sandbox.clock.advance(7 * DAY)
    live.sandbox.requests.clear()
    watcher.poll()
    assert len(rows(watcher.database, LIVE)) == 251
    assert len(live.sandbox.requests) == 3
    assert live.sandbox.requests[0].params["fromdate"] == str(NOW - HOUR)


def test_after_an_import_only_the_gap_is_fetched_and_only_it_is_live(live, watcher, load):
    imported = [question(1, 400), question(2, 2)]
    live.add(*imported, question(3, 1))
    load(imported)
    watcher.poll()
    assert rows(watcher.database, LIVE) == [(3,)]
    assert live.sandbox.requests[-1].params["fromdate"] == str(NOW - 2 * DAY + 1 - HOUR)
    assert watcher.fill() == []


def test_an_old_dump_leaves_a_gap_that_history_fills(live, watcher, load):
    live.add(question(1, 400), question(2, 100), question(3, 1))
    load([question(1, 400)])
    watcher.poll()
    assert watcher.fill() == [[2]]
    assert rows(watcher.database, LIVE) == [(3,)]


def test_any_of_several_tags_is_watched(live, watcher):
    live.add(
        *(question(id_, 1, tags=(tag,)) for id_, tag in enumerate(["apt", "boot", "gnome"], 1))
    )
    watcher.poll("apt", "gnome")
    assert rows(watcher.database, LIVE) == [(1,), (3,)]


def test_rereading_learns_of_edits_answers_closure_deletion_and_their_undoing(live, watcher):
    live.add(*(question(id_, 2) for id_ in (1, 2, 3, 4)), answer(5, 2, -0.01))
    watcher.poll()
    live.site.edit(1, NOW + 1, title="Edited")
    live.site.close(3, NOW + 1, [1])
    live.site.delete(4, NOW + 1)
    live.sandbox.clock.advance(HOUR)
    watcher.reread()
    state = "SELECT title, closed_at > 0, deleted_at > 0 FROM questions ORDER BY id"
    assert rows(watcher.database, state) == [
        ("Edited", None, None),
        ("Question 2", None, None),
        ("Question 3", True, None),
        ("Question 4", None, True),
    ]
    assert rows(watcher.database, "SELECT question_id FROM answers") == [(2,)]
    assert rows(watcher.database, "SELECT source_id, target_id FROM links") == [(3, 1)]

    live.site.reopen(3)
    live.sandbox.clock.advance(HOUR)
    watcher.reread()
    assert rows(watcher.database, state)[2] == ("Question 3", None, None)
    assert rows(watcher.database, "SELECT * FROM links") == []


def test_history_comes_as_originals_then_the_best_known_then_the_rest(live, app_for, monkeypatch):
    monkeypatch.setattr("bot.jobs.fetching.plan.BEST_KNOWN", 100)
    live.add(*(question(id_, 1000 - id_, score=id_ if id_ < 150 else 0) for id_ in range(1, 501)))
    live.site.close(400, NOW - DAY, [200])
    settings = {"api": {"key": None}}
    watcher = Watcher(app_for(**settings))
    watcher.poll()
    closed, originals, best = watcher.fill(requests=3)
    assert (closed, originals, best) == ([400], [200], list(range(149, 49, -1)))
    advice = watcher.app.coverage(SITE).advice
    assert "without an API key" in advice
    assert "data dump" in advice

    first_restart = Watcher(app_for(**settings)).fill(requests=2)
    second_restart = Watcher(app_for(**settings)).fill()
    assert (first_restart[0][0], second_restart[0][0]) == (500, first_restart[-1][-1])
    assert len(rows(watcher.database, "SELECT id FROM questions WHERE NOT live")) == 500
    assert watcher.fill() == []


@pytest.mark.parametrize("maximum", [300, 10_000])
@pytest.mark.parametrize(("sites", "tags"), [(1, 0), (3, 0), (2, 4), (20, 0)])
@pytest.mark.parametrize("announced", [0, 18])
def test_a_days_watching_and_history_fit_the_quota(maximum, sites, tags, announced):
    pace = Pace(
        PollingSettings(), Quota(maximum, maximum), sites, sites * max(1, tags), bool(announced)
    )
    polls = sites * max(1, tags) * DAY / pace.poll_seconds
    rereads = sites * pace.requests_a_reread * DAY / pace.reread_seconds
    assert polls + rereads + announced + pace.spare_requests <= maximum
    assert pace.spare_requests > maximum / 3
    assert pace.poll_seconds >= 60


def test_a_closure_after_the_last_rereading_is_still_learned(live, watcher):
    live.add(question(1, 25), question(2, 20))
    watcher.poll()
    watcher.fill()
    live.site.close(2, NOW + 1, [1])
    live.sandbox.clock.advance(DAY)
    watcher.poll()
    watcher.fill()
    assert rows(watcher.database, "SELECT source_id, target_id FROM links") == [(2, 1)]


def test_older_open_questions_are_reread_daily_beside_many_recent_ones(live, watcher):
    live.add(question(1, 20), question(2, 20), *(question(id_, 1) for id_ in range(3, 150)))
    watcher.poll()
    live.site.close(1, NOW + 1)
    live.site.delete(2, NOW + 1)
    live.sandbox.clock.advance(DAY + 60)
    watcher.poll()
    watcher.reread()
    gone = "SELECT id FROM questions WHERE closed_at > 0 OR deleted_at > 0 ORDER BY id"
    assert rows(watcher.database, gone) == [(1,), (2,)]
