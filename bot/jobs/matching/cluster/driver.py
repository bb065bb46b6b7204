"""The backfill's side of the cluster. Only this process writes."""

import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import ray
from ray._private.services import canonicalize_bootstrap_address
from ray.exceptions import RayError

from bot.app import App
from bot.config import Settings
from bot.errors import UserError
from bot.jobs.matching.capacity import worker_bytes
from bot.jobs.matching.cluster.plan import Place, plan
from bot.jobs.matching.cluster.pool import Pool
from bot.jobs.matching.cluster.worker import Assignment, Files, Worker, release
from bot.jobs.matching.tasks import Job, Result, Task
from bot.jobs.matching.workers import Workers
from bot.reporting import Reporter
from bot.store.content import sites
from models.manifest import EARLIER_NAME

_CONNECT_SECONDS = 10


@contextmanager
def cluster(address: str, app: App, site: str, reporter: Reporter) -> Iterator[Workers]:
    """Its workers end with this process, however that ends."""
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        # Where nothing listens, Ray keeps trying for a quarter of an hour and ignores signals.
        host, _, port = str(canonicalize_bootstrap_address(address)).rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise UserError(
            f"Can't join the Ray cluster at {address} ({str(error).strip().splitlines()[0]}). "
            "Give the address that `ray start --head` printed, and run this on one of its nodes."
        ) from None
    signal.signal(signal.SIGTERM, on_sigterm)  # Ray puts its own in its place.
    try:
        yield Workers(app, site, runner=partial(Cluster, reporter=reporter))
    finally:
        ray.shutdown()


class Cluster:
    def __init__(self, job: Job, reporter: Reporter) -> None:
        app, site, self._job = job.app, job.site, job
        with app.database.read() as connection:
            uid = sites.get(connection, site).uid
        url, device = _database_url(app), app.settings.model.device
        places = plan(ray.nodes(), device, partial(worker_bytes, job), url.startswith("sqlite"))
        self.on_gpu = bool(places[0].gpus)
        settings = _for_workers(app.settings.for_site(site), self.on_gpu)
        assignment = Assignment(release(), url, site, uid, job.model, settings, job.encoding)
        workers: Any = ray.remote(Worker)

        def spawn(place: Place) -> Any:
            needs = {"num_cpus": place.cpus, "num_gpus": place.gpus, "memory": place.memory}
            return workers.options(**needs).remote(assignment)

        reporter.say(f"Ray workers on {'GPUs' if self.on_gpu else 'CPUs'}: {len(places)}.")
        self._pool = Pool(spawn, places)
        self._pool.wait_for_one()

    def map(self, tasks: Iterator[Task[Result]], matching: bool) -> Iterator[Result]:
        files = ray.put(self._files()) if matching else None
        return self._pool.map(lambda worker, task: worker.run.remote(task, files), tasks)

    def _files(self) -> Files:
        """The site's own model, and its indexes: others could find other neighbours."""
        app, site, model = self._job.app, self._job.site, self._job.model
        indexes = app.index(site, self._job.encoding), app.answer_index(site, self._job.encoding)
        files = [index.snapshot.file for index in indexes]
        if model and model != EARLIER_NAME:  # A worker has its own copy of that.
            files += app.models.folder(site, model).rglob("*")
        return {
            file.relative_to(app.data).as_posix(): np.fromfile(file, np.uint8)
            for file in files
            if file.is_file()
        }


def _database_url(app: App) -> str:
    url = app.settings.database_url
    if url and not url.startswith("sqlite"):
        return url
    return f"sqlite:///{Path(str(app.database)).resolve()}"


def _for_workers(settings: Settings, on_gpu: bool) -> Settings:
    """What matching needs, and none of the keys and passwords."""
    # Ray shows each worker its own GPU alone, so a GPU's number means nothing there.
    device = settings.model.device.partition(":")[0] if on_gpu else "cpu"
    model = settings.model.model_copy(update={"device": device})
    return Settings.model_construct(
        model=model, flagging=settings.flagging, tags=settings.tags, index=settings.index
    )
