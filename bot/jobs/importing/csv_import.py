"""Stores a CSV from Data Explorer, and notes what it leaves for the API to supply.

Such a file is a part of a site, of unknown age. So it replaces nothing that is stored, deletes
nothing, and marks no dates as fetched.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from more_itertools import chunked, constrained_batches
from sqlalchemy import Connection

from bot.domain import DAY, Answer, Link, LinkKind
from bot.errors import UserError
from bot.jobs.importing.data_explorer import QueryResults, Row, Skipped
from bot.jobs.importing.dump_import import Ingested
from bot.store.content import links, lists, posts, sites, to_fetch
from bot.store.engine.database import Database
from bot.store.review import entries

T = TypeVar("T", Row, Answer)

_BATCH, _BATCH_CHARACTERS = 500, 4_000_000


@dataclass
class Contents:
    """What a first reading found. It holds no text."""

    ids: set[int] = field(default_factory=set)
    # When each was asked, of the questions that come with their text.
    asked: dict[int, int] = field(default_factory=dict)
    # Each duplicate's originals, with the date of its closure if that is given.
    closures: dict[int, dict[int, int | None]] = field(default_factory=lambda: defaultdict(dict))
    answers: Counter[int] = field(default_factory=Counter)
    taken_at: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


def survey_csv(
    database: Database, site: str, file: QueryResults, tags: Collection[str]
) -> Contents:
    """Stores nothing, so a wrong file changes nothing."""
    found, untagged, answer_ids = Contents(), set(), set()
    for row in file:
        if isinstance(row, Skipped):
            found.skipped[row.reason] += 1
        elif isinstance(row, Answer):
            found.answers[row.question_id] += row.id not in answer_ids
            found.taken_at = max(found.taken_at, row.created_at)
            answer_ids.add(row.id)
        else:
            found.ids.add(row.id)
            if row.question:
                found.asked[row.id] = row.question.created_at
            found.taken_at = max(found.taken_at, found.asked.get(row.id, 0), row.closed_at or 0)
            if tags and row.tags is not None and set(tags).isdisjoint(row.tags):
                untagged.add(row.id)
            elif row.original_id:
                found.closures[row.id][row.original_id] = row.closed_at
    if not (found.ids or found.answers):
        raise UserError(f"{file.path} has no questions or closures.")
    with database.read() as connection:
        untagged -= lists.listed_among(connection, site, untagged).union(*found.closures.values())
        if _is_of_another_site(connection, site, found):
            raise UserError(
                f"{file.path} is from another site than the stored {site}: their ids and dates "
                "disagree. Check --site."
            )
    if untagged and untagged == found.ids:
        raise UserError(f"No question in {file.path} is tagged {' or '.join(tags)}. Check --tag.")
    found.ids -= untagged
    found.closures = {id_: one for id_, one in found.closures.items() if id_ in found.ids}
    found.skipped += Counter({"questions with other tags": len(untagged)})
    return found


def store_csv(database: Database, site: str, file: QueryResults, found: Contents) -> Ingested:
    """Each step can be repeated."""
    done = Ingested(skipped=found.skipped.copy())
    uses = Counter(id_ for originals in found.closures.values() for id_ in originals)
    with database.write() as connection:
        sites.add(connection, site)
    for batch in _batches(row for row in file if isinstance(row, Row) and row.id in found.ids):
        with database.write() as connection:
            done.questions += _store_questions(connection, site, batch, found)
    # After all the questions, since an answer may come before its own.
    for answers in (
        _batches(row for row in file if isinstance(row, Answer)) if found.answers else ()
    ):
        with database.write() as connection:
            stored = posts.by_id(connection, site, {one.question_id for one in answers})
            kept = [one for one in answers if one.question_id in stored]
            posts.save_answers(connection, site, kept, found.taken_at)
        done.answers += len(kept)
        done.skipped += Counter({"answers to missing questions": len(answers) - len(kept)})
    for sources in chunked(found.closures, _BATCH):
        with database.write() as connection:
            done.links += _store_closures(connection, site, sources, found)
    for originals in chunked(uses, _BATCH):
        with database.read() as connection:
            units = posts.units(connection, site, originals)
        lacking = [id_ for id_ in originals if id_ not in units or not units[id_].answers]
        with database.write() as connection:
            to_fetch.add(
                connection, site, {id_: to_fetch.LACKS_TEXT + uses[id_] for id_ in lacking}
            )
    return done


def _store_questions(
    connection: Connection, site: str, rows: Sequence[Row], found: Contents
) -> int:
    stored = posts.by_id(connection, site, {row.id for row in rows})
    new = [row for row in rows if row.id not in stored]
    questions = {row.id: row.question for row in new if row.question}
    posts.save_questions(connection, site, list(questions.values()), found.taken_at, imported=True)
    priorities = {row.id: to_fetch.LACKS_TEXT for row in new if row.id not in found.asked}
    for row in new:
        # A duplicate is never offered, so it needs no answers.
        has_all = row.answer_count is not None and found.answers[row.id] >= row.answer_count
        if row.question and not (has_all or row.id in found.closures):
            priorities[row.id] = to_fetch.LACKS_ANSWERS
    to_fetch.add(connection, site, priorities)
    return len(questions)


def _store_closures(connection: Connection, site: str, sources: list[int], found: Contents) -> int:
    """Only where the stored question was closed then. Of any other, the API has the last word."""
    agreed, doubted = [], set()
    for id_, question in posts.by_id(connection, site, sources).items():
        for original_id, date in found.closures[id_].items():
            if date and question.closed_at and abs(date - question.closed_at) < DAY:
                agreed.append(Link(id_, original_id, LinkKind.DUPLICATE, question.closed_at))
            elif original_id not in links.originals(connection, site, id_):
                doubted.add(id_)
    links.save(connection, site, agreed, found.taken_at)
    entries.refresh(connection, site, sources)
    to_fetch.add(connection, site, dict.fromkeys(doubted, to_fetch.LACKS_TEXT))
    return len(agreed)


def _is_of_another_site(connection: Connection, site: str, found: Contents) -> bool:
    agree = []
    for ids in chunked(found.ids, _BATCH):
        for id_, stored in posts.by_id(connection, site, ids).items():
            # A spreadsheet drops the seconds.
            if id_ in found.asked:
                agree.append(abs(stored.created_at - found.asked[id_]) <= 60)
            elif dates := [date for date in found.closures.get(id_, {}).values() if date]:
                agree.append(stored.created_at <= min(dates) + 60)
        if len(agree) >= _BATCH:
            break
    return sum(agree) < len(agree) / 2


def _batches(rows: Iterable[T]) -> Iterator[tuple[T, ...]]:
    def length(row: T) -> int:
        post = row.question if isinstance(row, Row) else row
        return len(post.body) if post else 0

    return constrained_batches(rows, _BATCH_CHARACTERS, _BATCH, length)
