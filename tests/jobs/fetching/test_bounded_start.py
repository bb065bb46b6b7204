"""A first start: its order, its limit, its estimate, and going on after a stop."""

import json
from itertools import islice

import pytest

from bot.config import HistorySettings
from bot.domain import DAY
from bot.jobs.fetching import plan
from bot.jobs.fetching.estimate import Estimate
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.history import fill_history
from bot.jobs.fetching.poll import poll
from tests.helpers.sites import NOW, SITE, answer, question, rows

PYTHON = range(1001, 1401)


@pytest.fixture
def site(live):
    """A python question every two days, and a few old ones that are worth more."""
    live.add(*(question(id_, 2 * (1401 - id_), tags=("python",)) for id_ in PYTHON))
    live.add(*(question(id_, 2000, tags=("python",)) for id_ in (1, 2)))
    live.add(*(question(id_, 2000, tags=("bash",)) for id_ in range(3, 9)), answer(50, 4, 1999))
    for source, original in [(1001, 2), (1002, 2), (1003, 1), (1004, 5)]:
        live.site.close(source, NOW - DAY, [original])
    live.site.wikis["python"] = (
        '<a href="https://askubuntu.com/questions/3/x">One</a> <a href="/a/50">An answer</a> '
        '<a href="/q/2">Stored</a> <a href="https://superuser.com/q/6">Elsewhere</a> '
        '<a href="/q/77">Deleted</a>'
    )


@pytest.fixture
def fill(app_for, monkeypatch):
    """Each call is a new start. It returns each page's ids."""
    monkeypatch.setattr(plan, "BEST_KNOWN", 0)

    def fill_(pages=None, tags=("python",), **history):
        app = app_for(history=history, polling={"first_poll_days": 1})
        api = connect(app.database, app.settings.api)
        poll(app.database, api, app.settings.polling, SITE, tags)
        found = fill_history(app.database, api, app.settings.history, SITE, tags)
        return [[unit.question.id for unit in page.units] for page in islice(found, pages)]

    return fill_


def stored(database):
    return {id_ for (id_,) in rows(database, "SELECT id FROM questions")}


def test_the_faq_comes_first_then_the_wiki_closures_originals_and_the_newest(site, fill):
    faq, wiki, closed, originals, recent, *_ = fill()
    assert (faq, sorted(wiki), closed, originals) == ([2, 1], [3, 4], [1004, 1003, 1002, 1001], [5])
    assert recent == list(range(1400, 1300, -1))
    assert fill() == []


def test_a_stop_after_any_page_loses_nothing_and_repeats_no_stage(site, fill, database, live):
    while fill(pages=1) not in ([], [[]]):
        pass
    fill()
    assert stored(database) == {*PYTHON, 1, 2, 3, 4, 5}
    assert len(live.requests("/tags/{tags}/faq")) == len(live.requests("/search/advanced")) == 1


def test_the_limit_is_exact_and_a_higher_one_skips_nothing(site, fill, database, live):
    fill(limit=58)
    assert stored(database) == {1, 2, 3, 4, 5, *range(1001, 1005), *range(1351, 1401)}
    live.sandbox.requests.clear()
    assert fill(limit=58) == []
    assert len(live.sandbox.requests) == 1  # the poll
    fill(limit=1000)
    assert stored(database) == {*PYTHON, 1, 2, 3, 4, 5}


def test_a_dump_takes_none_of_the_limit(site, fill, database, live, load):
    load([live.site.questions[id_] for id_ in PYTHON[:300]])
    fill(limit=100)
    assert stored(database) >= set(PYTHON)
    assert not live.requests("/tags/{tags}/faq")


def test_a_limit_leaves_each_tag_about_the_same_months(site, fill, database, live, monkeypatch):
    monkeypatch.setattr(plan, "FAQ", 0)
    monkeypatch.setattr(plan, "CLOSURES", 0)
    live.add(*(question(id_, 2 * (2401 - id_), tags=("c#",)) for id_ in range(2001, 2401)))
    fill(tags=("python", "c#"), limit=200)
    assert stored(database) == {*range(1301, 1401), *range(2301, 2401)}


def test_a_whole_site_shares_the_faq_among_its_largest_tags(live, fill):
    for tag, ids in [("apt", range(1, 2401)), ("boot", range(3001, 3901))]:
        live.add(*(question(id_, 100, tags=(tag,)) for id_ in ids))
    for id_ in range(1, 251):
        live.site.close(2000 + id_, NOW - DAY, [id_, 3000 + id_])
    fill(pages=2, tags=())
    fill(pages=1, tags=())
    asked = [(one.path, one.params["page"]) for one in live.requests("/tags/{tags}/faq")]
    assert asked == [("/tags/apt/faq", "1"), ("/tags/apt/faq", "2"), ("/tags/boot/faq", "1")]


def test_only_a_huge_site_has_a_limit_by_default():
    sizes = {"askubuntu": 420_000, "python": 2_200_000}
    assert [HistorySettings().limit_for(size) for size in sizes.values()] == [None, 100_000]
    assert HistorySettings(limit=3_000_000).limit_for(sizes["python"]) == 3_000_000


@pytest.mark.parametrize("history", [{}, {"limit": 250}])
def test_the_estimate_stores_nothing_and_is_near_what_follows(site, bot, fill, database, history):
    settings = {"history": history, "tags": ["python"]}
    estimate = json.loads(bot("estimate", "--json", **settings).out)[SITE]
    assert rows(database, "SELECT * FROM sites") == []
    assert abs(estimate["requests"] - len(fill(**history))) <= 2
    # It can't know how short the FAQ is, or how few questions are closed.
    assert len(stored(database)) - 5 <= estimate["questions"] <= len(stored(database)) + 140
    assert (estimate["size"], estimate["days"]) == (402, 1)
    ending = "stopped at its limit of 250" if "limit" in history else "complete"
    status = bot("status", **settings).out
    assert ending in status
    assert "data dump" not in status


def test_the_estimate_counts_days_by_the_quota_and_names_an_empty_tag(site, bot, live):
    live.sandbox.rules.keyless_quota = 12
    text = bot("estimate", "--tag", "python", api={"key": None}, chat={"room": None}).out
    assert "13 requests, 4 days and 3 MB" in text
    assert "Setting api.key" in text
    assert "Check the spelling" in bot("estimate", "--tag", "pyhton").out


def test_backfill_fetches_its_own_dates_and_keeps_to_the_limit_before_them(
    site, bot, database, monkeypatch
):
    monkeypatch.setattr(plan, "BEST_KNOWN", 0)
    dates = "--since", "2025-06-20", "--until", "2025-06-22"
    settings = {"history": {"limit": 18}, "tags": ["python"]}
    assert "matched 1 " in bot("backfill", "--site", SITE, *dates, **settings).out
    assert stored(database) == {1, 2, 3, 4, 5, *range(1001, 1005), *range(1386, 1397)}


def test_one_of_a_thing_is_not_worded_as_several():
    last = Estimate(limit=None, fetched=0, questions=1, requests=1, days=1, megabytes=1)
    assert str(last) == "about 1 question to fetch: 1 request, under a day and 1 MB"
