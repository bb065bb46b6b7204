"""Gives answers' passages their vectors, and indexes their rare tokens. Questions come first.

It follows the site's revisions, so it meets new answers, edits and an earlier release's alike.
"""

import logging
from bisect import bisect
from collections.abc import Iterator
from functools import partial

import numpy as np

from bot.app import App
from bot.jobs.matching.isolating import Isolator
from bot.jobs.matching.tasks import AnswerBatch, EmbeddedAnswers, embed_passages
from bot.jobs.matching.workers import Workers
from bot.matching.answers.finding import answer_token
from bot.reporting import Reporter
from bot.store.content import answer_vectors, posts, rare_token_index
from bot.wording import counted
from models.manifest import Encoding
from models.text.passages import texts_to_embed

log = logging.getLogger(__name__)

_BATCH, _GPU_BATCH, _DAEMON_BATCH = 128, 2048, 32
# How many characters of an answer may be embedded, at the least and at the most.
_ALLOWANCES = range(200, 2001, 50)
_SAMPLE = 200
# What a text costs the encoder besides its own characters.
_OVERHEAD = 16


def index_answers(app: App, site: str, reporter: Reporter, workers: Workers) -> None:
    """Embeds all that are left, and saves their index."""
    encoding = workers.encoding
    with app.database.read() as connection:
        total = answer_vectors.count_unembedded(connection, site, encoding.key)
    if total:
        batches = _batches(app, site, encoding, _GPU_BATCH if workers.on_gpu else _BATCH)
        with reporter.task(f"Indexing {counted(total, 'answer')}", total) as advance:
            for embedded in workers.embed_answers(batches):
                for problem in _store(app, site, encoding, embedded):
                    reporter.say(problem)
                advance(len(embedded))
    app.answer_index(site, encoding).save()


def embed_answers_gently(
    app: App, isolator: Isolator, site: str, encoding: Encoding
) -> Iterator[None]:
    """For the daemon: yields after each batch and does nothing ahead, so it may stop at any."""
    work = partial(embed_passages, app, isolator, site, encoding)
    for embedded in map(work, _batches(app, site, encoding, _DAEMON_BATCH)):
        for problem in _store(app, site, encoding, embedded):
            log.warning("%s", problem)
        yield


def allowance(app: App, site: str, encoding: Encoding) -> int:
    """The characters of each answer at which a site's answers cost no more than its questions."""
    with app.database.read() as connection:
        asked, said = posts.sample(connection, site, _SAMPLE)
        questions = posts.count_questions(connection, site)
        answers = posts.count_answers(connection, site)
    texts = [encoding.text(one.title, one.body) for one in asked]
    costs = [len(one.question) + len(one.title) + 2 * _OVERHEAD for one in texts]
    budget = questions * np.mean(costs or 0)

    def cost(characters: int) -> int:
        each = (texts_to_embed(one.body, characters) for one in said)
        return answers * sum(len(text) + _OVERHEAD for some in each for text in some)

    return _ALLOWANCES[bisect(_ALLOWANCES, float(budget * len(said)), lo=1, key=cost) - 1]


def _batches(app: App, site: str, encoding: Encoding, size: int) -> Iterator[AnswerBatch]:
    last, characters = None, 0
    while True:
        with app.database.read() as connection:
            found = answer_vectors.unembedded(connection, site, encoding.key, size, last)
        if not found:
            return
        # A few answers, such as a poll brings, take too little time to be worth cutting.
        characters = characters or (
            allowance(app, site, encoding) if len(found) == size else _ALLOWANCES[-1]
        )
        last = max(found)
        yield AnswerBatch(found, characters)


def _store(app: App, site: str, encoding: Encoding, embedded: EmbeddedAnswers) -> list[str]:
    """Returns a sentence for each answer that the encoder could not read."""
    held = [
        (answer_token(token), one.created_at, place.id)
        for place, one in embedded.items()
        for token in one.tokens
    ]
    vectors = {place: one.vectors for place, one in embedded.items()}
    with app.database.write() as connection:
        answer_vectors.save(connection, site, encoding.key, vectors)
        rare_token_index.add_holders(connection, site, held)
    return [
        f"Answer {place.id} of {site} is left out of the index: {one.problem}"
        for place, one in embedded.items()
        if one.problem
    ]
