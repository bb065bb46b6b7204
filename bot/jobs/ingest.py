"""Stores a data dump."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from bot.domain import END_OF_TIME, Answer, Link, LinkKind, Question, Span
from bot.errors import UserError
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from bot.store import links, posts, progress, sites
from bot.store.database import Database

# Small transactions, so that a daemon beside the import never waits long.
_BATCH = 2000
_COMPARED_QUESTIONS = 500


@dataclass
class Ingested:
    questions: int = 0
    answers: int = 0
    links: int = 0
    deleted: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


class _Ids:
    """A set of ids in a byte each: Stack Overflow's would take 2 GB as a Python set."""

    _BLOCK = 1 << 16

    def __init__(self) -> None:
        self._blocks: dict[int, bytearray] = {}

    def add(self, id_: int) -> None:
        block, place = divmod(id_, self._BLOCK)
        if block not in self._blocks:
            self._blocks[block] = bytearray(self._BLOCK)
        self._blocks[block][place] = 1

    def __contains__(self, id_: int) -> bool:
        block, place = divmod(id_, self._BLOCK)
        return block in self._blocks and bool(self._blocks[block][place])


class _Survey:
    """A first reading that stores nothing, so that a broken dump changes nothing."""

    def __init__(self, tags: Collection[str], until: int) -> None:
        self._tags, self._until = set(tags), until
        self.present, self._tagged = _Ids(), _Ids()
        self.wanted = _Ids()
        self.size = self.tagged_count = self.taken_at = 0
        self.sample: list[Question] = []

    def see_post(self, post: Question | Answer) -> None:
        if post.created_at >= self._until:
            return
        self.taken_at = max(self.taken_at, post.created_at)
        if isinstance(post, Question) and not _is_deleted(post, self._until):
            self.size += 1
            self.present.add(post.id)
            if len(self.sample) < _COMPARED_QUESTIONS:
                self.sample.append(post)
            if not self._tags or self._tags.intersection(post.tags):
                self.tagged_count += 1
                self._tagged.add(post.id)
                self.wanted.add(post.id)

    def see_link(self, link: Link) -> None:
        is_closure = link.kind is LinkKind.DUPLICATE and link.created_at < self._until
        if is_closure and link.source_id in self._tagged and link.target_id in self.present:
            self.wanted.add(link.target_id)

    def is_dangling(self, link: Link) -> bool:
        return link.source_id not in self.present or link.target_id not in self.present


def ingest(
    database: Database,
    site: str,
    dump: Dump,
    reporter: Reporter,
    tags: Collection[str] = (),
    until: int = END_OF_TIME,
) -> Ingested:
    """Stores the site as it was at `until`: all of it, or the tags and their originals."""
    if dump.named_site not in (None, site):
        raise UserError(
            f"By its name, {dump.posts.path} is {dump.named_site}'s dump. Check --site."
        )
    survey = _Survey(tags, until)
    with reporter.task("Checking the dump", dump.size) as advance:
        dump.read_posts(survey.see_post, advance)
        dump.read_links(survey.see_link, advance)
    _refuse_mistakes(database, site, dump, survey, tags)

    with database.write() as connection:
        sites.add(connection, site)
    writer = _Writer(database, site, survey, until)
    with reporter.task("Storing", dump.size) as advance:
        writer.done.skipped.update(dump.read_posts(writer.take_post, advance))
        writer.done.skipped.update(dump.read_links(writer.take_link, advance))
        writer.flush()

    with database.write() as connection:
        if not tags:
            writer.done.deleted = posts.drop_unseen(connection, site, survey.taken_at)
            if dump.links:
                links.drop_unseen(connection, site, survey.taken_at)
        if survey.taken_at >= (sites.get(connection, site).sized_at or 0):
            sites.change(connection, site, size=survey.size, sized_at=survey.taken_at)
        for tag in tags or [progress.WHOLE_SITE]:
            progress.advance_poll(connection, site, tag, Span(0, survey.taken_at + 1))
    return writer.done


def _refuse_mistakes(
    database: Database, site: str, dump: Dump, survey: _Survey, tags: Collection[str]
) -> None:
    if not survey.size:
        raise UserError(f"{dump.posts} has no questions to import. Check the file and the dates.")
    if not survey.tagged_count:
        raise UserError(f"No question in {dump.posts} is tagged {' or '.join(tags)}. Check --tag.")
    with database.read() as connection:
        stored = posts.by_id(connection, site, [question.id for question in survey.sample])
        expected = posts.some_ids(connection, site, Span(0, survey.taken_at), _COMPARED_QUESTIONS)
    agree = [id_ in survey.present for id_ in expected]
    # The API and the dump may round a date differently.
    same_dates = [
        abs(stored[q.id].created_at - q.created_at) <= 1 for q in survey.sample if q.id in stored
    ]
    if any(sum(found) < len(found) / 2 for found in (agree, same_dates)):
        raise UserError(
            f"{dump.posts} is from another site than the stored {site}: their ids and dates "
            "disagree. Check --site."
        )


def _is_deleted(post: Question | Answer, until: int) -> bool:
    return post.deleted_at is not None and post.deleted_at < until


class _Writer:
    def __init__(self, database: Database, site: str, survey: _Survey, until: int) -> None:
        self._database, self._site, self._survey, self._until = database, site, survey, until
        self._questions: list[Question] = []
        self._answers: list[Answer] = []
        self._links: list[Link] = []
        self.done = Ingested()

    def take_post(self, post: Question | Answer) -> None:
        if post.created_at >= self._until:
            return
        if _is_deleted(post, self._until):
            self.done.skipped["deleted posts"] += 1
        elif isinstance(post, Answer):
            if post.question_id in self._survey.wanted:
                self._add(self._answers.append, post)
        elif post.id in self._survey.wanted:
            if post.deleted_at or (post.closed_at or 0) >= self._until:
                closed_at = post.closed_at if (post.closed_at or 0) < self._until else None
                post = replace(post, closed_at=closed_at, deleted_at=None)
            self._add(self._questions.append, post)

    def take_link(self, link: Link) -> None:
        if link.created_at >= self._until:
            return
        if self._survey.is_dangling(link):
            self.done.skipped["links to missing posts"] += 1
        elif link.source_id in self._survey.wanted and link.target_id in self._survey.wanted:
            self._add(self._links.append, link)

    def _add(self, append: Callable[..., None], row: object) -> None:
        append(row)
        if len(self._questions) + len(self._answers) + len(self._links) >= _BATCH:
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
