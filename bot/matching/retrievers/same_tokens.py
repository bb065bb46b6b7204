"""The questions that hold the query's rarest tokens, such as its error code."""

from dataclasses import dataclass

import numpy as np

from bot.matching.batch import Batch
from bot.matching.rows import Pairs, best, totals
from models.text.rare_tokens import MESSAGE

# Holding a code or an error message outweighs a few rare names.
_CODE_BONUS, _MESSAGE_BONUS = 10, 5


@dataclass(frozen=True)
class SameTokens:
    count: int

    def search(self, batch: Batch) -> Pairs:
        listed, weights = [], []
        for row, (own, uses) in enumerate(zip(batch.tokens, batch.token_uses, strict=True)):
            for token, use in uses.items():
                bonus = _CODE_BONUS * (token in own.codes)
                bonus += _MESSAGE_BONUS * token.startswith(MESSAGE)
                # The latest holders of a common error lead to its canonical, by their closures.
                if bonus or not use.is_common:
                    listed += [(row, id_) for id_ in use.holders]
                    weights += [use.rarity + bonus] * len(use.holders)
        held = Pairs.of(listed)
        targets = Pairs.union(held)
        scores = totals(targets.rows_of(held), np.array(weights), len(targets.id))
        return targets.only(best(targets.query, scores, self.count))
