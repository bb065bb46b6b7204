"""Finds threads by their answers, whatever their questions ask."""

from collections.abc import Collection
from itertools import chain, islice

import numpy as np

from bot.matching.batch import Batch
from bot.matching.rows import Pairs, ranks, slices
from bot.matching.words import error_codes
from bot.store.content import posts, rare_token_index
from bot.store.content.history import History
from bot.store.content.vectors import Vectors
from models.text.preparation import UnitText, plain_text
from models.text.rare_tokens import MOST_TOKENS, is_specific, rare_tokens

# The nearest passages that are read, and how many of their threads are proposed.
_PASSAGES, _THREADS = 40, 12
# Of the answers that name an error, only the latest are read.
_HOLDERS = 6
_TITLE, _COMMON = 0.4, 0.5
# One in so many of a query's neighbours stands for them.
_SAMPLED = 8


def answer_tokens(body: str) -> frozenset[str]:
    """What an answer can be found by. It often lists codes without calling each one an error."""
    codes = sorted(error_codes(plain_text(body)))[:MOST_TOKENS]
    return rare_tokens("", body).tokens.union(codes)


def answer_token(token: str) -> str:
    """An answer's rare tokens lie in the questions' index, under names that no token has."""
    return f"answer:{token}"


def by_answers(batch: Batch) -> Pairs:
    """The threads with an answer that is near the query in meaning, or that names its error."""
    history = batch.history
    ids, _ = batch.answer_index.search(_distinctive(batch), _PASSAGES, batch.as_of)
    thread_of = posts.questions_of(history.connection, history.site, set(ids.ravel().tolist()))
    found = []
    for row, (query, own) in enumerate(zip(batch.queries, batch.tokens, strict=True)):
        near = dict.fromkeys(thread_of.get(id_) for id_ in ids[row].tolist())
        others = (id_ for id_ in near if id_ and id_ != query.question.id)
        errors = {token for token in own.tokens if is_specific(token, own)}
        errors |= error_codes(UnitText.in_parts(query.question.title, query.question.body).question)
        named = threads_holding(history, errors, query.as_of, _HOLDERS)
        found += [(row, id_) for id_ in (*islice(others, _THREADS), *named)]
    return Pairs.union(Pairs.of(found))


def _distinctive(batch: Batch) -> Vectors:
    """Each query's vector, less what it has in common with all the questions around it."""
    neighbours, _ = batch.neighbours
    # The features will need them all, so they are read together.
    stored = batch.stored.rows(neighbours.id)
    sampled = (ranks(neighbours.query) % _SAMPLED == 0) & (stored >= 0)
    stored, found = stored[sampled], batch.whole + _TITLE * batch.titles
    for query, rows in enumerate(slices(neighbours.query[sampled], len(batch))):
        if rows.stop > rows.start:
            found[query] -= _COMMON * batch.stored.whole[stored[rows]].mean(0)
    found /= np.linalg.norm(found, axis=1, keepdims=True)
    return found.astype(np.float32)


def threads_holding(history: History, tokens: Collection[str], as_of: int, most: int) -> list[int]:
    """For each token, the threads of the latest answers that hold it, or did before an edit."""
    asked = [(answer_token(token), as_of, 0) for token in tokens]
    held = rare_token_index.holders(history.connection, history.site, asked, most)
    if not any(held):
        return []
    return sorted(
        set(posts.questions_of(history.connection, history.site, [*chain(*held)]).values())
    )
