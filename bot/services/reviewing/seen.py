"""What a person was looking at when they acted, and whether it still holds."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.domain import Verdict
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import Changed, NoLongerSuggested, NotFound
from bot.services.targets import load_one
from bot.services.topics.topic import canonical_of, topic_of
from bot.store.content import posts
from bot.store.review import entries, queue, verdicts


@dataclass(frozen=True)
class SeenPair:
    """A question and a target. Of what follows their ids, what is None is not checked."""

    site: str
    question_id: int
    target_id: int | None
    text_hash: str | None = None
    # The time of the target's last edit, or 0. Its text can differ between a dump and the API.
    target_edited_at: int | None = None
    # Every verdict on the question, as `MatchedQuestion.verdict_marks` gives them.
    verdicts: Collection[str] | None = None
    # The person chose the target, or read it in an announcement. It need not be suggested now.
    any_target: bool = False
    # The target was shown as the canonical of the question's topic.
    in_topic: bool = False

    def checked_target(self, connection: Connection) -> int:
        """The target's id, if a verdict can be given on it."""
        if self.any_target:
            ids = {self.question_id, self.target_id or 0}
            if self.target_id and posts.by_id(connection, self.site, ids).keys() == ids:
                return self.target_id
            raise NotFound("The question or its target is not stored, so nothing was changed.")
        site, id_ = self.site, self.target_id or 0
        if self.in_topic:
            if change := change_in_topic(connection, site, self.question_id, id_):
                raise Changed(f"The topic has changed, so nothing was recorded. {change}")
            return id_
        if load_one(connection, site, self.question_id, answers=False).find(id_):
            return id_
        # Its targets were found for the page alone, so there is no stored list to hold it to.
        is_unmatched = not queue.find(connection, site, self.question_id)
        is_stored = bool(posts.by_id(connection, site, [id_]))
        if is_unmatched and is_stored and not entries.unusable_among(connection, site, [id_]):
            return id_
        raise NoLongerSuggested("That target is no longer suggested, so nothing was changed.")

    def check_unchanged(self, connection: Connection, reviewer: Reviewer, done: str) -> None:
        if change := self._change(connection, reviewer):
            raise Changed(f"{change} since you opened this, so nothing was {done}.")

    def showed(self, target_id: int, verdict: Verdict) -> bool:
        return f"{target_id}:{verdict}" in (self.verdicts or ())

    def _change(self, connection: Connection, reviewer: Reviewer) -> str | None:
        """The start of a sentence. A person's own verdicts are no news to them."""
        found = posts.by_id(connection, self.site, [self.question_id, self.target_id or 0])
        if self.text_hash not in (None, found[self.question_id].text_hash):
            return "The question was edited"
        target = found.get(self.target_id or 0)
        if target and self.target_edited_at not in (None, target.edited_at or 0):
            return "The original was edited"
        if self.verdicts is None:
            return None
        for id_, verdict, by in verdicts.given_on(connection, self.site, self.question_id):
            if by == reviewer.signature or self.showed(id_, verdict):
                continue
            if id_ != self.target_id and verdict is Verdict.DUPLICATE:
                return f"{by} has confirmed another original, question {id_},"
            if id_ == self.target_id:
                return f"{by} has judged it {verdict}"
        return None


def change_in_topic(
    connection: Connection, site: str, member_id: int, canonical_id: int
) -> str | None:
    """A sentence, if they are no longer member and canonical. A verdict can still be changed."""
    is_member = canonical_of(connection, site, member_id) == canonical_id
    if is_member or verdicts.verdict_by(connection, site, member_id, canonical_id):
        return None
    if topic := topic_of(connection, site, member_id):
        return f"Question {topic.id} is now the canonical."
    return f"Question {member_id} is no longer a member."
