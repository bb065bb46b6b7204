import multiprocessing
import os
import signal
from dataclasses import replace

import pytest

from bot.errors import UserError
from bot.jobs.matching.processes import local_workers
from bot.matching.query import Query
from tests.helpers.sites import SITE, demo_history, question, write_dump

pytestmark = pytest.mark.slow

TWO = {"workers": 2}


def test_several_processes_store_what_one_does(bot, tmp_path, database, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.backfill._BATCH", 3)
    monkeypatch.setattr("bot.jobs.matching.embed._BATCH", 16)
    dump = write_dump(tmp_path / "dump", *demo_history())
    assert bot("import", dump, "--site", SITE, model=TWO).code == 0

    def exported(**model):
        command = "backfill", "--site", SITE, "--offline", "--rematch", "--since", "2025-03-01"
        assert bot(*command, model=model).code == 0
        rows = [
            line.split(",")
            for line in bot("export", "--site", SITE, "--format", "csv").out.splitlines()[1:]
        ]
        return {tuple(row[:5]): float(row[5]) for row in rows}

    several = exported(**TWO)
    assert len(several) > 100
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE vectors SET text_hash = 'to embed again'")
    assert several == pytest.approx(exported(), abs=1e-4)


def test_a_bad_question_is_set_aside_and_a_dead_worker_ends_the_job(app_for, indexed_history):
    asked = question(1000, 0, "Wifi is gone")
    broken = replace(asked, id=1001, body=b"\xff is no text")
    others = set(multiprocessing.active_children())
    with (
        pytest.raises(UserError, match="Run this again to resume"),
        local_workers(app_for(model=TWO), SITE) as workers,
    ):
        matches = next(workers.match([[*map(Query.when_asked, (broken, asked))]], {}))
        assert [bool(match.error) for match in matches] == [True, False]
        for worker in set(multiprocessing.active_children()) - others:
            os.kill(worker.pid, signal.SIGKILL)
        next(workers.embed([[asked]]))
    assert set(multiprocessing.active_children()) <= others
