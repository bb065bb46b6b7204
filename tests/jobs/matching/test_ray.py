import os
import shutil
import signal
import socket
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from bot.cli.signals import exit_on_sigterm
from bot.config import Settings
from bot.domain import Span, timestamp
from bot.errors import UserError
from bot.jobs.matching.backfill import backfill

# Ray comes by way of the product, which sets the environment that Ray reads on import.
from bot.jobs.matching.cluster.driver import _for_workers, cluster, ray
from bot.jobs.matching.cluster.plan import Place, plan
from bot.jobs.matching.cluster.pool import Pool
from bot.jobs.matching.cluster.worker import Assignment, Worker, release
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.store.content import sites
from bot.store.review import matches as results
from bot.store.review.matches import Backlog
from models.manifest import SHIPPED, Manifest
from tests.helpers.sites import SITE, demo_history, everything, question
from tests.jobs.matching.ray_nodes import two_nodes

SINCE = "2025-01-01"
RECENT = Span(timestamp(SINCE))
GB = 2**30


@pytest.fixture(scope="module")
def nodes():
    with two_nodes() as nodes:
        yield nodes


@pytest.fixture
def joined(nodes):
    with ray.init(nodes.address, log_to_driver=False):
        yield


def living_actors():
    return [actor for actor in ray._private.state.actors().values() if actor["State"] == "ALIVE"]


def stored(database):
    with database.read() as connection:
        return {one.match.question.id: one.match for one in results.every(connection, SITE, RECENT)}


def assert_same(found, expected):
    assert len(found) > 20
    assert found.keys() == expected.keys()
    assert any(one.answer_id for match in found.values() for one in match.suggestions)
    for id_, match in found.items():
        ours, theirs = ({s.target_id: s for s in m.suggestions} for m in (match, expected[id_]))
        assert ours.keys() == theirs.keys()
        assert (match.model, match.flagged) == (expected[id_].model, expected[id_].flagged)
        for target, one in ours.items():
            assert one.answer_id == theirs[target].answer_id
            assert one.confidence == pytest.approx(theirs[target].confidence, abs=1e-3)
            assert one.probabilities == pytest.approx(theirs[target].probabilities, abs=1e-3)


def give_the_site_its_own_model(app):
    folder = app.models.folder(SITE, "own")
    shutil.copytree(SHIPPED, folder)
    replace(Manifest.load(folder), name="own").save(folder)
    with app.database.write() as connection:
        sites.change(connection, SITE, model="own")


class Killer(Reporter):
    """Kills a worker once the first matches are stored."""

    killed = None

    @contextmanager
    def task(self, description, total):
        def advance(count):
            if description.startswith("Matching") and not self.killed:
                self.killed = living_actors()[0]["Pid"]
                os.kill(self.killed, signal.SIGKILL)

        yield advance


@pytest.mark.slow
def test_two_nodes_agree_with_one_process_though_a_worker_is_killed(
    nodes, load, app, bot, monkeypatch, caplog
):
    monkeypatch.setattr("bot.jobs.matching.backfill._BATCH", 3)
    monkeypatch.setattr("bot.jobs.matching.embed._BATCH", 16)
    load(*demo_history())
    give_the_site_its_own_model(app)
    app.encoder()  # Workers find it downloaded.
    with exit_on_sigterm(), cluster(nodes.address, app, SITE, Reporter()) as workers:
        assert signal.getsignal(signal.SIGTERM).__module__ == exit_on_sigterm.__module__
        deadline = time.monotonic() + 300
        while len({actor["Address"]["NodeID"] for actor in living_actors()}) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        backfill(app, Backlog(SITE, RECENT, [], False), Killer(), workers)
        assert "A Ray worker was lost" in caplog.text

        before, asked = everything(app.database), question(1000, 0, "Wifi is gone")
        assert len(list(workers.embed([[asked]]))) == 1
        assert next(workers.match([[Query.when_asked(asked)]], {}))[0].suggestions
        broken = replace(asked, id=1001, body=b"\xff is no text")
        (readable, *_), reasons = next(workers.embed([[broken, asked]]))
        assert (readable, list(reasons)) == ([asked], [broken])
        matches = next(workers.match([list(map(Query.when_asked, (broken, asked)))], {}))
        assert [bool(match.error) for match in matches] == [True, False]
        assert everything(app.database) == before
    on_ray = stored(app.database)

    with app.database.write() as connection:
        connection.exec_driver_sql("UPDATE vectors SET text_hash = 'to embed again'")
        connection.exec_driver_sql("DELETE FROM memos WHERE key LIKE 'answers embedded%'")
    options = ("--site", SITE, "--offline", "--rematch", "--since", SINCE)
    assert bot("backfill", *options).code == 0
    assert_same(on_ray, stored(app.database))
    assert {match.model for match in on_ray.values()} == {"own"}


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_command_works_on_postgresql(nodes, database_url, indexed_history, database, bot):
    command = ("backfill", "--site", SITE, "--offline", "--rematch", "--since", SINCE)
    assert "Ray workers on CPUs: 2." in bot(*command, "--ray", nodes.address).err
    on_ray = stored(database)
    bot(*command)
    assert_same(on_ray, stored(database))


def small_pool(starts=True):
    @ray.remote
    class Doubler:
        def start(self):
            if not starts:
                os._exit(1)

        def double(self, number):
            if number < 0:
                os._exit(1)
            time.sleep(0.1 * (number % 3))
            return 2 * number

    pool = Pool(lambda place: Doubler.options(num_cpus=1).remote(), [Place(1, 0, 0)] * 2)
    return lambda numbers: pool.map(lambda actor, number: actor.double.remote(number), numbers)


@pytest.mark.slow
def test_workers_that_cannot_start_or_keep_dying_end_in_an_error(joined, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.cluster.pool._ATTEMPTS", 2)
    with pytest.raises(UserError, match="workers can't start"):
        list(small_pool(starts=False)([1]))
    with pytest.raises(UserError, match="workers keep dying"):
        list(small_pool()([-1]))


@pytest.mark.slow
def test_results_keep_their_order_when_a_node_leaves(nodes, joined):
    numbers = iter(range(30))
    doubled = small_pool()(numbers)
    assert next(doubled) == 0
    assert numbers.__length_hint__() >= 25
    nodes.kill_second()
    try:
        assert list(doubled) == list(range(2, 60, 2))
    finally:
        nodes.add()


def node(cpus, gpus=0, memory=64 * GB, host=None, alive=True):
    return {
        "Alive": alive,
        "NodeManagerHostname": host or socket.gethostname(),
        "Resources": {"CPU": cpus, "GPU": gpus, "memory": memory},
    }


def test_each_gpu_gets_some_workers_or_else_each_core_that_has_memory():
    def places(device, *nodes):
        return [(one.cpus, one.gpus) for one in plan(nodes, device, lambda _: 2 * GB, False)]

    assert places("auto", node(16, gpus=2), node(4), node(8, 8, alive=False)) == [(2, 0.25)] * 8
    assert places("auto", node(2, gpus=1)) == [(1, 0.5)] * 2
    assert places("cpu", node(2, gpus=2), node(1, host="other")) == [(1, 0)] * 3
    assert places("auto", node(16, memory=8 * GB)) == [(4, 0)] * 4


@pytest.mark.parametrize(
    ("one", "device", "cure"),
    [
        (node(4, host="other"), "auto", "PostgreSQL"),
        (node(4), "cuda", "has no GPU"),
        (node(4, memory=GB), "auto", "GB of memory"),
    ],
)
def test_a_cluster_that_cannot_work_is_refused(one, device, cure):
    with pytest.raises(UserError, match=cure):
        plan([one], device, lambda _: 2 * GB, sqlite=True)


def test_a_worker_refuses_another_release_or_database(load, database, tmp_path):
    load([question(1)])
    with database.read() as connection:
        uid = sites.get(connection, SITE).uid
    right = Assignment(
        release(),
        f"sqlite:///{database}",
        SITE,
        uid,
        None,
        Settings(),
        Manifest.load(SHIPPED).encoding,
    )
    Worker(right).start()
    for changes, cure in [
        ({"release": "0.0.1"}, "Install 0.0.1"),
        ({"site_uid": "another"}, "doesn't see this database"),
        ({"database_url": f"sqlite:///{tmp_path}/missing.db"}, "doesn't see this database"),
    ]:
        with pytest.raises(UserError, match=cure):
            Worker(replace(right, **changes)).start()
    assert not (tmp_path / "missing.db").exists()


def test_workers_are_sent_no_api_key():
    settings = _for_workers(Settings(api={"key": "secret"}, model={"device": "cuda:1"}), True)
    assert (settings.api.key, settings.model.device) == (None, "cuda")


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:10001", "127.0.0.1", ""])
def test_an_address_that_is_no_clusters_is_refused(bot, address):
    outcome = bot("backfill", "--site", SITE, "--offline", "--ray", address)
    assert (outcome.code, "not a Ray address" in outcome.err) == (1, True)


def test_an_address_where_nothing_listens_is_refused(bot, load):
    load([question(1)])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        outcome = bot("backfill", "--site", SITE, "--offline", "--ray", address)
    assert (outcome.code, f"Can't join the Ray cluster at {address}" in outcome.err) == (1, True)
