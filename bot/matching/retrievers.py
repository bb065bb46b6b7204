"""Where candidates come from. To add a retriever, write a function and name it in `RETRIEVERS`.

Each gives targets for the batch's queries, in any order. `gather` drops those it may not offer.
"""

from collections.abc import Callable

import numpy as np

from bot.domain import TargetRule
from bot.matching.answers.finding import by_answers
from bot.matching.batch import Batch
from bot.matching.rows import Floats, Pairs, best, maxima, ranks, totals
from models.text.rare_tokens import MESSAGE

Retriever = Callable[[Batch], Pairs]

# A voter this much less similar than the nearest counts 1/e as much.
VOTE_SOFTNESS = 0.07
CLOSURE_VOTES = 3  # against one for a plain link
# Holding a code or an error message outweighs a few rare names.
_CODE_BONUS, _MESSAGE_BONUS = 10, 5


def nearest(batch: Batch, count: int = 50) -> Pairs:
    """The questions whose meaning is nearest to the query's."""
    neighbours, _ = batch.neighbours
    return neighbours.only(ranks(neighbours.query) < count)


def most_voted(batch: Batch, count: int = 60) -> Pairs:
    """The questions that the query's neighbours were closed against, or link to.

    People close against a few well-known originals, worded unlike the new question but like its
    earlier duplicates. So each neighbour votes for what it links to.
    """
    (voters, cosines), links = batch.neighbours, batch.neighbours_links
    behind = cosines - maxima(voters.query, cosines, len(batch))[voters.query]
    by_id = voters.keys.argsort()
    voter = by_id[voters.only(by_id).rows_of(links.sources)]
    weights = np.exp(behind[voter] / VOTE_SOFTNESS) * np.where(links.is_closure, CLOSURE_VOTES, 1)
    return _heaviest(links.targets, weights, count)


def same_tokens(batch: Batch, count: int = 15) -> Pairs:
    """The questions that hold the query's rarest tokens, such as its error code."""
    held, weights = [], []
    for row, (own, uses) in enumerate(zip(batch.tokens, batch.token_uses, strict=True)):
        for token, use in uses.items():
            bonus = _CODE_BONUS * (token in own.codes) + _MESSAGE_BONUS * token.startswith(MESSAGE)
            # The latest holders of a common error lead to its canonical, by their closures.
            if bonus or not use.is_common:
                held += [(row, id_) for id_ in use.holders]
                weights += [use.rarity + bonus] * len(use.holders)
    return _heaviest(Pairs.of(held), np.array(weights), count)


def pinned(batch: Batch) -> Pairs:
    return batch.ruled(TargetRule.PINNED)


def listed(batch: Batch, count: int = 20) -> Pairs:
    """The questions on curators' lists that are near the query, or whose trigger it contains.

    Unlike the pinned ones they are not all proposed, so a long list costs no more than a short one.
    """
    neighbours, _ = batch.neighbours
    near = neighbours.only(batch.is_listed(neighbours))
    return Pairs.union(near.only(ranks(near.query) < count), batch.triggered)


def _heaviest(named: Pairs, weights: Floats, count: int) -> Pairs:
    """Each query's targets with the highest total, over all the times that they are named."""
    targets = Pairs.union(named)
    scores = totals(targets.rows_of(named), weights, len(targets.id))
    return targets.only(best(targets.query, scores, count))


RETRIEVERS: tuple[Retriever, ...] = (nearest, most_voted, same_tokens, by_answers, pinned, listed)
