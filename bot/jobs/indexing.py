"""The daemon's embedding, which goes on past a question that the encoder can't read."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain

from bot.app import App
from bot.domain import Question
from bot.jobs.embed import lacking_in_rounds, store_vectors
from bot.jobs.isolating import Isolator, Reasons
from bot.jobs.workers import embed_each
from bot.sites import question_url
from models.manifest import Encoding

log = logging.getLogger(__name__)

# Small, because matching waits for the encoder while a batch has it, and so does stopping.
BATCH = 32


def embed_readable(
    app: App,
    isolator: Isolator,
    site: str,
    encoding: Encoding,
    questions: Sequence[Question],
    keep_states: bool = False,
) -> Reasons:
    """Returns why each of the others has no vector."""
    readable, reasons = embed_each(app, isolator, site, encoding, questions, keep_states)
    store_vectors(app, site, encoding, readable)
    return reasons


def embed_history(
    app: App, isolator: Isolator, site: str, encoding: Encoding, after_revision: int
) -> Iterator[None]:
    """Yields after each batch, and does nothing ahead, so its caller may stop at any."""
    for batch in chain(*lacking_in_rounds(app, site, encoding, after_revision, BATCH)):
        for question, reason in embed_readable(app, isolator, site, encoding, batch).items():
            log.warning("%s is left out of the index: %s", question_url(site, question.id), reason)
        yield
