"""Gathers a batch's candidate targets with their features, for matching and for training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.domain import TargetRule
from bot.matching.answers.finding import by_answers
from bot.matching.batch import Batch
from bot.matching.evidence import Evidence
from bot.matching.features import FEATURES
from bot.matching.retrievers import Retriever
from bot.matching.rows import Bools, Floats, Ints, Pairs, slices
from bot.store.review import verdicts


@dataclass(frozen=True)
class Candidates:
    """A row for each pair of a query and a target. A query's rows lie together."""

    query: Ints  # its place in the batch
    target: Ints
    features: dict[str, Floats]
    answered: Bools
    pinned: Bools
    listed: Bools
    triggered: Bools  # by one of its trigger phrases
    ruled_out: Bools  # by one of its "not for" phrases
    # The end of the target's chain of closures, or `NO_ORIGINAL` if it is no duplicate.
    original: Ints
    by_answer: Bools  # It was proposed for one of its answers.
    # Once it is on a shortlist: its `Helping` if it has an answer, and if that is among those that
    # fit best, the chance that it is worth a link.
    helping: NDArray[np.object_]
    claim: Floats

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: Ints | slice) -> "Candidates":
        features = {name: column[rows] for name, column in self.features.items()}
        columns = {name: one[rows] for name, one in vars(self).items() if name != "features"}
        return Candidates(features=features, **columns)

    def rows_by_query(self, queries: int) -> Iterator[slice]:
        return slices(self.query, queries)


def gather(batch: Batch, retrievers: Sequence[Retriever]) -> Candidates:
    found = {retriever: retriever(batch) for retriever in retrievers}
    proposed = Pairs.union(batch.asked_about, *found.values())
    evidence = Evidence(batch, proposed, _refused(batch))
    every = Candidates(
        query=evidence.pairs.query,
        target=evidence.pairs.id,
        features={name: column for group in FEATURES for name, column in group(evidence).items()},
        answered=evidence.answers > 0,
        pinned=Pairs.union(batch.ruled(TargetRule.PINNED)).rows_of(evidence.pairs) >= 0,
        # A listed duplicate gives way to its original, and so must its favour.
        listed=evidence.most_in_group(batch.is_listed(evidence.pairs).astype(float)) > 0,
        triggered=batch.triggered.rows_of(evidence.pairs) >= 0,
        ruled_out=batch.is_ruled_out(evidence.pairs),
        original=evidence.originals,
        by_answer=found.get(by_answers, Pairs.of([])).rows_of(evidence.pairs) >= 0,
        helping=np.full(len(evidence), None),
        claim=np.zeros(len(evidence)),
    )
    asked_about = batch.asked_about.rows_of(evidence.pairs) >= 0
    return every[np.flatnonzero(~evidence.folded | every.pinned | every.triggered | asked_about)]


def _refused(batch: Batch) -> Pairs:
    """Each question itself, the blocked targets, and those that a person has rejected for it."""
    curated = {row: query.question.id for row, query in enumerate(batch.queries) if query.curated}
    rejected = verdicts.rejected(batch.history.connection, batch.history.site, curated.values())
    return Pairs.union(
        Pairs(np.arange(len(batch)), batch.own_id),
        batch.ruled(TargetRule.BLOCKED),
        Pairs.of([(row, target) for row, id_ in curated.items() for target in rejected[id_]]),
    )
