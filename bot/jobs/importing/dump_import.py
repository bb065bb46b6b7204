"""Stores a data dump."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from bot.domain import END_OF_TIME, Answer, Link, LinkKind, Question, Span
from bot.errors import UserError
from bot.jobs.refreshing import refresh_after_import
from bot.reporting import Reporter
from bot.sites import current_name
from bot.stackexchange.dump import Dump
from bot.stackexchange.dump.rows import Outline, split_tags
from bot.store.content import links, lists, posts, progress, removed_posts, sites
from bot.store.engine.database import Database

_COMPARED_QUESTIONS = 500
# Small transactions, so that a daemon beside the import never waits long.
_BATCH_CHARACTERS = 4_000_000
_ROW_CHARACTERS = 800  # What a row costs besides its text.


@dataclass
class Ingested:
    questions: int = 0
    answers: int = 0
    links: int = 0
    deleted: int = 0
    # Posts or links that the dump lacks were kept, because some of its rows could not be read.
    spared: bool = False
    skipped: Counter[str] = field(default_factory=Counter)


def ingest(
    database: Database,
    site: str,
    dump: Dump,
    reporter: Reporter,
    tags: Collection[str] = (),
    until: int = END_OF_TIME,
) -> Ingested:
    """Stores the site as it was at `until`: whole, or some tags with originals and lists."""
    survey = _survey(database, site, dump, reporter, tags, until)
    with database.write() as connection:
        is_update = sites.find(connection, site) is not None
        sites.add(connection, site)
    writer = _Writer(database, site, survey, until)
    with reporter.task("Storing", dump.size) as advance:
        unread_posts = dump.read_posts(writer.take_post, advance)
        unread = unread_posts + dump.read_links(writer.take_link, advance)
        writer.flush()
    writer.done.skipped += unread

    # Nothing says what an unreadable row held, so nothing of its kind can be known to be gone.
    writer.done.spared = is_update and not tags and bool(unread)
    if is_update and not tags and not unread_posts:
        writer.done.deleted = removed_posts.drop_posts(database, site, survey.taken_at)
        if dump.links and not unread:
            removed_posts.drop_links(database, site, survey.taken_at)
    refresh_after_import(database, site)
    with database.write() as connection:
        if survey.taken_at >= (sites.get(connection, site).sized_at or 0):
            sites.change(connection, site, size=survey.size, sized_at=survey.taken_at)
        for tag in tags or [progress.WHOLE_SITE]:
            progress.advance_poll(connection, site, tag, Span(0, survey.taken_at + 1))
    return writer.done


class _Ids:
    """A set of ids in a byte each: Stack Overflow's would take 2 GB as a Python set."""

    def __init__(self) -> None:
        self._blocks: dict[int, bytearray] = defaultdict(lambda: bytearray(4096))

    def add(self, id_: int) -> None:
        self._blocks[id_ // 4096][id_ % 4096] = 1

    def __contains__(self, id_: Any) -> bool:
        block = self._blocks.get(id_ // 4096)
        return block is not None and block[id_ % 4096] == 1


class _Survey:
    def __init__(self, tags: Collection[str], until: int) -> None:
        self._tags, self._until = set(tags), until
        self.present, self._tagged = _Ids(), _Ids()
        self.wanted = _Ids() if tags else self.present
        self.size = self.tagged_count = self.taken_at = 0
        self.some_dates: dict[int, int] = {}

    def see_post(self, outline: Outline) -> None:
        id_, created_at, deleted_at, tags = outline
        if created_at >= self._until:
            return
        if created_at > self.taken_at:
            self.taken_at = created_at
        if id_ is None or (deleted_at is not None and deleted_at < self._until):
            return
        self.size += 1
        self.present.add(id_)
        if self.size <= _COMPARED_QUESTIONS:
            self.some_dates[id_] = created_at
        if self._tags and self._tags.intersection(split_tags(tags)):
            self.tagged_count += 1
            self._tagged.add(id_)
            self.wanted.add(id_)

    def see_link(self, link: Link) -> None:
        is_closure = link.kind is LinkKind.DUPLICATE and link.created_at < self._until
        if is_closure and link.source_id in self._tagged and link.target_id in self.present:
            self.wanted.add(link.target_id)


def _survey(
    database: Database, site: str, dump: Dump, reporter: Reporter, tags: Collection[str], until: int
) -> _Survey:
    """A first reading that stores nothing, so a broken or wrong dump changes nothing."""
    if current_name(dump.named_site or site) != current_name(site):
        raise UserError(
            f"By its name, {dump.posts.path} is {dump.named_site}'s dump. Check --site."
        )
    survey = _Survey(tags, until)
    with reporter.task("Checking the dump", dump.size) as advance:
        dump.read_outlines(survey.see_post, advance)
        dump.read_links(survey.see_link, advance)
    with database.read() as connection:
        for id_ in lists.every_id(connection, site):
            if id_ in survey.present:
                survey.wanted.add(id_)
    if not survey.size:
        raise UserError(f"{dump.posts} has no questions to import. Check the file and the dates.")
    if tags and not survey.tagged_count:
        raise UserError(f"No question in {dump.posts} is tagged {' or '.join(tags)}. Check --tag.")
    if _is_of_another_site(database, site, survey):
        raise UserError(
            f"{dump.posts} is from another site than the stored {site}: their ids and dates "
            "disagree. Check --site."
        )
    return survey


def _is_of_another_site(database: Database, site: str, survey: _Survey) -> bool:
    with database.read() as connection:
        stored = posts.by_id(connection, site, survey.some_dates)
        expected = posts.some_ids(connection, site, Span(0, survey.taken_at), _COMPARED_QUESTIONS)
    agree = [id_ in survey.present for id_ in expected]
    # The API may round a date differently, and a CSV from a spreadsheet has lost its seconds.
    same_dates = [abs(one.created_at - survey.some_dates[id_]) <= 60 for id_, one in stored.items()]
    return any(sum(found) < len(found) / 2 for found in (agree, same_dates))


class _Writer:
    def __init__(self, database: Database, site: str, survey: _Survey, until: int) -> None:
        self._database, self._site, self._survey, self._until = database, site, survey, until
        self._questions: list[Question] = []
        self._answers: list[Answer] = []
        self._links: list[Link] = []
        self._waiting = 0
        self.done = Ingested()

    def take_post(self, post: Question | Answer) -> None:
        until = self._until
        if post.created_at >= until:
            return
        if post.deleted_at is not None and post.deleted_at < until:
            self.done.skipped["deleted posts"] += 1
        elif isinstance(post, Answer):
            if post.question_id in self._survey.wanted:
                self._answers.append(post)
                self._count(len(post.body))
            elif post.question_id not in self._survey.present:
                self.done.skipped["answers to missing questions"] += 1
        elif post.id in self._survey.wanted:
            if post.deleted_at or (post.closed_at or 0) >= until:
                closed_at = post.closed_at if (post.closed_at or 0) < until else None
                post = replace(post, closed_at=closed_at, deleted_at=None)
            self._questions.append(post)
            self._count(len(post.title) + len(post.body))

    def take_link(self, link: Link) -> None:
        if link.created_at >= self._until:
            return
        if link.source_id not in self._survey.present or link.target_id not in self._survey.present:
            self.done.skipped["links to missing posts"] += 1
        elif link.source_id in self._survey.wanted and link.target_id in self._survey.wanted:
            self._links.append(link)
            self._count(0)

    def _count(self, characters: int) -> None:
        self._waiting += _ROW_CHARACTERS + characters
        if self._waiting >= _BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        site, seen_at = self._site, self._survey.taken_at
        with self._database.write() as connection:
            posts.save_questions(connection, site, self._questions, seen_at, imported=True)
            posts.save_answers(connection, site, self._answers, seen_at)
            links.save(connection, site, self._links, seen_at)
        self.done.questions += len(self._questions)
        self.done.answers += len(self._answers)
        self.done.links += len(self._links)
        self._questions, self._answers, self._links = [], [], []
        self._waiting = 0
