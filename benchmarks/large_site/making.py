"""Stores a synthetic site as years of use would have left it. Nothing is embedded or matched.

Every question has a vector and ten suggestions. The latest quarter were polled, and the daemon has
announced those of them that it flagged. Reviewers have judged some of those, and blocked a target.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, update

from benchmarks.large_site.inventing import END, Batch, Inventor, id_at
from bot.app import App, open_app
from bot.config import Settings
from bot.domain import HOUR, Question, Relation, Span, TargetRule, Verdict
from bot.jobs.matching.older_rare_tokens import read_older_tokens
from bot.jobs.matching.search_words import index_words
from bot.jobs.refreshing import refresh_all
from bot.services.accounts.reviewers import Reviewer, operator
from bot.services.canonicals import originals
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.store import tables
from bot.store.content import links, posts, progress, sites, vectors
from bot.store.review import entries, outbox
from models.files import whole_file

SITE = "synthetic"
ROOM = "https://chat.example/rooms/1"
BLOCKED = 31
_POLLED_SHARE = 0.25
# The shares that are flagged: of the duplicates, and of the other questions.
_FOUND, _FALSE_ALARMS = 0.4, 0.06
_VERDICTS = (Verdict.DUPLICATE, Verdict.WRONG, None, None, None)
_SUGGESTIONS = 10


def made_site(work: Path, size: int) -> Path:
    """The data folder of a site of that many questions, which is made unless `work` has it."""
    folder = work / f"{SITE}-{size}"
    if not (note := folder / "made").exists():
        for unfinished in folder.glob("askedbefore.db*"):
            unfinished.unlink()
        with open_app(Settings(), folder) as app:
            make_site(app, size)
            app.index(SITE).save()
        with whole_file(note) as partial:
            partial.write_text(f"A synthetic site of {size:,} questions.\n")
    return folder


def make_site(app: App, size: int, polled_share: float = _POLLED_SHARE) -> None:
    """In a SQLite database that lacks the site."""
    with app.database.write() as connection:
        sites.add(connection, SITE)
    maker = _Maker(app, size - int(size * polled_share))
    for batch in Inventor(size).batches():
        with app.database.write() as connection:
            connection.exec_driver_sql("PRAGMA cache_size = -200000")
            maker.store(connection, batch)
    with app.database.write() as connection:
        maker.finish(connection, size)
        blocked = posts.by_id(connection, SITE, [BLOCKED])[BLOCKED]
    originals.set_rules(app, operator(app), SITE, {blocked.id: TargetRule.BLOCKED})
    refresh_all(app.database)
    catch_up(app, SITE)


def catch_up(app: App, site: str) -> None:
    """What a daemon would have done once, for the whole site."""
    list(read_older_tokens(app.database, site))
    list(index_words(app.database, site, at_once=50_000))
    with app.database.write() as connection:
        revision = sites.get(connection, site).revision
        vectors.note_embedded_through(connection, site, app.encoding(site).key, revision)


class _Maker:
    def __init__(self, app: App, imported: int) -> None:
        self._encoder, self._model = app.encoding(SITE).key, app.models.manifest(SITE, None).name
        self._first_polled = id_at(imported)
        self._watched_since, self._random = END, np.random.default_rng(1)

    def store(self, connection: Connection, batch: Batch) -> None:
        imported = [one for one in batch.questions if one.id < self._first_polled]
        polled = batch.questions[len(imported) :]
        as_asked = [replace(one, closed_at=None, deleted_at=None) for one in polled]
        # The stalest were read a little over a week ago.
        seen_at = END - 200 * HOUR + batch.questions[0].id % 199 * HOUR
        posts.save_questions(connection, SITE, imported, seen_at, imported=True)
        posts.save_questions(connection, SITE, as_asked, seen_at, imported=False)
        posts.save_answers(connection, SITE, batch.answers, seen_at)
        self._store_vectors(connection, batch)
        _store_tokens(connection, batch)
        links.save(connection, SITE, batch.links, seen_at)
        flagged = self._store_matches(connection, batch)
        entries.refresh(connection, SITE, [one.id for one in batch.questions])
        self._review(connection, [(one, flagged[one.id]) for one in polled if one.id in flagged])
        ended = [one for one in polled if one.closed_at or one.deleted_at]
        posts.save_questions(connection, SITE, ended, seen_at, imported=False)
        entries.refresh(connection, SITE, [one.id for one in ended])
        self._watched_since = min([self._watched_since, *(one.created_at for one in polled[:1])])

    def finish(self, connection: Connection, size: int) -> None:
        hours = range(self._watched_since // HOUR * HOUR, END, HOUR)
        _insert(connection, tables.samples, at=hours, queue=range(len(hours)), quota=9000)
        progress.advance_poll(connection, SITE, progress.WHOLE_SITE, Span(0, END))
        times = {"sized_at": time.time(), "polled_at": time.time(), "polled_site_time": END}
        sites.change(connection, SITE, size=size, **times)

    def _store_vectors(self, connection: Connection, batch: Batch) -> None:
        rows = [row for row, one in enumerate(batch.questions) if not one.deleted_at]
        _insert(
            connection,
            tables.vectors,
            encoder=self._encoder,
            question_id=[batch.questions[row].id for row in rows],
            text_hash=[batch.questions[row].text_hash for row in rows],
            revision=sites.next_revision(connection, SITE),
            vector=[batch.whole_vectors[row].tobytes() for row in rows],
            title_vector=[batch.title_vectors[row].tobytes() for row in rows],
        )

    def _store_matches(self, connection: Connection, batch: Batch) -> dict[int, int]:
        """In bulk, as `results.save` would one by one. Returns each flagged question's target."""
        random, asked = self._random, batch.questions
        ids = np.array([one.id for one in asked])
        flagged = random.random(len(ids)) < np.where(batch.is_duplicate, _FOUND, _FALSE_ALARMS)
        flagged &= batch.targets > 0
        _insert(
            connection,
            tables.matches,
            id=ids.tolist(),
            question_id=ids.tolist(),
            text_hash=[one.text_hash for one in asked],
            as_of=[one.created_at + 60 for one in asked],
            flagged=flagged.tolist(),
            **{"model": self._model, "matched_at": time.time(), "rule": "agreement"},
            **{"hindsight": False, "calibrated": False, "searched_share": 1.0},
        )
        its = tables.questions.c
        these = update(tables.questions).where(its.site == SITE, its.id.between(*_ends(asked)))
        connection.execute(these.values(match_id=its.id, matched_hash=its.text_hash))
        connection.execute(these.where(its.id.in_(ids[flagged].tolist())).values(flagged=True))
        connection.execute(these.where(~its.imported).values(live=True, live_hash=its.text_hash))
        self._store_suggestions(connection, ids, batch.targets, flagged)
        return dict(zip(ids[flagged].tolist(), batch.targets[flagged].tolist(), strict=True))

    def _store_suggestions(self, connection: Connection, ids: Any, best: Any, flagged: Any) -> None:
        ranks = np.arange(1, _SUGGESTIONS + 1)
        # The lesser targets are neighbours of the best one, so the ten differ.
        targets = best[:, None] + id_at(ranks - 1) - 1
        is_older = (targets < ids[:, None]) & (best[:, None] > 0)
        chances = (0.7 * flagged + 0.3 * self._random.random(len(ids)))[:, None] / ranks
        relations = np.array(list(map(str, Relation)), object)
        unflagged = 1 + self._random.integers(0, 3, chances.shape)

        def column(values: Any) -> list[Any]:
            return list(np.broadcast_to(values, is_older.shape)[is_older].tolist())

        rest = column((1 - chances) / 3)
        _insert(
            connection,
            tables.suggestions,
            question_id=column(ids[:, None]),
            rank=column(ranks),
            target_id=column(targets),
            relation=column(relations[np.where(chances >= 0.7, 0, unflagged)]),
            confidence=column(chances / 2),
            flagged=column((chances >= 0.7).astype(int)),
            target_answered=True,
            p_duplicate=column(chances),
            **{"p_direct": rest, "p_indirect": rest, "p_isolated": rest},
        )

    def _review(self, connection: Connection, flagged: Sequence[tuple[Question, int]]) -> None:
        for one, _ in flagged:
            entries.note_flagging(connection, SITE, one.id, one.created_at + 60)
            outbox.add(connection, SITE, one.id, ROOM)
        for row in outbox.unfinished(connection, ROOM):
            outbox.move(connection, [row], outbox.State.SENT, message_id=row.question_id)
            sent = update(tables.outbox).filter_by(id=row.id)
            connection.execute(sent.values(changed_at=row.asked_at, target_id=row.target_id))
        for number, (one, target_id) in enumerate(flagged):
            if verdict := _VERDICTS[number % len(_VERDICTS)]:
                reviewer = Reviewer(f"account {number % 3}", "A reviewer", (SITE,))
                at = one.created_at + 120
                verdicts.record(
                    connection, reviewer, SeenPair(SITE, one.id, target_id), verdict, at
                )


def _store_tokens(connection: Connection, batch: Batch) -> None:
    _insert(
        connection,
        tables.question_tokens,
        question_id=[one.id for one in batch.questions],
        tokens=[" ".join(sorted(one.tokens)) for one in batch.tokens],
        codes=[" ".join(one.codes) for one in batch.tokens],
    )
    each = zip(batch.questions, batch.tokens, strict=True)
    held = sorted((token, one.created_at, one.id) for one, found in each for token in found.tokens)
    token, date, id_ = zip(*held, strict=True)
    _insert(connection, tables.token_holders, token=token, created_at=date, question_id=id_)


def _ends(asked: Sequence[Question]) -> tuple[int, int]:
    return asked[0].id, asked[-1].id


def _insert(connection: Connection, table: Table, **columns: Any) -> None:
    """Rows of the site. A column is a sequence, or one value for all. SQLAlchemy is too slow."""
    columns["site"] = SITE
    varying = {name: one for name, one in columns.items() if isinstance(one, list | tuple | range)}
    fixed = {name: one for name, one in columns.items() if name not in varying}
    values: Iterable[str] = [*"?" * len(varying), *map(repr, fixed.values())]
    statement = f"INSERT INTO {table.name} ({', '.join([*varying, *fixed])}) "
    if rows := list(zip(*varying.values(), strict=True)):
        connection.exec_driver_sql(f"{statement} VALUES ({', '.join(values)})", rows)
