import gc
import sys
import threading
import weakref

import pytest
from flask import Flask

from bot import garbage
from bot.daemon.daemon import Daemon
from bot.jobs.matching.processes import ThisMachine
from bot.jobs.matching.tasks import Task
from bot.jobs.matching.workers import Workers
from bot.serving import serve_on_loopback
from tests.helpers.sites import SITE, wait_until

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 12), reason="the fault is Python 3.11's")


class Cycle:
    def __init__(self):
        self.me = self


def threads_that_collect():
    names = set()

    def note(*_):
        names.add(threading.current_thread().name)

    gc.callbacks.append(note)
    try:
        last = weakref.ref([Cycle() for _ in range(10_000)][-1])
        wait_until(lambda: last() is None)
    finally:
        gc.callbacks.remove(note)
    return names


@pytest.fixture(autouse=True)
def _whole_collections(monkeypatch):
    monkeypatch.setattr(garbage, "_WHOLE_SECONDS", 0)


def test_no_allocation_collects_while_pages_are_served():
    with serve_on_loopback(Flask(__name__)):
        assert threads_that_collect() == {"garbage"}
    assert gc.isenabled()


def test_nor_while_threads_feed_worker_processes(app_for, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.processes._Team._start", lambda team: None)
    workers = Workers(app_for(model={"workers": 2}), SITE)
    gc.enable()  # The sandbox's server has turned it off.
    tasks = iter([Task(lambda job: threads_that_collect())] * 8)
    assert next(ThisMachine(workers.job).map(tasks, matching=False)) == {"garbage"}


def test_nor_from_the_daemons_first_job_on(app):
    daemon = Daemon(app)
    gc.enable()  # The sandbox's server has turned it off.
    with daemon.running():
        assert threads_that_collect() == {"garbage"}
