"""The questions whose meaning is nearest to the query's."""

from dataclasses import dataclass

from bot.matching.batch import Batch
from bot.matching.rows import Pairs, ranks


@dataclass(frozen=True)
class Nearest:
    count: int

    def search(self, batch: Batch) -> Pairs:
        neighbours, _ = batch.neighbours
        return neighbours.only(ranks(neighbours.query) < self.count)
