"""How long the queue and a review take to serve, with few suggestions stored and with a million.

    python -m benchmarks.pages DUMPS

The originals are windowsphone's. The matched questions repeat its text under new ids, with random
targets, confidences and vectors. All of them are live and open, which is the queue's worst case.
"""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import requests
import typer
from sqlalchemy import Connection, insert, update

from bot.app import App, open_app
from bot.cli.printing import print_table
from bot.config import Settings
from bot.domain import END_OF_TIME, Question, Relation, Span
from bot.jobs.importing.dump_import import ingest
from bot.reporting import Reporter
from bot.serving import serve_on_loopback
from bot.stackexchange.dump import Dump
from bot.store.content import posts, vectors
from bot.store.review import entries, originals
from bot.store.tables import matches, questions, suggestions
from bot.web.app import create_app

_SITE = "windowsphone"
_SIZES = (1000, 100_000)  # questions, with ten suggestions each
_FIRST_ID = 1_000_000
_BATCH = 1000
_REQUESTS = 100
_PAGES: dict[str, Callable[[int], str]] = {
    "Queue": lambda _: "/",
    "Other questions, page 20": lambda _: "/?tab=other&page=20",
    "Any state, a common tag": lambda _: "/?tab=other&state=all&tag=apps",
    "A tag that none has": lambda _: "/?tab=other&tag=none-has-it",
    "Review": lambda size: f"/review/{_SITE}/{_FIRST_ID + random.randrange(size)}",
    "Next review, with its redirect": lambda _: "/review",
}


def main(dumps: Path) -> None:
    random.seed(0)
    with ExitStack() as stack:
        addresses = {size: stack.enter_context(_served(dumps, size)) for size in _SIZES}
        session = stack.enter_context(requests.Session())
        rows = []
        for name, path in _PAGES.items():
            taken: dict[int, list[float]] = {size: [] for size in _SIZES}
            for _ in range(_REQUESTS):
                for size, address in addresses.items():
                    start = time.perf_counter()
                    session.get(address + path(size)).raise_for_status()
                    taken[size].append(1000 * (time.perf_counter() - start))
            few, many = (statistics.quantiles(taken[size], n=20)[-1] for size in _SIZES)
            rows.append([name, f"{few:.0f}", f"{many:.0f}", f"{many / few:.1f}×"])
    print_table(["95th percentile, ms", *(f"{10 * size:,}" for size in _SIZES), "Ratio"], rows)


@contextmanager
def _served(dumps: Path, size: int) -> Iterator[str]:
    with (
        tempfile.TemporaryDirectory() as folder,
        open_app(Settings(), Path(folder)) as app,
    ):
        ingest(app.database, _SITE, Dump.open(dumps / f"{_SITE}.7z"), Reporter())
        _fill(app, size)
        pages = create_app(app)
        with serve_on_loopback(pages) as address:
            yield address


def _fill(app: App, size: int) -> None:
    with app.database.write() as connection:
        real = list(posts.by_id(connection, _SITE, posts.dates(connection, _SITE, Span())).values())
        popular = list(originals.most_duplicated(connection, _SITE, 100, 0))
        made = [replace(random.choice(real), id=_FIRST_ID + n, closed_at=None) for n in range(size)]
        for start in range(0, size, _BATCH):
            _store_matched(connection, made[start : start + _BATCH], popular)
        # Or a review would ask the site for them.
        connection.execute(update(questions).values(seen_at=END_OF_TIME))
        for start in range(0, len(everyone := real + made), _BATCH):
            some = everyone[start : start + _BATCH]
            noise = np.random.default_rng(start).normal(0, 0.05, (len(some), 384)).astype("f4")
            vectors.save(connection, _SITE, app.models.encoding().key, some, noise, noise)


def _store_matched(connection: Connection, asked: list[Question], popular: list[int]) -> None:
    """In bulk, as `results.save` would one by one."""
    posts.save_questions(connection, _SITE, asked, 0, imported=False)
    ids = [question.id for question in asked]
    shared = {"site": _SITE, "text_hash": "", "model": "", "as_of": 0, "matched_at": 0}
    shared |= {"hindsight": False, "calibrated": True, "searched_share": 1, "flagged": False}
    connection.execute(insert(matches), [shared | {"id": id_, "question_id": id_} for id_ in ids])
    these = update(questions).where(questions.c.site == _SITE, questions.c.id.in_(ids))
    connection.execute(
        these.values(live=True, match_id=questions.c.id, matched_hash=questions.c.text_hash)
    )
    rows = []
    for id_ in ids:
        confidence = random.random() ** 8
        rows += [
            {"site": _SITE, "question_id": id_, "rank": rank, "target_id": target}
            | {"confidence": confidence / rank, "flagged": rank == 1 and confidence > 0.4}
            | {"relation": random.choice(list(Relation)), "target_answered": True}
            | {f"p_{relation}": 0.25 for relation in Relation}
            for rank, target in enumerate(random.sample(popular, 10), 1)
        ]
    connection.execute(insert(suggestions), rows)
    entries.refresh(connection, _SITE, ids)


if __name__ == "__main__":
    typer.run(main)
