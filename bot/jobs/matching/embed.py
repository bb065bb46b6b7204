"""Gives stored questions their vectors, and with them their rare tokens."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain

from more_itertools import constrained_batches

from bot.app import App
from bot.domain import Question
from bot.errors import UserError
from bot.jobs.matching.embed_answers import index_answers
from bot.jobs.matching.isolating import Isolator, Reasons
from bot.jobs.matching.older_rare_tokens import read_older_tokens
from bot.jobs.matching.search_words import MANY_AT_ONCE, index_words
from bot.jobs.matching.tasks import Embedded, embed_each
from bot.jobs.matching.workers import Workers
from bot.reporting import Reporter
from bot.sites import question_url
from bot.store.content import rare_token_index, vectors
from bot.wording import counted
from models.manifest import Encoding

log = logging.getLogger(__name__)

# Some seconds' work: all that an interruption can lose.
_BATCH, _GPU_BATCH, _CHARACTERS_EACH = 256, 2048, 250
# Small, because matching waits for the encoder while a batch has it, and so does stopping.
DAEMON_BATCH = 32


def index_site(app: App, site: str, reporter: Reporter, workers: Workers | None = None) -> int:
    """Returns how many questions got a vector."""
    return index_readable(app, site, reporter, workers)[0]


def index_readable(
    app: App, site: str, reporter: Reporter, workers: Workers | None
) -> tuple[int, Reasons]:
    """Embeds whatever has no vector yet, with answers last. Also returns the questions left out."""
    workers = workers or Workers(app, site)
    encoding = workers.encoding
    if older := sum(read_older_tokens(app.database, site)):
        reporter.say(
            f"Indexed the error codes and names in {counted(older, 'question')} of {site}."
        )
    # A step beside each batch, or the other processes would have to wait for all of them.
    words = index_words(app.database, site, MANY_AT_ONCE)
    with app.database.read() as connection:
        total = vectors.count_lacking(connection, site, encoding.key)
    done = 0
    unreadable: Reasons = {}
    if total:
        size = _GPU_BATCH if workers.on_gpu else _BATCH
        rounds = (_by_length(one, size) for one in _lacking(app, site, encoding, 0, size))
        with reporter.task(f"Indexing {counted(total, 'question')}", total) as advance:
            for embedded, reasons in chain.from_iterable(map(workers.embed, rounds)):
                _store(app, site, encoding, embedded)
                stored = embedded.questions
                # An original that fails comes round again with the rest.
                new = [question for question in reasons if question not in unreadable]
                for question in new:
                    reporter.say(_left_out(site, question, reasons[question]))
                unreadable |= reasons
                for question in stored:
                    unreadable.pop(question, None)
                advance(len(stored) + len(new))
                done += len(stored)
                next(words, None)
    sum(words)
    app.index(site, encoding).save()
    index_answers(app, site, reporter, workers)
    return done, unreadable


def embed_history(
    app: App, isolator: Isolator, site: str, encoding: Encoding, after_revision: int
) -> Iterator[None]:
    """For the daemon: yields after each batch and does nothing ahead, so it may stop at any."""
    for _ in read_older_tokens(app.database, site):
        yield
    yield from embed_gently(app, isolator, site, encoding, after_revision)
    for _ in index_words(app.database, site):
        yield


def embed_gently(
    app: App, isolator: Isolator, site: str, encoding: Encoding, after_revision: int
) -> Iterator[None]:
    """Only the vectors and their rare tokens, in batches that keep nobody waiting."""
    for batch in chain(*_lacking(app, site, encoding, after_revision, DAEMON_BATCH)):
        for question, reason in embed_batch(app, isolator, site, encoding, batch).items():
            log.warning("%s", _left_out(site, question, reason))
        yield


def embed_now(app: App, site: str, questions: Sequence[Question]) -> Reasons:
    """A few, for a person who is waiting. Returns why any of them got no vector."""
    try:
        return embed_batch(app, Isolator(None), site, app.encoding(site), questions)
    except UserError as error:  # The encoder can't be loaded.
        return dict.fromkeys(questions, str(error))


def embed_batch(
    app: App,
    isolator: Isolator,
    site: str,
    encoding: Encoding,
    questions: Sequence[Question],
    keep_states: bool = False,
) -> Reasons:
    """Stores their vectors, and returns why any of them got none."""
    embedded, reasons = embed_each(app, isolator, site, encoding, questions, keep_states)
    _store(app, site, encoding, embedded)
    return reasons


def _store(app: App, site: str, encoding: Encoding, embedded: Embedded) -> None:
    questions, whole, titles, found = embedded
    if questions:
        with app.database.write() as connection:
            vectors.save(connection, site, encoding.key, questions, whole, titles)
            rare_token_index.save(connection, site, dict(zip(questions, found, strict=True)))


def _lacking(
    app: App, site: str, encoding: Encoding, after_revision: int, batch: int
) -> list[Iterator[list[Question]]]:
    """Two rounds of batches: known originals, the likeliest targets, and then all the rest.

    The second may begin only when the first is stored, or it would bring the originals again.
    """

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


def _by_length(batches: Iterator[list[Question]], size: int) -> Iterator[Sequence[Question]]:
    """Titles come in full batches, and long posts in smaller ones."""
    questions, most = chain.from_iterable(batches), size * _CHARACTERS_EACH
    return constrained_batches(questions, most, size, lambda one: len(one.body), strict=False)


def _left_out(site: str, question: Question, reason: str) -> str:
    return f"{question_url(site, question.id)} is left out of the index: {reason}"
