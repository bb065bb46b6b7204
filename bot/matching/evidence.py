"""What is known about a batch's candidates, from which their features are computed."""

from functools import cached_property

import numpy as np

from bot.domain import DAY
from bot.matching.batch import Batch
from bot.matching.closures import NO_ORIGINAL, follow_closures
from bot.matching.rows import (
    Bools,
    Floats,
    Ints,
    Pairs,
    distinct,
    join,
    maxima,
    places,
    ranks,
    slices,
    totals,
)
from bot.matching.same_part import same_error, usual_originals

# The nearest questions, which stand for the neighbourhood.
CROWD = 30
_TITLE_WEIGHT = 0.25
_STALE_AFTER = 90 * DAY


class Evidence:
    """Of the proposed pairs, `pairs` keeps those that may be offered. A feature has a row for each.

    It adds the originals of those that are duplicates. The duplicates keep their rows, since
    they count in the features of the rest. `folded` marks them, for `gather` to drop.

    `compared` has every question whose vector is set beside a query's: its candidates, its
    neighbours, and the sources of the candidates' links.
    """

    def __init__(self, batch: Batch, proposed: Pairs, refused: Pairs) -> None:
        self.batch, history = batch, batch.history
        usual = usual_originals(batch)
        self.same_part, proposed = (
            Pairs.union(same_error(batch), usual),
            Pairs.union(proposed, usual),
        )
        proposed = proposed.only(refused.rows_of(proposed) < 0)
        chains = follow_closures(batch, proposed)
        ends = Pairs(proposed.query, chains.original)
        self.facts = history.facts(distinct(np.append(proposed.id, ends.id[chains.has_end])))
        usable = ~chains.circular & self._is_old_enough(proposed)
        ends = ends.only(usable & chains.has_end)
        ends = ends.only(self._is_old_enough(ends) & (refused.rows_of(ends) < 0))
        eligible = Pairs.union(proposed.only(usable), ends)
        stored = Pairs.union(proposed.only(places(self.facts.id, proposed.id) >= 0), ends)

        neighbours = batch.neighbours[0]
        senders = Pairs.union(neighbours, stored)
        received = batch.received(eligible)
        links = batch.neighbours_links.plus(
            batch.sent(stored.only(Pairs.union(neighbours).rows_of(stored) < 0))
        ).plus(received.only(senders.rows_of(received.sources) < 0))
        links = links.only(eligible.rows_of(links.targets) >= 0)

        wanted = Pairs.union(neighbours, eligible, links.sources)
        rows = batch.stored.rows(wanted.id)
        self.whole, self.titles = batch.stored.whole, batch.stored.titles
        self.compared, self.vector_rows = wanted.only(rows >= 0), rows[rows >= 0]
        self.neighbours = neighbours.only(self.compared.rows_of(neighbours) >= 0)
        # Features measure against the neighbours, so a query with none can have no candidate.
        has_neighbours = np.isin(eligible.query, self.neighbours.query)
        self.pairs = eligible.only((self.compared.rows_of(eligible) >= 0) & has_neighbours)
        # An original that was not proposed has row -1, and so gets what is appended.
        chain_rows = proposed.rows_of(self.pairs)
        self.originals = np.append(chains.original, NO_ORIGINAL)[chain_rows]
        has_end = np.append(chains.has_end, False)[chain_rows]
        originals = Pairs(self.pairs.query, self.originals.clip(0))
        # The row of each duplicate's original, or -1.
        self._original_rows = np.where(has_end, self.pairs.rows_of(originals), -1)
        # To offer the duplicate of a refused original would be to offer that original.
        self.folded = has_end & ((self._original_rows >= 0) | (refused.rows_of(originals) >= 0))
        # The links to candidates, from questions that have a vector.
        self.links = links.only(
            (self.pairs.rows_of(links.targets) >= 0) & (self.compared.rows_of(links.sources) >= 0)
        )
        # Each candidate's row in `facts`, and in `compared`.
        self.fact_rows = places(self.facts.id, self.pairs.id)
        self.compared_rows = self.compared.rows_of(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs.id)

    def total(self, values: Floats) -> Floats:
        """For each candidate, the sum over all of its query's candidates."""
        return totals(self.pairs.query, values, len(self.batch))[self.pairs.query]

    def most(self, values: Floats | Ints) -> Floats:
        """For each candidate, the greatest among all of its query's candidates."""
        return maxima(self.pairs.query, values, len(self.batch))[self.pairs.query]

    def most_in_group(self, values: Floats) -> Floats:
        """For each candidate, the greatest of its own and those of its folded duplicates."""
        found, duplicates = values.copy(), self._original_rows >= 0
        np.maximum.at(found, self._original_rows[duplicates], values[duplicates])
        return found

    @cached_property
    def cosines(self) -> Floats:
        """[its whole or title, compared, the query's whole or title]"""
        found, batch = np.empty((2, len(self.vector_rows), 2)), self.batch
        for query, rows in enumerate(slices(self.compared.query, len(batch))):
            for theirs, stored in zip(found, (self.whole, self.titles), strict=True):
                some = stored.take(self.vector_rows[rows], 0)
                theirs[rows, 0], theirs[rows, 1] = (
                    some @ batch.whole[query],
                    some @ batch.titles[query],
                )
        # A telling part in common halves the distance, whatever else the two posts hold.
        alike = self.same_part.rows_of(self.compared) >= 0
        found[:, alike] = (1 + found[:, alike]) / 2
        return found

    @cached_property
    def similarity(self) -> Floats:
        """Of each compared question to its query."""
        both = (1 - _TITLE_WEIGHT) * self.cosines[0, :, 0] + _TITLE_WEIGHT * self.cosines[1, :, 1]
        return self.batch.similarity(both)

    @cached_property
    def best(self) -> Floats:
        """For each query, the similarity of its most similar neighbour."""
        similarity = self.similarity[self.compared.rows_of(self.neighbours)]
        return maxima(self.neighbours.query, similarity, len(self.batch))

    @cached_property
    def crowd(self) -> Pairs:
        return self.neighbours.only(ranks(self.neighbours.query) < CROWD)

    @cached_property
    def present(self) -> Floats:
        """What ages count from. In an old dump, everything would otherwise look long forgotten."""
        newest = self.most(self.facts.created_at[self.fact_rows])
        return np.minimum(self.batch.as_of[self.pairs.query], newest + _STALE_AFTER)

    @cached_property
    def answers(self) -> Floats:
        """How many each candidate had at its query's time."""
        questions, dates = self.batch.history.answers(distinct(self.pairs.id))
        which, rows = join(questions, self.pairs.id)
        return totals(which, dates[rows] < self.batch.as_of[self.pairs.query[which]], len(self))

    def _is_old_enough(self, pairs: Pairs) -> Bools:
        """False too for a question that is not stored, or is deleted."""
        rows = places(self.facts.id, pairs.id)
        created_at = np.append(self.facts.created_at, 0)[rows]
        return (rows >= 0) & (created_at < self.batch.asked_before(pairs))
