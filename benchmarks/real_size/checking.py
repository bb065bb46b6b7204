"""Whether the commands lost or doubled anything."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from bot.app import App
from bot.domain import END_OF_TIME
from bot.store.content import vectors
from models.text.passages import texts_to_embed

SITE = "merged"
# For each table, the columns that nothing may change once they are stored.
_LASTING = dict.fromkeys(("vectors", "answer_vectors", "matches", "suggestions"), "*") | {
    "questions": "id, revision, title, body",
    "answers": "id, revision, body",
}
_NONE_ALLOWED = {
    "questions lack their vector": """
        FROM questions q WHERE NOT EXISTS (SELECT 1 FROM vectors v WHERE v.site = q.site
        AND v.question_id = q.id AND v.text_hash = q.text_hash AND v.vector IS NOT NULL)""",
    "answers were not embedded": """
        FROM answers a WHERE NOT EXISTS (SELECT 1 FROM answer_vectors v WHERE v.site = a.site
        AND v.answer_id = a.id AND v.made_from = a.revision)""",
    "questions lack their match": """
        FROM questions q WHERE NOT EXISTS (SELECT 1 FROM matches m WHERE m.id = q.match_id
        AND m.question_id = q.id AND m.text_hash = q.text_hash)""",
    "questions were set aside": "FROM matches WHERE error != 'the question has no text'",
}
_SEARCHED = 500

Stored = dict[str, tuple[int, str]]  # for each table, its last row and a digest of all up to it


def query(data: Path, statement: str) -> Iterator[Any]:
    """On a connection of its own, so that nothing keeps the database open across a kill."""
    with closing(sqlite3.connect(data / "askedbefore.db", timeout=120)) as database:
        yield from database.execute(statement)


def number(data: Path, statement: str) -> int:
    ((found,),) = query(data, statement)
    return int(found or 0)


def stored(data: Path, earlier: Stored | None = None) -> Stored:
    """With `earlier`, only as far as each table went then."""
    found = {}
    for table, columns in _LASTING.items():
        last = earlier[table][0] if earlier else number(data, f"SELECT max(rowid) FROM {table}")
        digest = blake2b()
        for row in query(
            data, f"SELECT {columns} FROM {table} WHERE rowid <= {last} ORDER BY rowid"
        ):
            digest.update(repr(row).encode())
        found[table] = last, digest.hexdigest()
    return found


def faults(app: App, dumped: Mapping[str, int]) -> Iterator[str]:
    data = app.data
    each_question = ("vectors", "question_tokens", "matches", "queue_entries")
    expected = dict.fromkeys(each_question, dumped["questions"]) | dict(dumped)
    for table, wanted in (expected | {"answer_vectors": dumped["answers"]}).items():
        if (rows := number(data, f"SELECT count(*) FROM {table}")) != wanted:
            yield f"{table} has {rows:,} rows, and should have {wanted:,}"
    for fault, rest in _NONE_ALLOWED.items():
        if rows := number(data, f"SELECT count(*) {rest}"):
            yield f"{rows:,} {fault}"
    without = "SELECT answer_id FROM answer_vectors WHERE passages = 0"
    bodies = query(data, f"SELECT body FROM answers WHERE id IN ({without})")
    if rows := sum(bool(texts_to_embed(body, 200)) for (body,) in bodies):
        yield f"{rows:,} answers have text but no passage"
    if (verdict := [*query(data, "PRAGMA quick_check")]) != [("ok",)]:
        yield f"SQLite finds damage: {verdict[0]}"
    yield from _faults_of_the_indexes(app, dumped["questions"])


def _faults_of_the_indexes(app: App, questions: int) -> Iterator[str]:
    index, answers = app.index(SITE), app.answer_index(SITE)
    if len(index) != questions:
        yield f"the saved index holds {len(index):,} of {questions:,} questions"
    index.catch_up()
    answers.catch_up()
    if len(answers) != (passages := number(app.data, "SELECT sum(passages) FROM answer_vectors")):
        yield f"the answers' index holds {len(answers):,} of {passages:,} passages"
    ids = [id_ for (id_,) in query(app.data, "SELECT id FROM questions ORDER BY id")]
    with app.database.read() as connection:
        _, some = vectors.wholes(connection, SITE, index.encoder, ids[:: len(ids) // _SEARCHED + 1])
    _, cosines = index.search(some, 1, np.full(len(some), END_OF_TIME))
    # A compact index is approximate, so it may miss a few.
    if (share := np.mean(cosines > 0.998)) < 0.99:
        yield f"the index finds only {share:.0%} of the questions by their own vectors"
