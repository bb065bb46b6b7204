"""Whatever is asked, however late it shows, and wherever a poll is cut short, none is missed."""

from contextlib import suppress
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.domain import DAY, HOUR, Question
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.poll import poll
from bot.sandbox import Fault, PlayedSite
from bot.stackexchange.api import site_api, throttle, transport
from bot.stackexchange.api.throttle import ApiUnavailable
from bot.store.content import progress
from tests.helpers.sites import rows

TAGS = ("apt", "boot")
FAULTS = [Fault.UNAVAILABLE, Fault.HTML, Fault.BROKEN_OFF, Fault.REPEATED_PAGE]
# Up to the overlap, less the minute for which the API's cache may hide it.
LATENESS = st.sampled_from([0, 0, 1, 59, HOUR - 60])
ROUND = st.fixed_dictionaries(
    {
        # Each is some questions in one second.
        "bursts": st.lists(
            st.tuples(st.integers(1, 8), LATENESS, st.sampled_from(TAGS)), max_size=3
        ),
        "sleep": st.sampled_from([0, 1, 30, 60, HOUR, 7 * DAY]),
        # Every request from the nth on fails.
        "trouble": st.none() | st.tuples(st.integers(0, 4), st.sampled_from(FAULTS)),
        "deletes": st.booleans(),
    }
)
SITES = (f"site{number}" for number in count())


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(rounds=st.lists(ROUND, min_size=1, max_size=4), tags=st.sampled_from([(), TAGS]))
def test_no_question_is_missed_and_the_cursor_never_goes_back(
    live, database, monkeypatch, rounds, tags
):
    # Small pages, so that a few questions make a crowded second.
    monkeypatch.setattr(site_api, "PAGE_SIZE", 3)
    monkeypatch.setattr(throttle, "_BACKOFF_MARGIN_SECONDS", 0)
    monkeypatch.setattr(transport, "UNSEEN_BACKOFF_SECONDS", 0)
    name, ids, sandbox, own = next(SITES), count(1), live.sandbox, live.settings()
    site = sandbox.sites[name] = PlayedSite(name, [])
    cursors = []

    def poll_after_a_restart(trouble=None):
        made, (start, fault) = count(), trouble or (0, None)
        sandbox.faults.choose = lambda _: fault if next(made) >= start else None
        with suppress(*[ApiUnavailable] if fault else []):
            poll(database, connect(database, own.api), own.polling, name, tags)
        with database.read() as connection:
            cursors.append([progress.polled_until(connection, name, tag) for tag in TAGS])

    poll_after_a_restart()
    for one in rounds:
        for size, lateness, tag in one["bursts"]:
            for _ in range(size):
                site.add(Question(next(ids), sandbox.clock.now() - lateness, "Q", tags=(tag,)))
        if one["deletes"] and site.questions:
            site.delete(max(site.questions) // 2 + 1, sandbox.clock.now() + 1)
        sandbox.clock.advance(one["sleep"])
        poll_after_a_restart(one["trouble"])
    sandbox.clock.advance(60)
    poll_after_a_restart()

    stored = rows(database, f"SELECT id FROM questions WHERE live AND site = '{name}'")
    assert {id_ for (id_,) in stored} >= {q.id for q in site.questions.values() if not q.deleted_at}
    for of_tag in zip(*cursors, strict=True):
        assert (list(of_tag), of_tag[-1]) == (sorted(of_tag), sandbox.clock.now())
