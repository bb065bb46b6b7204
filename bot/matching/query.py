"""What the matcher is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import Question
from bot.matching.rows import Pairs
from models.text.preparation import UnitText, plain_text


@dataclass(frozen=True)
class Query:
    question: Question
    # Nothing dated at or after this is seen.
    as_of: int
    # Targets may be newer than the question.
    hindsight: bool = False
    # Pins, blocks and rejected pairs apply, whenever they were made. A pinned target may be newer
    # than the question, and a duplicate that a reviewer has confirmed is folded as if closed.
    curated: bool = True
    # Targets to score as they are, beside the shortlist. This is how a judged pair is scored.
    asked_about: tuple[int, ...] = ()
    # The classifier also reads the pairs that the screen would settle.
    read_every_pair: bool = False

    @classmethod
    def when_asked(cls, question: Question) -> "Query":
        return cls(question, question.created_at)

    @classmethod
    def replayed(cls, question: Question) -> "Query":
        """For measuring and training, where today's curation would be news from the future."""
        return cls(question, question.created_at, curated=False)

    @property
    def has_text(self) -> bool:
        title, body = self.question.title, self.question.body
        return bool(UnitText.from_html(title, "").title or plain_text(body))

    @property
    def targets_before(self) -> int:
        return self.as_of if self.hindsight else min(self.as_of, self.question.created_at)


def asked_about(queries: Sequence[Query]) -> Pairs:
    listed = [(row, id_) for row, query in enumerate(queries) for id_ in query.asked_about]
    return Pairs.union(Pairs.of(listed))
