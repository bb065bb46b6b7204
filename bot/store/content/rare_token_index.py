"""Each question's rare tokens, and the inverted index from a token to its holders."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, exists, select, text

from bot.domain import Question
from bot.store.content import posts
from bot.store.content.tables import question_tokens, questions, token_holders, vectors
from bot.store.engine.statements import (
    execute_many,
    id_list,
    insert,
    is_among_ids,
    rows_among,
    upsert,
)
from models.text.rare_tokens import RareTokens

# Only a token's latest holders are read, so a common token costs no more on a larger site.
LATEST_HOLDERS = 64

# Built once: they run for every question that the daemon matches.
_TOKENS = select(*question_tokens.c["question_id", "tokens", "codes"]).where(
    question_tokens.c.site == bindparam("site"),
    is_among_ids(question_tokens.c.question_id),
    question_tokens.c.tokens != "",
)
_ADD_HOLDER = insert(token_holders).on_conflict_do_nothing()
_HOLDERS = """
    SELECT (
        SELECT {joined} FROM (
            SELECT question_id FROM token_holders
            WHERE site = :site AND token = {token} AND created_at < {before}
                AND question_id != {asker}
            ORDER BY created_at DESC, question_id DESC LIMIT :limit
        ) AS latest
    ) FROM {asked} ORDER BY asked.key
"""
_HOLDERS_IN = {
    "sqlite": text(
        _HOLDERS.format(
            joined="group_concat(question_id, ' ')",
            token="json_extract(asked.value, '$[0]')",
            before="json_extract(asked.value, '$[1]')",
            asker="json_extract(asked.value, '$[2]')",
            asked="json_each(:asked) AS asked",
        )
    ),
    "postgresql": text(
        _HOLDERS.format(
            joined="string_agg(CAST(question_id AS text), ' ')",
            token="asked.value ->> 0",
            before="CAST(asked.value ->> 1 AS bigint)",
            asker="CAST(asked.value ->> 2 AS bigint)",
            asked="jsonb_array_elements(CAST(:asked AS jsonb)) WITH ORDINALITY asked(value, key)",
        )
    ),
}


def save(connection: Connection, site: str, found: Mapping[Question, RareTokens]) -> None:
    """Skips a question that was edited while its tokens were being found."""
    stored = select(*questions.c["id", "text_hash", "created_at"]).where(questions.c.site == site)
    ids = [question.id for question in found]
    current = {row.id: row for row in rows_among(connection, stored, questions.c.id, ids)}
    new = {q.id: one for q, one in found.items() if current[q.id].text_hash == q.text_hash}
    old = load(connection, site, new)

    def holdings(held: Mapping[int, RareTokens]) -> set[tuple[str, int, int]]:
        dated = ((one, current[id_].created_at, id_) for id_, one in held.items())
        return {(token, date, id_) for one, date, id_ in dated for token in one.tokens}

    names, now, before = token_holders.c.keys(), holdings(new), holdings(old)
    forget = delete(token_holders).where(*(one == bindparam(one.name) for one in token_holders.c))
    if gone := sorted(before - now):
        connection.execute(forget, [dict(zip(names, (site, *one), strict=True)) for one in gone])
    add_holders(connection, site, now - before)
    lists = [
        {"site": site, "question_id": id_, "tokens": _text(one.tokens), "codes": _text(one.codes)}
        for id_, one in new.items()
    ]
    upsert(connection, question_tokens, lists)


def add_holders(connection: Connection, site: str, held: Iterable[tuple[str, int, int]]) -> None:
    """Each is a token, with a post's date and id. It joins a question's own only by `save`."""
    rows = [(site, *one) for one in sorted(held)]
    execute_many(connection, _ADD_HOLDER, tuple(token_holders.c.keys()), rows)


def load(connection: Connection, site: str, ids: Collection[int]) -> dict[int, RareTokens]:
    """Of those that have any."""
    return {
        id_: _read(tokens, codes)
        for id_, tokens, codes in connection.execute(_TOKENS, {"site": site} | id_list(ids)).all()
    }


def current(
    connection: Connection, site: str, encoder: str, asked: Sequence[Question]
) -> dict[Question, RareTokens]:
    """Of those whose present text has been read. Its vector, saved with its tokens, shows that."""
    found = select(question_tokens, vectors.c.text_hash).where(
        question_tokens.c.site == site,
        vectors.c.site == site,
        vectors.c.encoder == encoder,
        vectors.c.question_id == question_tokens.c.question_id,
    )
    rows = rows_among(connection, found, question_tokens.c.question_id, [one.id for one in asked])
    stored = {(row.question_id, row.text_hash): _read(row.tokens, row.codes) for row in rows}
    return {one: held for one in asked if (held := stored.get((one.id, one.text_hash)))}


def holders(
    connection: Connection,
    site: str,
    asked: Sequence[tuple[str, int, int]],
    limit: int = LATEST_HOLDERS,
) -> list[list[int]]:
    """For each token, date and question: the latest others from before that date that hold it."""
    if not asked:
        return []
    values = {"site": site, "asked": json.dumps(asked), "limit": limit}
    found = connection.scalars(_HOLDERS_IN[connection.dialect.name], values).all()
    return [list(map(int, ids.split())) if ids else [] for ids in found]


def lacking(connection: Connection, site: str, up_to_id: int, limit: int) -> list[Question]:
    """Questions that have a current vector and were never read for tokens, the newest first."""
    has_vector = exists().where(
        vectors.c.site == site,
        vectors.c.question_id == questions.c.id,
        vectors.c.text_hash == questions.c.text_hash,
    )
    was_read = exists().where(
        question_tokens.c.site == site, question_tokens.c.question_id == questions.c.id
    )
    found = select(*posts.QUESTION_COLUMNS).where(
        questions.c.site == site, questions.c.id <= up_to_id, ~was_read, has_vector
    )
    rows = connection.execute(found.order_by(questions.c.id.desc()).limit(limit))
    return [posts.to_question(row) for row in rows]


def _text(tokens: Collection[str]) -> str:
    return " ".join(sorted(tokens))


def _read(tokens: str, codes: str) -> RareTokens:
    return RareTokens(frozenset(tokens.split()), frozenset(codes.split()))
