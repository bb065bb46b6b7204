"""Gives stored questions their vectors."""

import time
from collections.abc import Iterator
from itertools import chain

from bot.app import App
from bot.domain import Question
from bot.jobs.isolating import Reasons
from bot.jobs.workers import Embedded, ThisProcess, Workers
from bot.reporting import Reporter
from bot.sites import question_url
from bot.store import vectors
from models.manifest import Encoding

# Some seconds' work: all that an interruption can lose.
_BATCH, _GPU_BATCH = 256, 2048
_SECONDS_BEFORE_ESTIMATE = 10


def index_site(app: App, site: str, reporter: Reporter, workers: Workers | None = None) -> int:
    """Returns how many questions got a vector."""
    return index_readable(app, site, reporter, workers)[0]


def index_readable(
    app: App, site: str, reporter: Reporter, workers: Workers | None
) -> tuple[int, Reasons]:
    """Embeds whatever has no vector yet, and saves the index. Also returns what was left out."""
    workers = workers or ThisProcess(app, site)
    encoding = workers.encoding
    with app.database.read() as connection:
        total = vectors.count_lacking(connection, site, encoding.key)
    done, estimated = 0, False
    unreadable: Reasons = {}
    if total:
        rounds = lacking_in_rounds(app, site, encoding, 0, _GPU_BATCH if workers.on_gpu else _BATCH)
        embedded = [workers.embed(batches) for batches in rounds]
        started = time.monotonic()
        with reporter.task(f"Indexing {total:,} questions", total) as advance:
            for batch, reasons in chain(*embedded):
                store_vectors(app, site, encoding, batch)
                # An original that fails comes round again with the rest.
                new = [question for question in reasons if question not in unreadable]
                for question in new:
                    url = question_url(site, question.id)
                    reporter.say(f"{url} is left out of the index: {reasons[question]}")
                unreadable |= reasons
                for question in batch[0]:
                    unreadable.pop(question, None)
                advance(len(batch[0]) + len(new))
                done += len(batch[0])
                elapsed = time.monotonic() - started
                if not estimated and elapsed > _SECONDS_BEFORE_ESTIMATE and 0 < done < total:
                    estimated = True
                    reporter.say(
                        f"Indexing will take about {_duration(elapsed * (total - done) / done)} "
                        "more. Known originals go first, and it resumes if you stop it."
                    )
    app.index(site, encoding).save()
    return done, unreadable


def lacking_in_rounds(
    app: App, site: str, encoding: Encoding, after_revision: int, batch: int
) -> list[Iterator[list[Question]]]:
    """Known originals, the likeliest targets, and once those are stored, all the rest."""

    def batches(only_originals: bool) -> Iterator[list[Question]]:
        below = None
        while True:
            with app.database.read() as connection:
                questions, below = vectors.lacking(
                    connection,
                    site,
                    encoding.key,
                    only_originals=only_originals,
                    after_revision=after_revision,
                    below=below,
                    limit=batch,
                )
            if not questions:
                return
            yield questions

    return [batches(only_originals=True), batches(only_originals=False)]


def store_vectors(app: App, site: str, encoding: Encoding, batch: Embedded) -> None:
    if batch[0]:
        with app.database.write() as connection:
            vectors.save(connection, site, encoding.key, *batch)


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"
