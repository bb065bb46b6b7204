"""Which of a question's words each passage of an answer holds."""

from collections.abc import Mapping, Sequence
from itertools import chain, count, repeat

import numpy as np

from bot.domain import Question
from bot.matching.answers.contests import Entries
from bot.matching.rows import Bools, Floats, Ints, Pairs, slices, totals
from bot.matching.words import error_codes, stems
from models.caching import BoundedCache
from models.manifest import Encoding

# By a question's title and body, and how they are prepared.
_Text = tuple[str, str, Encoding]
_explained: BoundedCache[_Text, tuple[tuple[str, ...], int]] = BoundedCache(
    8 << 20, lambda both: 40 * len(both[0]) + 2 * both[1]
)


def word_columns(
    entries: Entries,
    questions: Sequence[Question],
    threads: Mapping[int, Question],
    encoding: Encoding,
) -> tuple[Floats, ...]:
    """Three of each passage and two of its whole answer, in the order of the choice's weights."""
    texts = [encoding.text(one.title, one.body).question for one in questions]
    # Each word of each question gets a number.
    numbering = count()
    numbers = [dict(zip(sorted(stems(text)), numbering, strict=False)) for text in texts]
    codes = map(error_codes, texts)
    is_code = np.array([w in some for own, some in zip(numbers, codes, strict=True) for w in own])
    # A longer word is likely to be rarer.
    weights = np.array([min(len(word) - 1, 5) for word in chain(*numbers)], float)
    owners = np.arange(len(numbers)).repeat([len(own) for own in numbers])
    wholes = totals(owners, weights, len(numbers))

    entry, passages = entries.of_passage, len(entries.of_passage)
    query = np.array([one.query for one in entries.contests])[entries.contest[entry]]
    row, word = _held([one for each in entries.readings for one in each.stems], query, numbers)
    explained = _explained_words(entries, threads, encoding, numbers)

    def is_new(entry: Ints, word: Ints) -> Bools:
        return explained.rows_of(Pairs(entries.contest[entry], word)) < 0

    holder, held = Pairs.union(Pairs(entry[row], word))
    in_contest = Pairs(entries.contest[holder], held)
    same = Pairs.union(in_contest).rows_of(in_contest)
    divided = weights[held] * is_new(holder, held) / np.bincount(same)[same]
    whole = np.where(wholes, wholes, 1)[query]
    return (
        totals(row, weights[word], passages) / whole,
        totals(row, weights[word] * is_new(entry[row], word), passages) / whole,
        np.sign(totals(row, is_code[word], passages)),
        totals(holder, weights[held], len(entries.answers))[entry] / whole,
        totals(holder, divided, len(entries.answers))[entry] / whole,
    )


def _explained_words(
    entries: Entries,
    threads: Mapping[int, Question],
    encoding: Encoding,
    numbers: Sequence[Mapping[str, int]],
) -> Pairs:
    """Each contest, with each word of ours that its thread's own question has too."""
    texts = [(one.title, one.body, encoding) for one in threads.values()]
    read = _explained.fetch(texts, lambda new: [*map(_stems_and_length, new)])
    theirs = {id_: words for id_, (words, _) in zip(threads, read, strict=True)}
    each = [theirs.get(one.target, ()) for one in entries.contests]
    return Pairs.union(_held(each, np.array([one.query for one in entries.contests]), numbers))


def _stems_and_length(text: _Text) -> tuple[tuple[str, ...], int]:
    title, body, encoding = text
    return (*stems(encoding.text(title, body).question),), len(title) + len(body)


def _held(
    texts: Sequence[Sequence[str]], query: Ints, numbers: Sequence[Mapping[str, int]]
) -> Pairs:
    """Each text's place, with the number of each word of its query that it holds."""
    found = (
        map(own.get, chain.from_iterable(texts[rows]), repeat(-1))
        for own, rows in zip(numbers, slices(query, len(numbers)), strict=True)
    )
    word = np.fromiter(chain.from_iterable(found), np.int64)
    return Pairs(np.arange(len(texts)).repeat([*map(len, texts)]), word).only(word >= 0)
