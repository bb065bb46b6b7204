"""The questions that have a telling part in common with a query, whatever their projects are."""

from collections import Counter, defaultdict

import numpy as np

from bot.matching.batch import Batch
from bot.matching.rows import Pairs
from models.text.rare_tokens import CODE_SHAPE, MESSAGE, is_specific

# Of a token's latest holders, so many must have been closed against one original.
_FEWEST_CLOSED, _SHARE_CLOSED = 2, 0.25


def same_error(batch: Batch) -> Pairs:
    """The holders of a query's specific error message or code."""
    return Pairs.of(
        [
            (row, id_)
            for row, (own, uses) in enumerate(zip(batch.tokens, batch.token_uses, strict=True))
            for token, use in uses.items()
            if is_specific(token, own)
            for id_ in use.holders
        ]
    )


def usual_originals(batch: Batch) -> Pairs:
    """What the site usually closes questions against, that have a query's error or shape of code.

    Only closures tell a well-known mistake from a line that everybody writes.
    """
    held = [
        (row, use.holders)
        for row, uses in enumerate(batch.token_uses)
        for token, use in uses.items()
        if token.startswith((MESSAGE, CODE_SHAPE)) and len(use.holders) >= _FEWEST_CLOSED
    ]
    if not held:
        return Pairs.of([])
    links = batch.sent(Pairs.union(Pairs.of([(row, id_) for row, ids in held for id_ in ids])))
    closed_as = defaultdict(set)
    for row, source, target in np.column_stack(links[:3])[links.is_closure].tolist():
        closed_as[row, source].add(target)
    return Pairs.of(
        [
            (row, original)
            for row, ids in held
            for original, count in Counter(o for id_ in ids for o in closed_as[row, id_]).items()
            if count >= max(_FEWEST_CLOSED, _SHARE_CLOSED * len(ids))
        ]
    )
