"""Chooses the answer of a thread that is likeliest to help, and its passage that matters.

It reads stored vectors and needs no encoder, so a page can afford it. An answer that is not yet
embedded competes by its words alone. Scores don't count, since a replay may not see them.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from bot.domain import Answer, Question
from bot.matching.search.terms import stems
from bot.store.content import answer_vectors, posts, vectors
from bot.store.content.vectors import Vectors
from models.manifest import Encoding
from models.text.passages import passages, to_embed

_WORDS = 0.3


class Helping(NamedTuple):
    answer: Answer
    passage: str
    fit: float


Wanted = tuple[Question, Collection[int], int]  # a question, its targets, and an as-of time
Chosen = dict[int, Helping]  # by target, of those that had an answer


def choose_stored(connection: Connection, site: str, wanted: Sequence[Wanted]) -> list[Chosen]:
    """For stored questions, by the encoder that was the last to read any of them."""
    questions = [question for question, _, _ in wanted]
    key = vectors.latest_encoder(connection, site, [question.id for question in questions])
    encoding = Encoding.of_key(key) if key else Encoding("")
    stored = vectors.current(connection, site, encoding.key, questions)
    return choose(connection, site, encoding, wanted, [one and one[0] for one in stored])


def choose(
    connection: Connection,
    site: str,
    encoding: Encoding,
    wanted: Sequence[Wanted],
    asked: Sequence[Vectors | None],
) -> list[Chosen]:
    """`asked` has each question's whole vector."""
    answers = posts.answers_to(connection, site, {id_ for _, ids, _ in wanted for id_ in ids})
    answer_ids = [one.id for some in answers.values() for one in some]
    embedded = answer_vectors.load(connection, site, encoding.key, answer_ids)
    chosen = []
    for (question, targets, as_of), vector in zip(wanted, asked, strict=True):
        words = stems(encoding.text(question.title, question.body).question)
        threads = {id_: [one for one in answers[id_] if one.created_at < as_of] for id_ in targets}
        near = {
            one.id: encoding.similarity(embedded[one.id] @ vector)
            for some in threads.values()
            for one in some
            if vector is not None and one.id in embedded
        }
        chosen.append({id_: _best(words, some, near) for id_, some in threads.items() if some})
    return chosen


def _best(words: frozenset[str], answers: Sequence[Answer], near: Mapping[int, Vectors]) -> Helping:
    best = Helping(answers[0], "", -1)
    for answer in answers:
        found = passages(answer.body)
        fits = np.array(
            [_WORDS * len(words & stems(one.text)) / (len(words) or 1) for one in found]
        )
        if answer.id in near:
            rows = to_embed(found)[: len(near[answer.id])]
            fits[rows] += near[answer.id][: len(rows)]
        if found and fits.max() > best.fit:
            best = Helping(answer, found[fits.argmax()].text, float(fits.max()))
    return best
