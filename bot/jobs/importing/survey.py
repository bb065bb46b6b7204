"""A first reading of a dump that stores nothing, so a broken or wrong one changes nothing."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from bot.domain import Link, LinkKind, Span
from bot.errors import UserError
from bot.reporting import Reporter
from bot.sites import current_name
from bot.stackexchange.dump import Dump
from bot.stackexchange.dump.rows import Outline, split_tags
from bot.store.content import posts
from bot.store.engine.database import Database
from bot.store.review import lists

_COMPARED_QUESTIONS = 500


class Ids:
    """A set of ids in a byte each: Stack Overflow's would take 2 GB as a Python set."""

    def __init__(self) -> None:
        self._blocks: dict[int, bytearray] = defaultdict(lambda: bytearray(4096))

    def add(self, id_: int) -> None:
        self._blocks[id_ // 4096][id_ % 4096] = 1

    def __contains__(self, id_: Any) -> bool:
        block = self._blocks.get(id_ // 4096)
        return block is not None and block[id_ % 4096] == 1


class Survey:
    def __init__(self, tags: Collection[str], until: int) -> None:
        self._tags, self._until = set(tags), until
        self.present, self._tagged = Ids(), Ids()
        self.wanted = Ids() if tags else self.present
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


def survey_dump(
    database: Database, site: str, dump: Dump, reporter: Reporter, tags: Collection[str], until: int
) -> Survey:
    if current_name(dump.named_site or site) != current_name(site):
        raise UserError(
            f"By its name, {dump.posts.path} is {dump.named_site}'s dump. Check --site."
        )
    survey = Survey(tags, until)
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


def _is_of_another_site(database: Database, site: str, survey: Survey) -> bool:
    with database.read() as connection:
        stored = posts.by_id(connection, site, survey.some_dates)
        expected = posts.some_ids(connection, site, Span(0, survey.taken_at), _COMPARED_QUESTIONS)
    agree = [id_ in survey.present for id_ in expected]
    # The API may round a date differently, and a CSV from a spreadsheet has lost its seconds.
    same_dates = [abs(one.created_at - survey.some_dates[id_]) <= 60 for id_, one in stored.items()]
    return any(sum(found) < len(found) / 2 for found in (agree, same_dates))
