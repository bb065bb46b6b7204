"""Gives stored questions their vectors."""

import time
from collections.abc import Iterator, Sequence

from bot.domain import Question
from bot.matching.engine import Engine
from bot.reporting import Reporter
from bot.store import vectors
from models.text import UnitText

# Some seconds' work on a CPU: all that an interruption can lose.
_BATCH = 256
_SECONDS_BEFORE_ESTIMATE = 10


def embed(engine: Engine, site: str, questions: Sequence[Question]) -> None:
    if questions:
        texts = [UnitText.from_html(question.title, question.body) for question in questions]
        whole, titles = engine.encoder().unit_vectors(texts)
        with engine.database.write() as connection:
            vectors.save(connection, site, engine.encoder_key, questions, whole, titles)


def embed_lacking(
    engine: Engine, site: str, after_revision: int = 0, batch: int = _BATCH
) -> Iterator[int]:
    """Yields the size of each batch. Known originals go first: they are the likeliest targets."""
    for only_originals in (True, False):
        below = None
        while True:
            with engine.database.read() as connection:
                questions, below = vectors.lacking(
                    connection,
                    site,
                    engine.encoder_key,
                    only_originals=only_originals,
                    after_revision=after_revision,
                    below=below,
                    limit=batch,
                )
            if not questions:
                break
            embed(engine, site, questions)
            yield len(questions)


def index_site(engine: Engine, site: str, reporter: Reporter) -> int:
    """Embeds whatever has no vector yet, saves the index, and returns how many that was."""
    with engine.database.read() as connection:
        total = vectors.count_lacking(connection, site, engine.encoder_key)
    done, estimated = 0, False
    if total:
        engine.encoder()
        started = time.monotonic()
        with reporter.task(f"Indexing {total:,} questions", total) as advance:
            for count in embed_lacking(engine, site):
                advance(count)
                done += count
                elapsed = time.monotonic() - started
                if not estimated and elapsed > _SECONDS_BEFORE_ESTIMATE and done < total:
                    estimated = True
                    reporter.say(
                        f"Indexing will take about {_duration(elapsed * (total - done) / done)} "
                        "more. Known originals go first, and it resumes if you stop it."
                    )
    engine.index(site).save()
    return done


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"
