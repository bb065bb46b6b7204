"""Finds the rare tokens of questions that an earlier release embedded.

Any other question gets its tokens with its vector, so this passes over each site only once.
"""

from collections.abc import Iterator

from bot.domain import Key
from bot.store.content import rare_token_index
from bot.store.engine.database import Database
from bot.store.operating import key_values
from models.text.rare_tokens import rare_tokens

_BATCH = 256
_HIGHEST_ID, _FINISHED = 2**31 - 1, -1


def read_older_tokens(database: Database, site: str) -> Iterator[int]:
    """Yields the size of each batch once it is stored, so it may be stopped at any."""
    cursor = Key[int](f"tokens unread up to {site}")
    while True:
        with database.read() as connection:
            up_to = key_values.get(connection, cursor)
            if up_to == _FINISHED:
                return
            batch = rare_token_index.lacking(
                connection, site, _HIGHEST_ID if up_to is None else up_to, _BATCH
            )
        found = {question: rare_tokens(question.title, question.body) for question in batch}
        with database.write() as connection:
            rare_token_index.save(connection, site, found)
            key_values.put(connection, cursor, batch[-1].id - 1 if batch else _FINISHED)
        if batch:
            yield len(batch)
