"""What the database lacks of the questions that the site still shows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select

from bot.domain import END_OF_TIME, LinkKind, Question, ReviewState
from bot.sandbox import PlayedSite
from bot.sandbox.api.items import question_item
from bot.stackexchange.api.items import to_links
from bot.store.content import periods, vectors
from bot.store.content.tables import questions
from bot.store.engine.database import Database
from bot.store.review.tables import queue_entries
from models.manifest import SHIPPED, Manifest

# Its source, target and kind.
LinkKey = tuple[int, int, LinkKind]


class Losses:
    def __init__(self, site: PlayedSite, database: Database, now: int) -> None:
        """Made before the play, to learn which links the database starts with."""
        self._site, self._database = site, database
        self._links = {link for link in self._stored_links() if self._stands(link, now)}

    def note_shown(self, questions: Iterable[Question], now: int) -> None:
        """The daemon is about to be given them, with the links that they have by now."""
        self._links.update(link for link in self._shown(questions, now) if self._stands(link, now))

    def find(self, asked: Collection[int], now: int) -> Mapping[str, Sequence[object]]:
        site, entries = self._site, queue_entries
        visible = {one.id for one in site.visible_questions(site.questions, now)}
        with self._database.read() as connection:
            deleted = select(questions.c.id).where(questions.c.deleted_at.is_not(None))
            queued = select(entries.c.question_id).where(
                entries.c.live, entries.c.state != ReviewState.DELETED
            )
            key = Manifest.load(SHIPPED).encoding.key
            embedded = vectors.load(connection, site.name, key, visible).keys()
            found = {
                "wrongly marked deleted": visible & set(connection.scalars(deleted)),
                "vectors lost": visible - embedded,
                "queue entries lost": (visible & set(asked)) - set(connection.scalars(queued)),
            }
        lost = [link for link in self._links - self._stored_links() if self._stands(link, now)]
        return {**{name: sorted(ids) for name, ids in found.items()}, "links lost": sorted(lost)}

    def _shown(self, questions: Iterable[Question], now: int) -> Iterator[LinkKey]:
        for question in questions:
            item = _without_gaps(question_item(self._site, question, now))
            for link in to_links(self._site.name, item):
                yield link.source_id, link.target_id, link.kind

    def _stored_links(self) -> set[LinkKey]:
        with self._database.read() as connection:
            stored = periods.links_sent(
                connection, self._site.name, self._site.questions, END_OF_TIME
            )
        return {(link.source_id, link.target_id, link.kind) for link in stored}

    def _stands(self, link: LinkKey, now: int) -> bool:
        source, target = (self._site.visible_question(id_, now) for id_ in link[:2])
        if not (source and target):
            return False
        closure = self._site.closure(source, now)
        return link[2] is LinkKind.LINKED or bool(closure and target.id in closure.original_ids)


def _without_gaps(value: Any) -> Any:
    """The API leaves out the fields that have no value."""
    if isinstance(value, dict):
        return {name: _without_gaps(one) for name, one in value.items() if one is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value
