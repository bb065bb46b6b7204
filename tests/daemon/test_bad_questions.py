"""A question is set aside for its own faults, and for no others."""

import signal
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sqlalchemy.exc import DatabaseError, OperationalError

from bot.daemon.daemon import Daemon
from bot.domain import Span
from bot.errors import UserError
from bot.jobs.matching.backfill import backfill
from bot.matching.matcher import Matcher
from bot.reporting import Reporter
from bot.stackexchange.api.items import LONGEST_POST
from bot.store.content import vectors
from bot.store.operating.key_values import KeyValueStore
from bot.store.review.matches import Backlog
from tests.helpers.failures import MODEL_METHODS, segfault_on
from tests.helpers.sites import (
    NEW,
    SITE,
    answer,
    asked_again,
    demo_history,
    question,
    rows,
    wait_until,
    write_dump,
)

MATCH = Matcher.match
ERRORS = "SELECT question_id, error FROM matches ORDER BY question_id"
ODD = [
    ("", ""),
    ("Code", "<pre><code>x = 1</code></pre>"),
    ("Image", '<p><img src="https://example.org/a.png"></p>'),
    ("如何解锁软件包？", "<p>Не удалось получить блокировку</p>"),  # noqa: RUF001
    ("Long", "<p>word </p>" * 2500),
    ("Nested", "<div>" * 5000 + "x"),
]


@pytest.fixture
def cycle(live, app, indexed_history):
    live.add(*demo_history()[0], asked_again())
    return Daemon(app).run_once


@pytest.fixture
def sabotage(monkeypatch):
    """Has the encoder or the matcher fail on titles with a word in them."""

    def sabotage_(part, word, error):
        owner, name = MODEL_METHODS[part]
        usual = getattr(owner, name)

        def spoiled(self, given, *options, **named):
            found = usual(self, given, *options, **named)
            if not any(word in repr(one) for one in given):
                return found
            if error:
                raise error
            if part == "encoder":
                return found[0] * np.nan, found[1]
            return [
                replace(one, suggestions=(replace(one.suggestions[0], confidence=np.nan),))
                for one in found
            ]

        monkeypatch.setattr(owner, name, spoiled)

    return sabotage_


def test_odd_questions_are_matched_or_set_aside_with_a_reason(live, cycle, database):
    odd = [
        *ODD,
        ("Half an emoji \ud83d", "<p>\0</p>"),
        ("t" * 100_000, "x" * 2 * LONGEST_POST),
    ]
    for id_, (title, body) in enumerate(odd, NEW + 1):
        live.add(question(id_, 0.005, title or " ", body=body))
    live.add(answer(NEW + 50, NEW + 2, 0.004, "x" * 2 * LONGEST_POST))
    cycle()
    errors = dict(rows(database, ERRORS))
    assert len(errors) == 1 + len(odd)
    assert {id_: error for id_, error in errors.items() if error} == {
        NEW + 1: "the question has no text",
        NEW + 8: "it is over the limit of 500,000 characters",
    }
    for table in ("questions", "answers"):
        assert rows(database, f"SELECT max(length(body)) FROM {table}") == [(LONGEST_POST + 1,)]
    assert f"/q/{NEW})" in "".join(live.room())


def test_nor_do_they_stop_an_import_or_a_backfill(bot, database, tmp_path):
    odd = [question(id_, 9, title or " ", body=body) for id_, (title, body) in enumerate(ODD, 2)]
    dump = write_dump(tmp_path / "dump", [question(1, 10), *odd])
    assert bot("import", dump, "--site", SITE).code == 0
    assert bot("backfill", "--site", SITE, "--offline").code == 0
    errors = dict(rows(database, ERRORS))
    assert errors == dict.fromkeys(range(1, 2 + len(odd))) | {2: "the question has no text"}


@pytest.mark.parametrize("part", ["encoder", "matcher"])
@pytest.mark.parametrize("error", [RecursionError("too\ndeep"), None], ids=["raises", "NaN"])
def test_what_a_question_breaks_sets_it_aside_until_it_is_edited(
    live, cycle, database, sabotage, part, error
):
    live.add(question(NEW + 1, 0.005, "Poison"))
    sabotage(part, "Poison", error)
    cycle()
    reason = (
        "RecursionError: too deep" if error else "ValueError: array must not contain infs or NaNs"
    )
    assert rows(database, ERRORS) == [(NEW, None), (NEW + 1, reason)]
    assert len(live.room()) == 1
    live.site.edit(NEW + 1, live.sandbox.clock.now(), title="Mended")
    live.sandbox.clock.advance(60)
    cycle()
    assert rows(database, f"{ERRORS}, id")[-1] == (NEW + 1, None)


@pytest.mark.parametrize("part", ["encoder", "matcher"])
@pytest.mark.parametrize("error", [RecursionError("too deep"), None], ids=["raises", "NaN"])
def test_a_backfill_sets_it_aside_too_and_says_so(bot, load, database, sabotage, part, error):
    load([question(1, 3), question(2, 2, "Poison"), question(3, 1)])
    sabotage(part, "Poison", error)
    command = ("backfill", "--site", SITE, "--offline", "--hindsight")
    outcome = bot(*command)
    first, (_, reason), third = rows(database, ERRORS)
    assert (outcome.code, first, third) == (0, (1, None), (3, None))
    assert ("too deep" if error else "NaN") in reason
    assert f"/q/2 aside: {reason}" in outcome.err
    assert "matched 2 " in outcome.out
    assert bot(*command).code == 0
    assert len(rows(database, ERRORS)) == 3


@pytest.mark.parametrize("part", ["encoder", "matcher"])
def test_a_backfill_stops_at_a_fault_that_every_text_has(app, load, database, sabotage, part):
    load([question(1, 3), question(2, 2)])
    sabotage(part, "", RuntimeError("CUDA error"))
    with pytest.raises(RuntimeError):
        backfill(app, Backlog(SITE, Span(), [], hindsight=False), Reporter())
    assert rows(database, ERRORS) == []


def test_a_backfill_gets_past_a_question_that_keeps_crashing_it(load, start, database):
    load([question(1, 3), question(2, 2, "Poison")])
    command, crash = (
        ("backfill", "--site", SITE, "--offline"),
        partial(segfault_on, "matcher", "Poison"),
    )
    assert [start(*command, first=crash).end() for _ in range(4)] == [-signal.SIGSEGV] * 3 + [0]
    assert rows(database, ERRORS) == [
        (1, None),
        (2, "the process died 3 times while working on it"),
    ]


def test_an_unreadable_question_in_history_does_not_stop_the_indexing(
    live, app, database, sabotage
):
    live.add(*(question(id_, 100, "Poison" if id_ == 39 else None) for id_ in range(1, 41)))
    sabotage("encoder", "Poison", MemoryError())
    Daemon(app).run_once()
    assert rows(database, "SELECT count(*) FROM vectors") == [(39,)]
    with database.read() as connection:  # So the next start comes upon it again.
        assert not vectors.embedded_through(connection, SITE, app.encoding(SITE).key)


@pytest.mark.parametrize(
    ("part", "word", "error"),
    [
        ("encoder", "", RuntimeError("CUDA error")),
        ("matcher", "", RuntimeError("CUDA error")),
        ("matcher", "lock", OperationalError("SELECT", {}, Exception("database is locked"))),
        ("matcher", "lock", DatabaseError("SELECT", {}, Exception("disk image is malformed"))),
        ("matcher", "lock", OSError(28, "No space left on device")),
        ("encoder", "lock", UserError("Can't load the encoder.")),
    ],
)
def test_a_fault_that_is_not_the_questions_sets_nothing_aside(
    cycle, database, sabotage, part, word, error
):
    sabotage(part, word, error)
    with pytest.raises(type(error)):
        cycle()
    assert rows(database, ERRORS) == []


@pytest.fixture
def crashing_runs(live, start, indexed_history):
    live.add(*demo_history()[0], asked_again(), question(NEW + 1, 0.005, "Poison"))
    return lambda part, word, times: [
        start("run", "--once", first=partial(segfault_on, part, word)).end() for _ in range(times)
    ]


@pytest.mark.parametrize("part", MODEL_METHODS)
def test_a_question_that_keeps_crashing_the_process_is_set_aside(
    live, crashing_runs, database, part
):
    assert crashing_runs(part, "Poison", 4) == [-signal.SIGSEGV] * 3 + [0]
    reason = "the daemon died 3 times while working on it"
    assert rows(database, ERRORS) == [(NEW, None), (NEW + 1, reason)]
    assert len(live.room()) == 1


def test_crashes_on_every_text_set_nothing_aside(crashing_runs, database):
    assert crashing_runs("matcher", "", 3) == [-signal.SIGSEGV] * 3
    assert crashing_runs("matcher", "no such word", 1) == [0]
    assert rows(database, ERRORS) == [(NEW, None), (NEW + 1, None)]
    assert KeyValueStore(database).get("crashes") is None


def test_a_recent_question_that_was_set_aside_gets_another_try(
    live, cycle, app, database, sabotage, monkeypatch
):
    live.add(question(NEW + 1, 2, "An old lock"))
    sabotage("matcher", "lock", MemoryError())
    cycle()
    assert rows(database, "SELECT count(error) FROM matches") == [(2,)]
    monkeypatch.setattr(Matcher, "match", MATCH)
    with Daemon(app).running():
        wait_until(live.room)
    assert rows(database, "SELECT question_id FROM matches WHERE error IS NULL") == [(NEW,)]
