import signal
from dataclasses import replace

import pytest
import yaml

from bot.domain import Span
from bot.jobs.matching.backfill import backfill
from bot.jobs.matching.reopening import reopen
from bot.jobs.matching.workers import Workers
from bot.reporting import Reporter
from bot.store.content import vectors
from bot.store.review import matches as results
from bot.store.review.matches import Backlog
from tests.helpers.failures import kill_inside_the_second_batch
from tests.helpers.process import BotProcess
from tests.helpers.sites import SITE, question

EVERYTHING = Backlog(SITE, Span(), [], hindsight=False)
SMALL_SITE = [question(id_, 50 - id_, f"Why does step {id_} fail?") for id_ in range(1, 13)]


def stored(database):
    with database.read() as connection:
        return {one.match.question.id: one.match for one in results.every(connection, SITE, Span())}


def confidences(database):
    return {
        (id_, one.target_id): one.confidence
        for id_, match in stored(database).items()
        for one in match.suggestions
    }


@pytest.mark.slow
def test_a_killed_backfill_resumes_and_loses_nothing(bot, load, live, database, data, tmp_path):
    load(SMALL_SITE)
    config = tmp_path / "child.yaml"
    config.write_text(yaml.safe_dump(live.values()))
    command = ("backfill", "--site", SITE, "--offline")
    options = ("--config", config, "--data", data)
    process = BotProcess(tmp_path / "log", *options, *command, first=kill_inside_the_second_batch)
    assert process.end() == -signal.SIGKILL
    assert len(stored(database)) == 4
    resumed = bot(*command)
    assert ("matched 8 " in resumed.out, "Indexing" in resumed.err) == (True, False)
    after_the_kill = confidences(database)
    bot(*command, "--rematch")
    assert after_the_kill == pytest.approx(confidences(database), abs=1e-3)


def test_others_can_write_while_the_models_work(load, app, app_for, monkeypatch):
    monkeypatch.setattr("bot.store.engine.database._LOCK_WAIT_SECONDS", 0)
    # No other test has these titles, so no cache spares the encoder its passes.
    load([replace(one, title=f"Is the lock free at step {one.id}?") for one in SMALL_SITE])
    daemons, writes = app_for().database, []

    network = app.encoder().network
    read = network.read

    def write_and_read(*arguments):
        with daemons.write():
            writes.append(1)
        return read(*arguments)

    monkeypatch.setattr(network, "read", write_and_read)
    assert backfill(app, EVERYTHING, Reporter()).matched == len(SMALL_SITE)
    assert len(writes) >= 2


def test_a_rematch_that_was_stopped_while_reopening_is_finished(load, app, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.reopening._STEP", 5)
    load(SMALL_SITE)
    backfill(app, EVERYTHING, Reporter())
    real = Backlog.reopen

    def only_the_first_step(backlog, connection):
        if backlog.span.since:
            raise KeyboardInterrupt
        real(backlog, connection)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Backlog, "reopen", only_the_first_step)
        reopen(app.database, EVERYTHING)
    with app.database.read() as connection:
        assert EVERYTHING.count(connection) == 5
    assert [backfill(app, EVERYTHING, Reporter()).matched for _ in range(2)] == [12, 0]


def test_the_way_of_a_gpu_gives_the_same_results(load, app, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.backfill._GPU_BATCH", 2)
    monkeypatch.setattr("bot.jobs.matching.embed._GPU_BATCH", 2)
    load(SMALL_SITE)
    workers = Workers(app, SITE)
    workers.on_gpu = True
    assert backfill(app, EVERYTHING, Reporter(), workers).matched == len(SMALL_SITE)
    together = confidences(app.database)
    reopen(app.database, EVERYTHING)
    backfill(app, EVERYTHING, Reporter())
    assert together == pytest.approx(confidences(app.database), abs=1e-3)


def test_batches_are_of_like_subject_unless_the_order_decides_a_flag(load, app, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.backfill._BATCH", 3)
    monkeypatch.setattr("bot.jobs.matching.backfill._WINDOW", 6)
    titles = ["Why does my battery drain on day {}?", "How do I set ringtone {} for a contact?"]
    load([question(id_, 50 - id_, titles[id_ % 2].format(id_)) for id_ in range(1, 13)])
    batches, save = [], results.save

    def note_and_save(connection, site, found, live):
        batches.append([one.question.id for one in found])
        save(connection, site, found, live)

    monkeypatch.setattr(results, "save", note_and_save)
    backfill(app, EVERYTHING, Reporter())
    assert sorted(batches[:2]) == [[11, 9, 7], [12, 10, 8]]
    assert sorted(batches[2:]) == [[5, 3, 1], [6, 4, 2]]
    batches.clear()
    backfill(app, replace(EVERYTHING, hindsight=True), Reporter())
    in_hindsight = [id_ for batch in batches for id_ in batch]
    assert len(batches) > 1 and in_hindsight == sorted(in_hindsight, reverse=True)


def test_no_bad_question_stops_a_backfill(load, app):
    nested = "<div>" * 5000 + "deep" + "</div>" * 5000
    readable = [
        ("?", "<pre><code>" + "0x00 {}; " * 50 + "</code></pre>"),
        ("Look", '<img src="screen.png">'),
        ("Почему не работает 無線 🙂", "<p>لماذا لا يعمل؟</p>"),
        ("x" * 30_000, "<p>" + "word " * 6000 + "</p>"),
        ("Nested", nested),
        ("[closed]", "<p>Only a body.</p>"),
    ]
    blank = [(" ", ""), ("[closed]", '<img src="screen.png">'), (" ", nested)]
    bad = [
        question(100 + number, 20 - number, title, body=body)
        for number, (title, body) in enumerate(blank + readable)
    ]
    load([*SMALL_SITE[:2], *bad])
    backfill(app, EVERYTHING, Reporter())
    matches = [stored(app.database)[one.id] for one in bad]
    outcomes = [(match.error, bool(match.suggestions)) for match in matches]
    assert outcomes == [("the question has no text", False)] * 3 + [(None, True)] * 6
    assert all(0 <= confidence <= 1 for confidence in confidences(app.database).values())
    with app.database.read() as connection:
        assert vectors.count_lacking(connection, SITE, app.encoding(SITE).key) == 0
