"""Indexes each question's title words and tags, for search.

It follows the site's revisions, so it meets new questions, edits and an earlier release's
questions alike. It removes nothing: a search checks what it finds against the question.
"""

import math
from collections.abc import Iterator

from more_itertools import divide
from sqlalchemy import Connection

from bot.domain import Key
from bot.matching.search.terms import tag_token, telling_words, word_token
from bot.store.content import posts, rare_token_index
from bot.store.engine.database import Database
from bot.store.operating import key_values

_BATCH = 500
# For a whole site. With fewer, each word of a large site would rewrite a page of the index.
MANY_AT_ONCE = 20_000


def index_words(database: Database, site: str, at_once: int = _BATCH) -> Iterator[int]:
    """Yields after each short write. A stop loses the work on at most `at_once` questions.

    What it yields adds up to the number of questions.
    """
    cursor = _cursor(site)
    while True:
        with database.read() as connection:
            revision, id_ = key_values.get(connection, cursor) or (0, 0)
            batch = posts.headings_after(connection, site, revision, id_, at_once)
        if not batch:
            return
        held = sorted(
            (token, one.created_at, one.id)
            for one in batch
            for token in (*map(word_token, telling_words(one.title)), *map(tag_token, one.tags))
        )
        *parts, last = divide(math.ceil(len(batch) / _BATCH), held)
        for part in parts:
            with database.write() as connection:
                rare_token_index.add_holders(connection, site, part)
            yield 0
        with database.write() as connection:
            rare_token_index.add_holders(connection, site, last)
            key_values.put(connection, cursor, [batch[-1].revision, batch[-1].id])
        yield len(batch)


def is_tag_unused(connection: Connection, site: str, tag: str, before: int) -> bool:
    """Whether it is known that no stored question from before that date has the tag."""
    revision, id_ = key_values.get(connection, _cursor(site)) or (0, 0)
    waiting = posts.headings_after(connection, site, revision, id_, _BATCH)
    if len(waiting) == _BATCH or any(tag in q.tags and q.created_at < before for q in waiting):
        return False
    return not rare_token_index.holders(connection, site, [(tag_token(tag), before, 0)], 1)[0]


def _cursor(site: str) -> Key[list[int]]:
    return Key[list[int]](f"words indexed through {site}")
