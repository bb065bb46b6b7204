"""Chooses the answer of a thread that is likeliest to help, and its passage that matters.

It reads stored vectors and needs no encoder, so a page can afford it. An answer that is not yet
embedded competes by its words alone. A stored score is today's, so only a choice for today sees it,
and then only to pass over an answer that was voted down.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from bot.domain import DAY, END_OF_TIME, Answer, Question
from bot.matching.answers.contests import Contest, Entries
from bot.matching.answers.wording import word_columns
from bot.matching.rows import Floats, best, totals
from bot.store.content import answer_vectors, posts, vectors
from bot.store.content.vectors import Vectors
from models.manifest import Encoding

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
_YEAR = 365 * DAY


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
    contests = []
    for query, (_, targets, as_of) in enumerate(wanted):
        for target in targets:
            earlier = [one for one in answers[target] if one.created_at < as_of]
            if as_of == END_OF_TIME:
                earlier = [one for one in earlier if one.score >= 0] or earlier
            if earlier:
                contests.append(Contest(query, target, earlier))
    # An answer with no text is chosen only if its rivals have none either.
    chosen: list[Chosen] = [{} for _ in wanted]
    for one in contests:
        chosen[one.query][one.target] = Helping(one.answers[0], "", 0)
    entries = Entries(contests)
    if not entries.answers:
        return chosen

    targets = {one.target for one in contests}
    threads = dict(zip(*vectors.wholes(connection, site, encoding.key, [*targets]), strict=True))
    embedded = answer_vectors.load(connection, site, encoding.key, {a.id for a in entries.answers})
    # A thread's own words matter only in a choice among its answers.
    several = posts.by_id(connection, site, {c.target for c in contests if len(c.answers) > 1})
    table = np.column_stack(
        [
            _meanings(entries, asked, threads, embedded, encoding),
            *word_columns(entries, [question for question, _, _ in wanted], several, encoding),
            *(column[entries.of_passage] for column in _of_answers(entries)),
        ]
    )
    fits, merits = (table * _FIT).sum(1), (table * _MERIT).sum(1)
    winners = entries.of_passage[best(entries.contest[entries.of_passage], merits, 1)]
    rows = best(entries.of_passage, fits, 1)[winners]
    for entry, row in zip(winners.tolist(), rows.tolist(), strict=True):
        query, target, _ = contests[entries.contest[entry]]
        passage = entries.readings[entry].passages[row - entries.starts[entry]]
        chosen[query][target] = Helping(entries.answers[entry], passage.text, fits.item(row))
    return chosen


def _meanings(
    entries: Entries,
    asked: Sequence[tuple[Vectors, Vectors] | None],
    threads: Mapping[int, Vectors],
    embedded: Mapping[int, Vectors],
    encoding: Encoding,
) -> Floats:
    """[passages, 4]. One without a vector is taken to be as near as its contest's others."""
    sides = [
        np.array([*own, threads[target]]) if (own := asked[query]) and target in threads else None
        for query, target, _ in entries.contests
    ]
    rows, cosines = list[int](), [np.empty((0, 3), np.float32)]
    each = zip(entries.answers, entries.contest.tolist(), entries.readings, strict=True)
    for start, (answer, number, reading) in zip(entries.starts, each, strict=False):
        if (three := sides[number]) is not None and answer.id in embedded:
            stored = embedded[answer.id][: len(reading.passages)]
            rows += [start + place for place in reading.embedded[: len(stored)]]
            cosines.append(stored @ three.T)
    contest, count = entries.contest[entries.of_passage], len(sides)
    alike = np.array([0 if three is None else three[0] @ three[2] for three in sides], np.float32)
    known = encoding.similarity(np.column_stack([np.concatenate(cosines), alike[contest[rows]]]))
    sums = np.column_stack([totals(contest[rows], column, count) for column in known.T])
    found: Floats = (sums / np.bincount(contest[rows], minlength=count).clip(1)[:, None])[contest]
    found[rows] = known
    return found


def _of_answers(entries: Entries) -> tuple[Floats, ...]:
    newest = np.array([one.answers[-1].created_at for one in entries.contests])[entries.contest]
    return (
        np.log(np.diff(entries.starts)),
        np.log1p((newest - [one.created_at for one in entries.answers]) / _YEAR),
        np.array([one.story for one in entries.readings]),
    )
