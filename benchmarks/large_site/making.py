"""Stores a synthetic site as years of use would have left it. Nothing is embedded or matched.

Every question has a vector and ten suggestions. The latest quarter were polled, and the daemon has
announced those of them that it flagged. Reviewers have judged some of those, and blocked a target.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, update

from benchmarks.large_site.inventing import END, WIDTH, Batch, Inventor, id_at
from bot.app import App, open_app
from bot.config import Settings
from bot.domain import HOUR, Match, Relation, Span, Suggestion, TargetRule, Verdict
from bot.jobs.matching.older_rare_tokens import read_older_tokens
from bot.jobs.matching.search_words import index_words
from bot.jobs.refreshing import refresh_all
from bot.services.accounts.reviewers import Reviewer, operator
from bot.services.canonicals.entries import Change, change_entries
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.services.topics.regrouping import regroup
from bot.store.content import (
    answer_vectors,
    links,
    posts,
    progress,
    rare_token_index,
    sites,
    vectors,
)
from bot.store.review import entries, matches, outbox, tables
from models.files import whole_file

SITE = "synthetic"
_ROOM = "https://chat.example/rooms/1"
BLOCKED = 31
_POLLED_SHARE = 0.25
# The shares that are flagged: of the duplicates, and of the other questions.
_FOUND, _FALSE_ALARMS = 0.4, 0.06
_VERDICTS = (Verdict.DUPLICATE, Verdict.WRONG, None, None, None)
_SUGGESTIONS, _FLAGGED_FROM = 10, 0.7
_PASSAGES = 3  # This gives a question about as many as it has on windowsphone.
_RELATIONS = list(Relation)


def made_site(work: Path, size: int) -> Path:
    """The data folder of a site of that many questions, which is made unless `work` has it."""
    folder = work / f"{SITE}-{size}"
    if not (note := folder / "made").exists():
        for unfinished in folder.glob("askedbefore.db*"):
            unfinished.unlink()
        with open_app(Settings(), folder) as app:
            make_site(app, size)
            app.index(SITE).save()
            app.answer_index(SITE).save()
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
    change_entries(app, operator(app), SITE, [Change(blocked.id, TargetRule.BLOCKED)])
    refresh_all(app.database)
    catch_up(app, SITE)


def catch_up(app: App, site: str) -> None:
    """What a daemon would have done once, for the whole site."""
    list(read_older_tokens(app.database, site))
    list(index_words(app.database, site, at_once=50_000))
    _invent_passages(app, site)
    with app.database.write() as connection:
        revision = sites.get(connection, site).revision
        vectors.note_embedded_through(connection, site, app.encoding(site).key, revision)
    regroup(app, site)


def _invent_passages(app: App, site: str) -> None:
    """Each answer's lie around its question's vector."""
    encoder, random = app.encoding(site).key, np.random.default_rng(2)
    while True:
        with app.database.write() as connection:
            if not (found := answer_vectors.unembedded(connection, site, encoder, 10_000)):
                return
            ids = list({one.question_id for one in found.values()})
            threads = dict(zip(*vectors.wholes(connection, site, encoder, ids), strict=True))
            noise = random.standard_normal((len(found), _PASSAGES, WIDTH), np.float32) / WIDTH**0.5
            near = (threads.get(one.question_id, 0) for one in found.values())
            invented = dict(zip(found, map(np.add, near, noise), strict=True))
            answer_vectors.save(connection, site, encoder, invented)


class _Maker:
    def __init__(self, app: App, imported: int) -> None:
        self._encoder, self._model = app.encoding(SITE).key, app.models.manifest(SITE, None).name
        self._first_polled, self._random = id_at(imported), np.random.default_rng(1)

    def store(self, connection: Connection, batch: Batch) -> None:
        imported = [one for one in batch.questions if one.id < self._first_polled]
        polled = batch.questions[len(imported) :]
        as_asked = [replace(one, closed_at=None, deleted_at=None) for one in polled]
        # The stalest were read a little over a week ago.
        seen_at = END - 200 * HOUR + batch.questions[0].id % 199 * HOUR
        posts.save_questions(connection, SITE, imported, seen_at, imported=True)
        posts.save_questions(connection, SITE, as_asked, seen_at, imported=False)
        posts.save_answers(connection, SITE, batch.answers, seen_at)
        embedded = batch.questions, batch.whole_vectors, batch.title_vectors
        vectors.save(connection, SITE, self._encoder, *embedded)
        rare_token_index.save(
            connection, SITE, dict(zip(batch.questions, batch.tokens, strict=True))
        )
        links.save(connection, SITE, batch.links, seen_at)
        found = list(self._matches(batch))
        matches.enter_live_queue(connection, SITE, [one.id for one in polled])
        matches.save(connection, SITE, found[: len(imported)], live=False)
        matches.save(connection, SITE, found[len(imported) :], live=True)
        _review(connection, [one for one in found[len(imported) :] if one.flagged])
        ended = [one for one in polled if one.closed_at or one.deleted_at]
        posts.mark_deleted(connection, SITE, [one.id for one in ended if one.deleted_at], seen_at)
        posts.save_questions(connection, SITE, ended, seen_at, imported=False)
        entries.refresh(connection, SITE, [one.id for one in ended])

    def finish(self, connection: Connection, size: int) -> None:
        progress.advance_poll(connection, SITE, progress.WHOLE_SITE, Span(0, END))
        times = {"sized_at": time.time(), "polled_at": time.time(), "polled_site_time": END}
        sites.change(connection, SITE, size=size, **times)

    def _matches(self, batch: Batch) -> Iterator[Match]:
        random, count = self._random, len(batch.questions)
        flagged = random.random(count) < np.where(batch.is_duplicate, _FOUND, _FALSE_ALARMS)
        chances = _FLAGGED_FROM * flagged + (1 - _FLAGGED_FROM) * random.random(count)
        relations = 1 + random.integers(0, 3, (count, _SUGGESTIONS))
        columns = batch.targets.tolist(), chances.tolist(), relations.tolist()
        for one, best, chance, others in zip(batch.questions, *columns, strict=True):
            # The lesser targets are neighbours of the best one, so the ten differ.
            targets = range(best, one.id, id_at(1) - id_at(0))[:_SUGGESTIONS] if best else ()
            found = tuple(
                _suggestion(one.id, target_id, rank, chance / rank, _RELATIONS[others[rank - 1]])
                for rank, target_id in enumerate(targets, 1)
            )
            yield Match(one, one.created_at + 60, self._model, False, 1.0, found)


def _suggestion(id_: int, target_id: int, rank: int, chance: float, other: Relation) -> Suggestion:
    flagged = chance >= _FLAGGED_FROM
    return Suggestion(
        question_id=id_,
        target_id=target_id,
        rank=rank,
        relation=Relation.DUPLICATE if flagged else other,
        probabilities=dict.fromkeys(_RELATIONS, (1 - chance) / 3) | {Relation.DUPLICATE: chance},
        confidence=chance / 2,
        flagged=flagged,
        target_answered=True,
        target_original_id=None,
    )


def _review(connection: Connection, flagged: Sequence[Match]) -> None:
    for match in flagged:
        outbox.add(connection, SITE, match.question.id, _ROOM)
    for row in outbox.unfinished(connection, _ROOM):
        sent = {"state": outbox.State.SENT, "message_id": row.question_id}
        its = update(tables.outbox).filter_by(id=row.id)
        connection.execute(its.values(changed_at=row.asked_at, target_id=row.target_id, **sent))
    for number, match in enumerate(flagged):
        if verdict := _VERDICTS[number % len(_VERDICTS)]:
            reviewer = Reviewer(f"account {number % 3}", "A reviewer", (SITE,))
            pair = SeenPair(SITE, match.question.id, match.suggestions[0].target_id)
            verdicts.record(connection, reviewer, pair, verdict, match.as_of + 60)
