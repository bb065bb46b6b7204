"""What the matcher is asked."""

from dataclasses import dataclass

from bot.domain import Question


@dataclass(frozen=True)
class Query:
    question: Question
    # Nothing dated at or after this is seen.
    as_of: int
    # Targets may be newer than the question.
    hindsight: bool = False

    @classmethod
    def when_asked(cls, question: Question) -> "Query":
        return cls(question, question.created_at)

    @property
    def targets_before(self) -> int:
        return self.as_of if self.hindsight else min(self.as_of, self.question.created_at)
