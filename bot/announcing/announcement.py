"""What is said about a likely duplicate, and the chat message that says it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.announcing.markup import (
    CREDIT,
    Part,
    chat_text,
    cited,
    fits_in_chat,
    linked,
    linked_answer,
    ping,
    plain_text,
    quoted,
)
from bot.domain import Match, Relation, Suggestion, percent
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.targets import MatchedQuestion, Target
from bot.sites import question_url
from bot.wording import RELATION_NAMES, likely_duplicates

_LIST_NAME_LENGTH = 40
# More would leave no room for the titles.
_MOST_PINGS = 10


@dataclass(frozen=True)
class Announcement:
    matched: MatchedQuestion
    # The one that the message is about.
    target: Target
    public_url: str | None = None
    # It is announced for a comment's sake, and not for the bot's own view.
    is_proposed: bool = False
    # The chat users who want a ping for one of the question's tags.
    opted_in: frozenset[int] = frozenset()

    @property
    def site(self) -> str:
        return self.matched.site

    @property
    def match(self) -> Match:
        return self.matched.match

    @property
    def best(self) -> Suggestion:
        assert self.target.suggestion, "Only a target that the bot has read is announced."
        return self.target.suggestion

    @property
    def review_url(self) -> str | None:
        return self.public_url and f"{self.public_url}/review/{self.site}/{self.match.question.id}"

    def parts(
        self, title_length: int = 120, other_targets: int = 0, reason_length: int = 200
    ) -> list[Part]:
        parts = [
            *cited(self.site, self.match.question, title_length),
            Part(
                " is proposed in a comment as a duplicate of "
                if self.is_proposed
                else " may be a duplicate of "
            ),
            *cited(self.site, self.target.question, title_length),
            Part(f" ({self._judgement()}"),
            *self._list(min(title_length, _LIST_NAME_LENGTH)),
            *(part for remark in self._remarks() for part in (Part(", "), remark)),
            Part(")."),
        ]
        others = [one for one in self._others() if one.is_worth_a_look and not one.proposal]
        for one in (shown := others[:other_targets]):
            parts += [
                Part(" Also: " if one is shown[0] else ", "),
                linked(self.site, one.question.id),
                Part(f" ({one.group}){'.' if one is shown[-1] else ''}"),
            ]
        parts += self._other_proposal() + self._second_opinion(reason_length)
        if self.review_url:
            parts += [Part(" "), Part("Review", self.review_url), Part(".")]
        return parts

    def _others(self) -> list[Target]:
        return [one for one in self.matched.targets if one is not self.target and not one.verdict]

    def _judgement(self) -> str:
        chance, relation = percent(self.best.chance), self.best.relation
        if not self.is_proposed:
            return chance
        if relation is Relation.DUPLICATE:
            return f"the bot agrees: {chance}"
        return f"the bot says {RELATION_NAMES[relation]}; {chance} for duplicate"

    def _other_proposal(self) -> list[Part]:
        judged = [one.proposal for one in self._others() if one.proposal]
        if self.target.proposal or not (found := [*judged, *self.matched.unjudged_proposals]):
            return []
        target = linked(self.site, found[0].target_id)
        return [Part(" A comment proposes "), target, Part(".")]

    def _second_opinion(self, length: int) -> list[Part]:
        if not (opinion := self.target.opinion):
            is_own = self.match.awaits_judge and not self.is_proposed
            return [Part(f" {self.matched.last_word}")] if is_own else []
        said = f" A language model says {RELATION_NAMES[opinion.relation]}"
        if not length:
            return [Part(f"{said}.")]
        return [Part(f"{said}: “"), quoted(opinion.reason, length), Part("”")]

    def _list(self, length: int) -> list[Part]:
        if not (listings := self.target.listings):
            return []
        return [Part(", on the list “"), quoted(listings[0].name, length), Part("”")]

    def _remarks(self) -> list[Part]:
        remarks = []
        if self.target.proposal and not self.is_proposed:
            remarks.append(Part("also proposed in a comment"))
        if original_id := self.best.target_original_id:
            remarks.append(Part("itself a duplicate", question_url(self.site, original_id)))
        elif not self.best.target_answered:
            remarks.append(Part("unanswered"))
        if answer := self.target.answer:
            remarks.append(linked_answer(self.site, answer))
        if self.match.searched_share < MOSTLY_SEARCHED:
            remarks.append(Part(f"searched {percent(self.match.searched_share)} of the site"))
        return remarks


def announcement_text(announcement: Announcement, pings: Sequence[str] = ()) -> str:
    """Shortens titles, then drops further targets, and at last pings, until it fits."""
    with_reason = [(150, 2, 200), (90, 0, 200), (70, 0, 120), (50, 0, 70)]
    without = ((150, 2), (90, 2), (70, 1), (50, 1), (40, 0), (20, 0), (9, 0))
    opinion = announcement.target.opinion
    for sizes in (*(with_reason if opinion else ()), *((*two, 0) for two in without)):
        text = " ".join([chat_text(announcement.parts(*sizes)), CREDIT, *pings])
        if fits_in_chat(text):
            return text
    return announcement_text(announcement, pings[:-1]) if pings else text


def chat_message(announcements: Sequence[Announcement], pinged: Sequence[str] = ()) -> str:
    """`pinged` are names of people."""
    pings = [ping(name) for name in pinged[:_MOST_PINGS]]
    if len(announcements) == 1:
        return announcement_text(announcements[0], pings)
    # Chat cuts a digest short, so the pings are in its first line.
    heading = " ".join([f"{likely_duplicates(len(announcements))}.", CREDIT, *pings])
    return "\n".join([heading, *(plain_text(one.parts(80)) for one in announcements)])
