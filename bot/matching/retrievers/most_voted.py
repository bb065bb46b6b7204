"""The questions that the query's neighbours were closed against, or link to.

People close against a few well-known originals, worded unlike the new question but like its
earlier duplicates. So each neighbour votes for what it links to.
"""

from dataclasses import dataclass

import numpy as np

from bot.matching.batch import Batch
from bot.matching.rows import Pairs, best, maxima, totals

# A voter this much less similar than the nearest counts 1/e as much.
VOTE_SOFTNESS = 0.07
CLOSURE_VOTES = 3  # against one for a plain link


@dataclass(frozen=True)
class MostVoted:
    count: int

    def search(self, batch: Batch) -> Pairs:
        (voters, cosines), links = batch.neighbours, batch.neighbours_links
        behind = cosines - maxima(voters.query, cosines, len(batch))[voters.query]
        by_id = voters.keys.argsort()
        voter = by_id[voters.only(by_id).rows_of(links.sources)]
        weights = np.exp(behind[voter] / VOTE_SOFTNESS) * np.where(
            links.is_closure, CLOSURE_VOTES, 1
        )
        targets = Pairs.union(links.targets)
        votes = totals(targets.rows_of(links.targets), weights, len(targets.id))
        return targets.only(best(targets.query, votes, self.count))
