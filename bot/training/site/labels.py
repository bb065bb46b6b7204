"""What a site's community and moderators had decided by some time."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sqlalchemy import Connection

from bot.domain import Link, LinkKind, Question, Span, Verdict
from bot.store.content import periods, posts, progress
from bot.store.engine.database import Database
from bot.store.review.verdicts import verdicts_within
from models.pairs import LinkGraph

_BATCH = 32
# Training learns from the period of this many closures, so it costs no more on a larger site.
MOST_DUPLICATES = 4000
# A site that seldom closes duplicates gives fewer.
_MOST_QUESTIONS = 250_000
_ALL_TIME = Span()


@dataclass(frozen=True)
class LabelledQuestion:
    """A question, and the older ones that it was closed against: usually none."""

    question: Question
    originals: Collection[int]
    # How many of its period's questions it stands for.
    weight: float = 1


class Labels:
    """It holds the questions of one period, and any others that their links lead to.

    Verdicts are given mostly on what the bot suggests, so they are no fair sample. They may be
    examples to learn from, but nothing may be calibrated or measured on them.
    """

    def __init__(
        self,
        database: Database,
        site: str,
        until: int,
        verdicts: bool = False,
        period: Span = _ALL_TIME,
    ) -> None:
        self._database, self.site, self._until = database, site, until
        self._period = period = Span(period.since, min(period.until, until))
        with database.read() as connection:
            within = posts.dates(connection, site, period)
            known = periods.links_sent(connection, site, within, until)
            others, their_closures = self._reached(connection, within, known)
            self.asked = others | within
            given = Span(period.since, until)
            self.verdicts = verdicts_within(connection, site, given) if verdicts else {}
        self._links: list[Link] = [
            link
            for link in known + their_closures
            if link.source_id in self.asked
            and link.target_id in self.asked
            and (verdicts or link.kind is not LinkKind.CONFIRMED)
        ]
        originals = defaultdict(set)
        for link in self._links:
            is_older = self.asked[link.target_id] < self.asked[link.source_id]
            if link.kind is not LinkKind.LINKED and is_older and link.source_id in within:
                originals[link.source_id].add(link.target_id)
        self.originals: dict[int, set[int]] = dict(originals)

    @classmethod
    def latest(
        cls,
        database: Database,
        site: str,
        until: int,
        pairs_per_class: int = 0,
        verdicts: bool = False,
    ) -> Self:
        """For the period that has as many closures as training can use."""
        wanted = max(MOST_DUPLICATES, pairs_per_class)
        with database.read() as connection:
            since = periods.nth_latest_duplicate(connection, site, until, wanted) or 0
            cut = periods.nth_latest(connection, site, Span(since, until), _MOST_QUESTIONS)
        return cls(database, site, until, verdicts, Span(cut or since))

    def _reached(
        self, connection: Connection, within: Collection[int], sent: Sequence[Link]
    ) -> tuple[dict[int, int], list[Link]]:
        """The dates of the questions outside the period, and their chains of closures."""
        dates: dict[int, int] = {}
        closures: list[Link] = []
        while ids := {one.target_id for one in sent if one.target_id not in within} - dates.keys():
            dates |= (found := periods.dates_of(connection, self.site, ids, self._until))
            theirs = periods.links_sent(connection, self.site, found, self._until)
            closures += (sent := [one for one in theirs if one.kind is LinkKind.DUPLICATE])
        return dates, closures

    @cached_property
    def graph(self) -> LinkGraph:
        edges = [
            (one.source_id, one.target_id, one.kind is not LinkKind.LINKED) for one in self._links
        ]
        related = (pair for pair, verdict in self.verdicts.items() if verdict is Verdict.RELATED)
        return LinkGraph(self.asked, edges + [(*pair, False) for pair in related])

    def right_targets(self, id_: int) -> set[int]:
        """Its originals, and those that they had been closed against by the time it was asked.

        The matcher folds such a duplicate away, so it could never offer the original as named.
        """
        reached, asked = list(self.originals[id_]), self.asked[id_]
        for one in reached:
            closures = self._closures.get(one, ())
            earlier = {link.target_id for link in closures if link.created_at < asked}
            reached += earlier.difference(reached)
        return set(reached)

    @cached_property
    def _closures(self) -> dict[int, list[Link]]:
        found = defaultdict(list)
        for link in self._links:
            if link.kind is LinkKind.DUPLICATE:
                found[link.source_id].append(link)
        return dict(found)

    def is_complete(self, span: Span) -> bool:
        """History is fetched closures first, so a partial span has far too many duplicates."""
        with self._database.read() as connection:
            last = periods.nth_latest(connection, self.site, Span(0, self._until), 1) or 0
            stored = Span(span.since, min(span.until, last))
            return progress.is_complete(connection, self.site, stored)

    def duplicate_dates(self) -> list[int]:
        return sorted(self.asked[id_] for id_ in self.originals)

    def cases(
        self, span: Span, others: int | None, seed: int, tags: Collection[str] = ()
    ) -> "QuestionSample":
        """Every duplicate of the span, and `others` of its other questions, or all of them."""
        span = Span(max(span.since, self._period.since), min(span.until, self._period.until))
        with self._database.read() as connection:
            ids = [i for i in posts.dates(connection, self.site, span, tags) if i in self.asked]
        rest = [id_ for id_ in ids if id_ not in self.originals]
        drawn = set(
            rest if others is None else random.Random(seed).sample(rest, min(others, len(rest)))
        )
        chosen = [id_ for id_ in ids if id_ in drawn or id_ in self.originals]
        return QuestionSample(self, chosen, len(rest), len(rest) / max(1, len(drawn)))

    def every_question(self, until: int) -> Iterator[Question]:
        """The whole site's, oldest first."""
        for ids in periods.pages(self._database, self.site, Span(0, until), newest_first=False):
            yield from map(self.questions(ids).__getitem__, ids)

    def questions(self, ids: Collection[int]) -> dict[int, Question]:
        with self._database.read() as connection:
            return posts.by_id(connection, self.site, ids)


@dataclass(frozen=True)
class QuestionSample:
    labels: Labels
    ids: Sequence[int]
    others_in_period: int
    weight_of_others: float

    def __len__(self) -> int:
        return len(self.ids)

    def batches(self) -> Iterator[list[LabelledQuestion]]:
        originals = self.labels.originals
        for start in range(0, len(self.ids), _BATCH):
            ids = self.ids[start : start + _BATCH]
            questions = self.labels.questions(ids)
            yield [
                LabelledQuestion(questions[id_], self.labels.right_targets(id_))
                if id_ in originals
                else LabelledQuestion(questions[id_], (), self.weight_of_others)
                for id_ in ids
            ]
