"""The canonical questions that people have pinned, which are always considered."""

from bot.domain import TargetRule
from bot.matching.batch import Batch
from bot.matching.rows import Pairs


class Pinned:
    def search(self, batch: Batch) -> Pairs:
        return batch.ruled(TargetRule.PINNED)
