"""A page that comes again a few times, and then stops coming, must not hide the real one."""

from contextlib import suppress
from itertools import count, product

import pytest

from bot.domain import DAY, Question, Span
from bot.jobs.fetching.fetch import connect, count_site, fetch_span
from bot.jobs.fetching.poll import poll
from bot.sandbox import Fault, PlayedSite
from bot.stackexchange.api import site_api
from bot.stackexchange.api.throttle import ApiUnavailable
from tests.helpers.sites import NOW, SITE, question, rows

# How many questions each day has, all in one second.
DAYS = [1, 1, 2, 1, 7, 1, 1, 3, 1]


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(site_api, "PAGE_SIZE", 3)


def by_polling(database, client, settings, site):
    poll(database, client, settings.polling, site, ())


def as_history(database, client, settings, site):
    list(fetch_span(database, client, site, "", Span(0, NOW)))


@pytest.mark.parametrize("fetch", [by_polling, as_history])
def test_wherever_it_comes_in_a_walk(live, database, fetch):
    settings, sandbox = live.settings(polling={"first_poll_days": 30}), live.sandbox
    client = connect(database, settings.api)
    dates = [NOW - (20 - day) * DAY for day, size in enumerate(DAYS) for _ in range(size)]
    for first, times in product(range(1, 8), [1, 2]):
        site, pages, spoiled = f"site{first}x{times}", count(), range(first, first + times)
        asked = [Question(id_, date, "Q") for id_, date in enumerate(dates, start=1)]
        sandbox.sites[site] = PlayedSite(site, asked)
        count_site(database, client, site)
        sandbox.faults.choose = lambda params, pages=pages, spoiled=spoiled: (
            Fault.REPEATED_PAGE if "sort" in params and next(pages) in spoiled else None
        )
        for _ in range(times + 1):
            with suppress(ApiUnavailable):
                fetch(database, client, settings, site)
                break
        stored = rows(database, f"SELECT count(*) FROM questions WHERE site = '{site}'")
        assert stored == [(len(asked),)], (first, times)


def test_when_it_is_the_short_page_of_the_poll_before(live, database):
    settings = live.settings()
    client = connect(database, settings.api)
    live.add(question(1, 0.001))
    by_polling(database, client, settings, SITE)
    live.add(question(2, -1), question(3, -2))
    live.sandbox.clock.advance(3 * DAY)
    live.sandbox.fail_next(Fault.REPEATED_PAGE, times=2)
    with suppress(ApiUnavailable):
        by_polling(database, client, settings, SITE)
    by_polling(database, client, settings, SITE)
    assert rows(database, "SELECT count(*) FROM questions WHERE live") == [(3,)]
