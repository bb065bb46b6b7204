"""The daemon's embedding, which goes on past a question that the encoder can't read."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from bot.domain import Question
from bot.jobs.embed import lacking_in_rounds
from bot.jobs.watching.isolating import Isolator
from bot.jobs.workers import embedded
from bot.matching.engine import Engine
from bot.sites import question_url
from bot.store import vectors
from bot.store.vectors import Vectors

log = logging.getLogger(__name__)

# Small, because matching waits for the encoder while a batch has it, and so does stopping.
BATCH = 32


def embed_readable(
    engine: Engine,
    isolator: Isolator,
    site: str,
    questions: Sequence[Question],
    keep_states: bool = False,
) -> dict[Question, str]:
    """Returns why each of the others has no vector."""

    def encode(some: Sequence[Question]) -> list[tuple[Vectors, Vectors]]:
        _, *both = embedded(engine, some, keep_states)
        return list(zip(*np.asarray_chkfinite(both), strict=True))

    encoded, reasons = isolator.each_that_works(site, encode, questions)
    if encoded:
        whole, titles = map(np.array, zip(*encoded.values(), strict=True))
        with engine.database.write() as connection:
            vectors.save(connection, site, engine.encoder_key, list(encoded), whole, titles)
    return reasons


def embed_history(
    engine: Engine, isolator: Isolator, site: str, after_revision: int
) -> Iterator[None]:
    """Yields after each batch, and does nothing ahead, so its caller may stop at any."""
    for batch in chain(*lacking_in_rounds(engine, site, after_revision, BATCH)):
        for question, reason in embed_readable(engine, isolator, site, batch).items():
            log.warning("%s is left out of the index: %s", question_url(site, question.id), reason)
        yield
