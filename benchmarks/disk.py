"""Bytes of disk for each question, in a new SQLite file or the empty database at `--url`.

The vectors and suggestions are random, since their size doesn't depend on their values.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from bot.domain import Match, Question, Relation, Span, Suggestion
from bot.jobs.backup import back_up
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.search_words import index_words
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from bot.store.content import posts, tokens, vectors
from bot.store.engine.database import Database, open_database
from bot.store.review import matches
from models.manifest import SHIPPED, Manifest
from models.text.rare_tokens import rare_tokens

WIDTH, SUGGESTIONS = 384, 10


def main(dumps: Path, site: str = "windowsphone", url: str | None = None) -> None:
    dump, random = Dump.open(dumps / f"{site}.7z"), np.random.default_rng(0)
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_database(url or f"sqlite:///{scratch}/db") as database,
    ):
        sizes = [_size(database)]
        done = ingest(database, site, dump, Reporter())
        sizes.append(_size(database))
        with database.write() as connection:
            asked = [*posts.by_id(connection, site, posts.dates(connection, site, Span())).values()]
            whole, titles = random.normal(size=(2, len(asked), WIDTH)).astype(np.float32)
            vectors.save(
                connection, site, Manifest.load(SHIPPED).encoding.key, asked, whole, titles
            )
        sizes.append(_size(database))
        with database.write() as connection:
            tokens.save(connection, site, {one: rare_tokens(one.title, one.body) for one in asked})
        sum(index_words(database, site))
        sizes.append(_size(database))
        model = Manifest.load(SHIPPED).name
        with database.write() as connection:
            for question in asked:
                matches.save(connection, site, [_match(question, model, random)], live=False)
        sizes.append(_size(database))
        backup = Path(scratch) / "backup.zip"
        back_up(database, Path(scratch), backup, Reporter())
        figures = {"the dump's XML": dump.size}
        parts = "posts and links", "vectors", "rare tokens and search words", "suggestions"
        figures |= zip(parts, np.diff(sizes), strict=True)
        figures |= {"the database": sizes[-1] - sizes[0], "a backup": backup.stat().st_size}
    print(f"{site}: {done.questions:,} questions, {done.answers:,} answers. Bytes a question:")
    for name, size in figures.items():
        print(f"  {name}: {size / done.questions:,.0f}")


def _match(question: Question, model: str, random: np.random.Generator) -> Match:
    suggestions = []
    for rank in range(1, SUGGESTIONS + 1):
        chances = dict(zip(Relation, random.random(4).tolist(), strict=True))
        target, confidence = int(random.integers(1, question.id + 1)), chances[Relation.DUPLICATE]
        suggestions.append(
            Suggestion(
                question.id, target, rank, Relation.ISOLATED, chances, confidence, False, True, None
            )
        )
    return Match(question, question.created_at, model, True, 1.0, tuple(suggestions))


def _size(database: Database) -> int:
    with database.read() as connection:
        query = {
            "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
            "postgresql": "SELECT pg_database_size(current_database())",
        }[connection.dialect.name]
        return int(connection.exec_driver_sql(query).scalar_one())


if __name__ == "__main__":
    typer.run(main)
