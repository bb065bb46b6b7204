"""Merges real sites into one, in which every period holds the same mix of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from benchmarks.dumps import write_dump
from bot.domain import Answer, Link, Question, timestamp
from bot.stackexchange.dump import Dump

_START, _END = timestamp("2010-01-01"), timestamp("2024-01-01")


def merge(archives: Sequence[Path], folder: Path) -> dict[str, int]:
    """Writes the dump, and returns how many rows an import should store in each table."""
    sites = [_Site(Dump.open(archive)) for archive in archives]
    every = ((one.created_at, site, one.id) for site in sites for one in site.posts)
    # As on a real site, ids rise with the date.
    for id_, (_, site, own) in zip(count(1), sorted(every, key=lambda one: one[0])):
        site.ids[own] = id_
    posts = sorted(chain(*(site.renumbered() for site in sites)), key=lambda one: one.id)
    links = [link for site in sites for link in site.links()]
    write_dump(folder, posts, links)
    questions = sum(isinstance(one, Question) for one in posts)
    return {"questions": questions, "answers": len(posts) - questions, "links": len(links)}


class _Site:
    """Its questions are spread evenly over the years, and its other dates move with them."""

    def __init__(self, dump: Dump) -> None:
        read: list[Question | Answer] = []
        self._links: list[Link] = []
        dump.read_posts(read.append)
        dump.read_links(self._links.append)
        kept = sorted((one for one in read if not one.deleted_at), key=lambda one: one.created_at)
        questions = [one for one in kept if isinstance(one, Question)]
        self._old = np.array([one.created_at for one in questions], float)
        self._new = _START + (np.arange(len(questions)) + 0.5) * (_END - _START) / len(questions)
        self._asked = {one.id: int(date) for one, date in zip(questions, self._new, strict=True)}
        self.posts: list[Question | Answer] = [
            replace(one, created_at=self._asked[one.id]) for one in questions
        ]
        self.posts += [
            replace(one, created_at=self._moved(one.created_at, one.question_id))
            for one in kept
            if isinstance(one, Answer) and one.question_id in self._asked
        ]
        self.ids: dict[int, int] = {}

    def renumbered(self) -> Iterator[Question | Answer]:
        for one in self.posts:
            if isinstance(one, Answer):
                yield replace(one, id=self.ids[one.id], question_id=self.ids[one.question_id])
            else:
                closed_at = one.closed_at and self._moved(one.closed_at, one.id)
                accepted = self.ids.get(one.accepted_answer_id or 0)
                yield replace(
                    one, id=self.ids[one.id], closed_at=closed_at, accepted_answer_id=accepted
                )

    def links(self) -> Iterator[Link]:
        distinct = {(one.source_id, one.target_id, one.kind): one for one in self._links}
        for (source, target, kind), link in distinct.items():
            if source in self._asked and target in self._asked:
                date = self._moved(link.created_at, source)
                yield Link(self.ids[source], self.ids[target], kind, date)

    def _moved(self, date: int, question_id: int) -> int:
        """Always later than the question."""
        return max(int(np.interp(date, self._old, self._new)), self._asked[question_id] + 1)
