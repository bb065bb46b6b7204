"""The compact index against exact search: on physics, and on a million vectors made from it.

Each synthetic vector keeps 0.8 of a real one's offset from the site's mean, and takes the rest
from noise with the site's covariance. The queries are real titles that neither index holds.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np
import typer

from benchmarks.resident import peak_resident, resident
from benchmarks.workbench import workbench
from bot.domain import DAY, END_OF_TIME, Question
from bot.matching.index.faiss_indexes import ExactIndex, Labels, labels_of
from bot.matching.index.site_index import SiteIndex
from bot.store.content import posts, sites, vectors
from bot.store.content.vectors import Vectors
from bot.store.engine.database import Database, open_database

SITE, ENCODER = "physics", "stored"
QUERIES, TIMED, ROUNDS, BATCH = 1000, 25, 4, 10_000
KEPT = 0.8


def main(dumps: Path, work: Path, size: int = 1_000_000) -> None:
    faiss.omp_set_num_threads(1)
    with workbench(dumps, work) as bench:
        bench.load(SITE)
        with bench.app.database.read() as connection:
            found = list(vectors.changes(connection, SITE, bench.app.models.encoding().key, 0))
    random = np.random.default_rng(0)
    real = np.concatenate([batch.vectors for batch in found])
    dates = np.concatenate([batch.dates[batch.present] for batch in found])
    order = random.permutation(len(real))
    queries, real, dates = real[order[:QUERIES]], real[order[QUERIES:]], dates[order[QUERIES:]]

    parents = random.integers(len(real), size=size - len(real))
    every = np.concatenate([real, *(_like(real, some, random) for some in _batches(parents))])
    dates = np.concatenate([dates, dates[parents] + random.integers(DAY, size=len(parents))])
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        url, stored = f"sqlite:///{scratch}/index.db", 0
        with open_database(url) as database:
            for count in (len(real), size):
                _store(database, every, dates, np.arange(stored, count))
                stored = count
                _measure(url, Path(scratch) / str(count), every[:count], dates[:count], queries)


def _batches(ids: Labels) -> list[Labels]:
    return [ids[start : start + BATCH] for start in range(0, len(ids), BATCH)]


def _like(real: Vectors, parents: Labels, random: np.random.Generator) -> Vectors:
    sample = real[random.integers(len(real), size=BATCH)]
    mean, spread = sample.mean(axis=0), np.cov(sample.T)
    noise = random.multivariate_normal(np.zeros(len(mean)), spread, len(parents), method="eigh")
    made = mean + KEPT * (real[parents] - mean) + np.sqrt(1 - KEPT**2) * noise
    made /= np.linalg.norm(made, axis=1, keepdims=True)
    return np.asarray(made.astype(vectors.STORED_TYPE), np.float32)


def _store(database: Database, every: Vectors, dates: Labels, ids: Labels) -> None:
    for some in _batches(ids):
        questions = [Question(int(id_), int(dates[id_]), "") for id_ in some]
        with database.write() as connection:
            sites.add(connection, SITE)
            posts.save_questions(connection, SITE, questions, 0, imported=True)
            vectors.save(connection, SITE, ENCODER, questions, every[some], every[some])


def _measure(url: str, folder: Path, every: Vectors, dates: Labels, queries: Vectors) -> None:
    size, context = len(every), multiprocessing.get_context("spawn")
    with context.Pool(1, maxtasksperchild=1) as fresh:
        seconds, built, building = fresh.apply(_open, (url, folder))
        _, loaded, loading = fresh.apply(_open, (url, folder))
    (snapshot,) = folder.glob("*.index")
    print(
        f"{size:,} vectors: built in {seconds:.0f} s with {building / 1e6:.0f} MB at most, and "
        f"{built / 1e6:.0f} MB afterwards; loaded with {loading / 1e6:.0f} MB at most. "
        f"Bytes each: {loaded / size:.0f} in memory once loaded, "
        f"{snapshot.stat().st_size / size:.0f} in the snapshot."
    )
    exact = ExactIndex.empty(every.shape[1])
    exact.add(labels_of(np.arange(size), dates), every)
    with open_database(url) as database:
        compact = SiteIndex(database, SITE, ENCODER, folder)
        for share in (1, 0.1, 0.01):
            before = END_OF_TIME if share == 1 else int(np.quantile(dates, share))
            _compare(compact, exact, every, np.flatnonzero(dates < before), before, queries)


def _compare(
    compact: SiteIndex,
    exact: ExactIndex,
    every: Vectors,
    ids: Labels,
    before: int,
    queries: Vectors,
) -> None:
    _, truth = faiss.knn(queries, every[ids], 10, faiss.METRIC_INNER_PRODUCT)
    found = [compact.nearest(query, 10, before) for query in queries]
    recall = np.mean([np.isin(ids[rows], got) for rows, got in zip(truth, found, strict=True)])
    searches: list[Callable[[Vectors], object]] = [
        # With no date to test, exact search gets FAISS's bare scan.
        (lambda query: exact.faiss.index.search(query[None], 10))
        if before == END_OF_TIME
        else (lambda query: exact.search(query[None], 10, np.array([before]))),
        lambda query: compact.nearest(query, 10, before),
    ]
    rounds = queries[: ROUNDS * TIMED].reshape(ROUNDS, TIMED, -1)
    slow, fast = np.min([[_milliseconds(one, some) for one in searches] for some in rounds], axis=0)
    print(
        f"  as of the oldest {len(ids) / len(every):4.0%}: recall@10 {recall:.3f}; {fast:.2f} ms "
        f"against exact search's {slow:.1f} ms, {slow / fast:.1f}×",
        flush=True,
    )


def _milliseconds(search: Callable[[Vectors], object], queries: Vectors) -> float:
    started = time.process_time()
    for query in queries:
        search(query)
    return 1000 * (time.process_time() - started) / len(queries)


def _open(url: str, folder: Path) -> tuple[float, int, int]:
    """The seconds it takes to get the index, and the bytes it adds: to stay, and at most."""
    faiss.omp_set_num_threads(1)
    with open_database(url) as database:
        before, started = resident(), time.process_time()
        index = SiteIndex(database, SITE, ENCODER, folder)
        index.catch_up()
        return time.process_time() - started, resident() - before, peak_resident() - before


if __name__ == "__main__":
    typer.run(main)
