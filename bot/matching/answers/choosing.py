"""Chooses the answer of a thread that is likeliest to help, and its passage that matters.

It reads stored vectors and needs no encoder, so a page can afford it. An answer that is not yet
embedded competes by its words alone. A stored score is today's, so only a choice for today sees it,
and then only to pass over an answer that was voted down.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import fsum, log, log1p
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from bot.domain import DAY, END_OF_TIME, Answer, Question
from bot.matching.rows import Floats
from bot.matching.words import error_codes, stems
from bot.store.content import answer_vectors, posts, vectors
from bot.store.content.vectors import Vectors
from models.manifest import Encoding
from models.text.passages import Passage, passages, to_embed

# What counts for a passage, with its weight in each of two sums. Its *fit* compares it with those
# of other threads. Its *merit* chooses within a thread, where what sets an answer apart matters.
# They were chosen on model-written cases for beer, gamedev and Stack Overflow, and on the
# duplicates of one canonical of windowsphone.
_FIT, _MERIT = np.array(
    [
        (1.0, 1.0),  # its similarity to our question
        (0.4, 0.0),  # to our title
        (-0.2, -0.7),  # to its own question, which every answer there is near
        (0.1, 0.0),  # that question's similarity to ours
        (0.4, 0.0),  # the share of our words that it holds
        (0.0, 0.3),  # the same, of those that its own question lacks
        (0.5, 0.5),  # whether it names our error
        # The rest are of its whole answer.
        (0.15, 0.0),  # the share of our words
        (0.0, 0.35),  # of those that its question lacks, each divided among the answers with it
        (0.0, -0.04),  # the log of its passages, each of which is a chance to fit by luck
        (0.0, -0.08),  # the log of the years by which it is older than the thread's newest
        (0.0, -0.04),  # how far it tells its writer's story, and so sounds like a question
    ]
).T
_MEANINGS = 4  # So many of those come from vectors.
_YEAR = 365 * DAY
_PERSONS = re.compile(r"\b(?:(i|me|my)|your?)\b", re.IGNORECASE)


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
    return choose(connection, site, encoding, wanted, stored)


def choose(
    connection: Connection,
    site: str,
    encoding: Encoding,
    wanted: Sequence[Wanted],
    asked: Sequence[tuple[Vectors, Vectors] | None],
) -> list[Chosen]:
    """`asked` has each question's whole vector and its title's."""
    answers = posts.answers_to(connection, site, {id_ for _, ids, _ in wanted for id_ in ids})
    answer_ids = [one.id for some in answers.values() for one in some]
    embedded = answer_vectors.load(connection, site, encoding.key, answer_ids)
    threads = dict(zip(*vectors.wholes(connection, site, encoding.key, [*answers]), strict=True))
    several = posts.by_id(connection, site, [id_ for id_ in answers if len(answers[id_]) > 1])
    texts = {id_: encoding.text(one.title, one.body).question for id_, one in several.items()}
    similarity, every = encoding.similarity, []
    for (question, targets, as_of), own in zip(wanted, asked, strict=True):
        text, chosen = encoding.text(question.title, question.body).question, {}
        for target in targets:
            earlier = [one for one in answers[target] if one.created_at < as_of]
            if as_of == END_OF_TIME:
                earlier = [one for one in earlier if one.score >= 0] or earlier
            meanings = {}
            if own and (thread := threads.get(target)) is not None:
                sides = np.column_stack([*own, thread])
                meanings = {
                    one.id: similarity(np.insert(rows @ sides, 3, own[0] @ thread, axis=1))
                    for one in earlier
                    if (rows := embedded.get(one.id)) is not None
                }
            if earlier:
                chosen[target] = _best(text, texts.get(target, ""), earlier, meanings)
        every.append(chosen)
    return every


def _best(
    text: str, thread: str, answers: Sequence[Answer], meanings: Mapping[int, Floats]
) -> Helping:
    """A passage without a vector is taken to be as near as the thread's others."""
    words, codes = stems(text), error_codes(text)
    # A longer word is likely to be rarer.
    weights = {word: min(len(word) - 1, 5) for word in words}
    whole, explained = sum(weights.values()) or 1, stems(thread)

    def share(some: frozenset[str]) -> float:
        return sum(weights[word] for word in some) / whole

    cut = {one: found for one in answers if (found := passages(one.body))}
    held = {one: [words & stems(passage.text) for passage in cut[one]] for one in cut}
    holders = Counter(word for each in held.values() for word in frozenset().union(*each))
    usual = np.concatenate([*meanings.values()]).mean(0) if meanings else np.zeros(_MEANINGS)
    rated = []
    for answer, found in cut.items():
        near, own = np.tile(usual, (len(found), 1)), frozenset().union(*held[answer])
        for place, meaning in zip(to_embed(found), meanings.get(answer.id, ()), strict=False):
            near[place] = meaning
        of_answer = (
            share(own),
            fsum(weights[word] / holders[word] for word in own - explained) / whole,
            log(len(found)),
            log1p((answers[-1].created_at - answer.created_at) / _YEAR),
            _story(found),
        )
        worded = [
            (share(some), share(some - explained), bool(codes & some), *of_answer)
            for some in held[answer]
        ]
        table = np.hstack([near, worded])
        fits = table @ _FIT
        helping = Helping(answer, found[fits.argmax()].text, float(fits.max()))
        rated.append(((table @ _MERIT).max(), helping))
    return max(rated, key=itemgetter(0))[1] if rated else Helping(answers[0], "", 0)


def _story(found: Sequence[Passage]) -> float:
    """From -1 for an answer that only tells the reader what to do, to 1."""
    persons = _PERSONS.findall(" ".join(one.text for one in found if not one.is_code))
    return sum(1 if is_first else -1 for is_first in persons) / (len(persons) + 2)
