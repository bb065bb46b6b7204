"""What a person was looking at when they acted, and whether it still holds."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.domain import Verdict
from bot.services.reviewer import Reviewer
from bot.store import curation, posts


@dataclass(frozen=True)
class Shown:
    """What is None is not checked."""

    site: str
    question_id: int
    target_id: int | None
    text_hash: str | None
    # The time of the target's last edit, or 0. Its text can differ between a dump and the API.
    target_edited_at: int | None
    # Every verdict on the question, as `verdict_marks` gives them. The target's needs no id.
    verdicts: Collection[str] | None

    def change(self, connection: Connection, reviewer: Reviewer) -> str | None:
        """The start of a sentence. A person's own verdicts are no news to them."""
        found = posts.by_id(connection, self.site, [self.question_id, self.target_id or 0])
        if self.text_hash not in (None, found[self.question_id].text_hash):
            return "The question was edited"
        target = found.get(self.target_id or 0)
        if target and self.target_edited_at not in (None, target.edited_at or 0):
            return "The original was edited"
        if self.verdicts is None:
            return None
        for id_, verdict, by in curation.given_on(connection, self.site, self.question_id):
            if by == reviewer.signature or _mark(id_, verdict) in self.verdicts:
                continue
            if id_ != self.target_id and verdict is Verdict.DUPLICATE:
                return f"{by} has confirmed another original, question {id_},"
            if id_ == self.target_id and verdict not in self.verdicts:
                return f"{by} has judged it {verdict}"
        return None


def verdict_marks(connection: Connection, site: str, question_id: int) -> list[str]:
    given = curation.verdicts_on(connection, site, question_id)
    return [_mark(target_id, verdict) for target_id, verdict in given.items()]


def _mark(target_id: int, verdict: Verdict) -> str:
    return f"{target_id}:{verdict}"
