"""One daemon watches a tag of one site and all of another, from one settings file."""

import json
import logging
import threading

import pytest

from bot.daemon.daemon import Daemon
from bot.daemon.steps import Steps
from bot.domain import DAY, HOUR
from bot.jobs.attempts import NoRetry
from bot.jobs.fetching.fetch import connect
from bot.sandbox import PlayedSite
from tests.helpers.sites import (
    LOCK_AGAIN,
    LOCK_BODY,
    NEW,
    NOW,
    SITE,
    answer,
    asked_again,
    question,
    rows,
    wait_until,
)

OTHER, LIMIT = "stackoverflow", 30
SORTING = "How do I sort a dictionary by value?"


@pytest.fixture(autouse=True)
def _no_stage_of_the_highest_scored(monkeypatch):
    monkeypatch.setattr("bot.jobs.fetching.plan.BEST_KNOWN", 0)


def test_each_site_keeps_to_its_own_settings_and_limit(live, app_for, bot, caplog):
    live.add(question(1, 900, LOCK_AGAIN, body=LOCK_BODY, tags=("apt",)), answer(500, 1, 899))
    live.add(*(question(id_, 100 + id_, tags=("boot",)) for id_ in range(2, 42)), asked_again())
    other = live.sandbox.sites[OTHER] = PlayedSite(OTHER, [], [answer(500, 1, 899)])
    for one in (
        question(1, 900, SORTING, tags=("python",)),
        question(2, 900, tags=("regex",)),
        *(question(id_, id_ + 40, tags=("python",)) for id_ in range(10, 210)),
        *(question(id_, id_ - 300, tags=("java",)) for id_ in range(300, 400)),
        question(NEW, -0.01, SORTING, tags=("python",)),
    ):
        other.add(one)
    other.close(209, NOW - DAY, [1])
    other.close(208, NOW - DAY, [2])
    live.sandbox.rules.key_quota = 10_000
    entry = {"name": OTHER, "tags": ["python"], "history": {"limit": LIMIT}}
    settings = {"sites": [entry, SITE], "polling": {"interval_seconds": 60}}
    caplog.set_level(logging.INFO)

    app = app_for(**settings)
    with Daemon(app).running():
        wait_until(lambda: live.room() and "stopped at its limit" in caplog.text)
    assert f"History of {OTHER}: about {LIMIT} questions to fetch" in caplog.text
    live.sandbox.clock.advance(HOUR)
    assert bot("run", "--once", **settings).code == 0

    def stored(site):
        found = rows(app.database, f"SELECT id FROM questions WHERE site = '{site}'")
        return {id_ for (id_,) in found}

    assert stored(SITE) == live.site.questions.keys()
    # The FAQ's question, the closures and the newest fill the limit. An original comes on top.
    assert stored(OTHER) == {1, 208, 209, *range(10, 7 + LIMIT), 2, NEW}
    on_whole_site, on_tag = live.room()
    assert (f"askubuntu.com/q/{NEW}" in on_whole_site, "askubuntu.com/q/1)" in on_whole_site) == (
        True,
        True,
    )
    assert "stackoverflow.com/q/1)" in on_tag
    report = json.loads(bot("status", "--json", **settings).out)["sites"]
    assert [report[site]["history_progress"]["requests"] for site in (SITE, OTHER)] == [0, 0]

    assert not any(one.error_id or one.broke_backoff for one in live.sandbox.requests)


def test_the_sites_take_turns_with_a_small_quota_and_leave_enough_for_watching(live, app_for):
    asked = [question(id_, 40 + id_, tags=("python",)) for id_ in range(1, 900)]
    live.sandbox.sites |= {site: PlayedSite(site, asked) for site in (SITE, OTHER)}
    live.sandbox.rules.keyless_quota = quota = 60
    entries = [{"name": OTHER, "tags": ["python"]}, SITE]
    app = app_for(sites=entries, api={"key": None})
    steps = Steps(app, connect(app.database, app.settings.api), [], threading.Event())
    for site in app.settings.sites:
        steps.poll(site)
    assert steps.fetch_history(NoRetry(), app.settings.sites)

    counts = dict(rows(app.database, "SELECT site, count(*) FROM questions GROUP BY site"))
    assert all(100 <= counts[site] < len(asked) for site in (SITE, OTHER))
    pace = steps.pace()
    a_days_watching = 2 * DAY / pace.poll_seconds + 2 * DAY / pace.reread_seconds
    assert len(live.sandbox.requests) + a_days_watching <= quota
