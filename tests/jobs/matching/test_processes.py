import multiprocessing
import os
import signal
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bot.domain import Key
from bot.jobs.matching import backfill, capacity, processes
from bot.jobs.matching.tasks import Task
from bot.jobs.matching.workers import Workers
from bot.store.operating.key_values import KeyValueStore
from models.devices import core_count
from tests.helpers.failures import segfault_on
from tests.helpers.sites import SITE, demo_history, question, rows, wait_until, write_dump

TWO = {"workers": 2}
GB = 2**30
_WORK = processes._work


def leave_all_to_the_others(change=setattr):
    """Or the command would finish so small a job before they had started."""
    change(processes._Team, "_take", lambda team: None)


@pytest.fixture
def run(app_for, indexed_history):
    job = Workers(app_for(model=TWO), SITE).job
    return lambda tasks: processes.ThisMachine(job).map(iter(tasks), matching=False)


@pytest.fixture
def others():
    earlier = set(multiprocessing.active_children())
    return lambda: set(multiprocessing.active_children()) - earlier


def test_a_job_of_a_few_batches_starts_no_process(run, others):
    assert list(run([Task(lambda job: others())] * 7)) == [set()] * 7


def _numbered(number, job):
    return number, os.getpid()


def test_a_longer_one_neither_reads_far_ahead_nor_leaves_a_process(run, others):
    cores, tasks = core_count(), iter([Task(partial(_numbered, n)) for n in range(100)])
    results = run(tasks)
    assert (next(results)[0], len(others())) == (0, 1)
    assert tasks.__length_hint__() >= 90
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    assert (others(), core_count()) == (set(), cores)


def _read_for_a_while(job):
    with job.app.database.read() as connection:
        connection.exec_driver_sql("SELECT count(*) FROM questions").all()
        time.sleep(0.1)


@pytest.mark.slow
def test_readers_that_overlap_do_not_make_sqlites_log_grow(app_for, indexed_history, monkeypatch):
    monkeypatch.setattr(processes, "_ROUND", 4)
    leave_all_to_the_others(monkeypatch.setattr)
    app, tasks = app_for(model={"workers": 3}), iter([Task(_read_for_a_while)] * 60)
    for number, _ in enumerate(processes.ThisMachine(Workers(app, SITE).job).map(tasks, True)):
        KeyValueStore(app.database).put(Key("large"), str(number % 10) * 2**20)
    assert Path(f"{app.database}-wal").stat().st_size < 30 * 2**20


def _threads(job):
    time.sleep(0.02)
    counts = {core_count(), *(pool["num_threads"] for pool in threadpool_info())}
    return os.getpid(), *counts


@pytest.mark.slow
def test_the_command_and_the_others_share_the_tasks_and_the_cores(run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    seen = set()
    with threadpool_limits(2):
        for one in run([Task(_threads)] * 10_000):
            if len(seen := seen | {one}) == 2:
                break
    assert [one[1:] for one in seen] == [(1,), (1,)]


def _work_after_ctrl_c(*given):
    os.kill(os.getpid(), signal.SIGINT)
    _WORK(*given)


@pytest.mark.slow
def test_ctrl_c_does_not_reach_a_worker_that_is_starting(run, monkeypatch):
    monkeypatch.setattr(processes, "_work", _work_after_ctrl_c)
    assert any(pid != os.getpid() for pid, *_ in run([Task(_threads)] * 10_000))
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def _fail_in_a_worker(number, job):
    if multiprocessing.current_process().daemon:
        if number == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 5:
            raise OSError("It passes.")
    return number, os.getpid()


@pytest.mark.slow
def test_what_a_worker_loses_is_redone_and_it_is_replaced(run, others, monkeypatch, caplog):
    leave_all_to_the_others(monkeypatch.setattr)
    tasks = [Task(partial(_fail_in_a_worker, n), is_suspect=n == 7) for n in range(9)]
    numbers, workers = zip(*run(tasks), strict=True)
    assert numbers == tuple(range(9))
    assert [n for n in numbers if workers[n] == os.getpid()] == [2, 5, 7]
    assert (len(set(workers)), caplog.text.count("was lost"), others()) == (4, 2, set())


@pytest.mark.slow
def test_several_processes_store_what_one_does(bot, tmp_path, database, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.backfill._BATCH", 2)
    monkeypatch.setattr("bot.jobs.matching.embed._BATCH", 8)
    monkeypatch.setattr("bot.jobs.matching.embed_answers._BATCH", 8)
    leave_all_to_the_others(monkeypatch.setattr)
    dump = write_dump(tmp_path / "dump", *demo_history())
    assert bot("import", dump, "--site", SITE, model=TWO).code == 0

    def stored(**model):
        command = "backfill", "--site", SITE, "--offline", "--rematch", "--since", "2025-01-01"
        outcome = bot(*command, model=model)
        assert (outcome.code, "was lost" in outcome.err) == (0, False)
        chosen = "question_id, rank, target_id, relation, flagged, answer_id, confidence"
        found = rows(database, f"SELECT {chosen} FROM suggestions")
        passages = rows(database, "SELECT answer_id, vectors FROM answer_vectors ORDER BY 1")
        return {row[:-1]: row[-1] for row in found}, passages

    several, passages = stored(**TWO)
    assert min(len(several), len(passages)) > 64
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE vectors SET text_hash = 'to embed again'")
        connection.exec_driver_sql("DELETE FROM answer_vectors")
        connection.exec_driver_sql("DELETE FROM memos WHERE key LIKE 'answers embedded%'")
    assert stored(workers=1) == (pytest.approx(several, abs=1e-5), passages)


def _work_until_poisoned(*given):
    segfault_on("matcher", "Poison")
    _WORK(*given)


def _poison_every_process():
    segfault_on("matcher", "Poison")
    backfill._BATCH, processes._work, processes._FEWEST_TASKS = 2, _work_until_poisoned, 1
    leave_all_to_the_others()


@pytest.mark.slow
def test_a_question_that_kills_every_process_is_set_aside(load, start, database):
    load([question(id_, 50 - id_, "Poison" if id_ == 5 else None) for id_ in range(1, 9)])
    command = "backfill", "--site", SITE, "--offline"
    ends = [start(*command, first=_poison_every_process, model=TWO).end() for _ in range(4)]
    assert ends == [-signal.SIGSEGV] * 3 + [0]
    errors = dict(rows(database, "SELECT question_id, error FROM matches"))
    reason = "the process died 3 times while working on it"
    assert errors == dict.fromkeys(range(1, 9)) | {5: reason}


def _work_for_ever(*given):
    processes.open_app = lambda *_: print("Working", flush=True) or time.sleep(1000)
    _WORK(*given)


def _wait_for_a_busy_worker():
    os.setpgrp()
    # As at a terminal. Tests that were started in the background would ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    backfill._BATCH, processes._work = 1, _work_for_ever
    leave_all_to_the_others()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number", "code"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGKILL, -9),
    ],
)
def test_a_busy_worker_ends_with_the_command(load, start, send, number, code):
    load([question(id_, 50 - id_) for id_ in range(1, 9)])
    command = "backfill", "--site", SITE, "--offline"
    process = start(*command, first=_wait_for_a_busy_worker, model=TWO)
    wait_until(lambda: "Working" in process.output)
    (worker,) = psutil.Process(process.pid).children()
    send(process.pid, number)
    assert (process.end(), "Traceback" in process.output) == (code, False)
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    ("cores", "free", "on_gpu", "most", "count"),
    [
        (2, 64 * GB, False, 99, 2),
        (16, 64 * GB, False, 99, 16),
        (16, 64 * GB, False, 5, 4),
        (16, 64 * GB, True, 99, 4),
        (16, 8 * GB, False, 99, 8),
        (16, GB // 2, False, 99, 1),
    ],
)
def test_a_process_for_each_core_as_far_as_memory_and_work_go(
    app, monkeypatch, cores, free, on_gpu, most, count
):
    monkeypatch.setattr(capacity, "usable_cores", lambda: cores)
    monkeypatch.setattr(capacity, "free_bytes", lambda: free - psutil.Process().memory_info().rss)
    assert capacity.process_count(Workers(app, SITE).job, on_gpu, True, most) == count


@pytest.mark.parametrize("matching", [False, True])
def test_an_encoder_that_needs_torch_leaves_room_for_fewer(app_for, monkeypatch, matching):
    monkeypatch.setattr(capacity, "usable_cores", lambda: 16)
    monkeypatch.setattr(capacity, "free_bytes", lambda: 4 * GB - psutil.Process().memory_info().rss)
    jobs = (Workers(app_for(model={"int8": int8}), SITE).job for int8 in (None, False))
    quick, plain = (capacity.process_count(job, False, matching, 99) for job in jobs)
    assert quick > plain == 2


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/", "memory.max": "5000", "memory.stat": "anon 2000\nfile 2500"},
        {
            "own": "0::/slice/bot",
            "slice/bot/memory.max": "max",
            "slice/bot/memory.stat": "anon 100",
            "slice/memory.max": "5000",
            "slice/memory.stat": "anon 2000",
        },
        {
            "own": "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1",
            "memory/memory.limit_in_bytes": "5000",
            "memory/memory.stat": "total_cache 2500\ntotal_rss 2000",
        },
    ],
    ids=["a container", "a service", "an older container"],
)
def test_a_limit_on_memory_counts(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(capacity, "_CGROUPS", tmp_path)
    monkeypatch.setattr(capacity, "_OWN_CGROUPS", tmp_path / "own")
    assert capacity.free_bytes() == 3000
