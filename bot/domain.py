"""The project's words as plain values. Every time is in Unix seconds, UTC."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Generic, TypeVar

from models.pairs import Difference

HOUR = 3600
DAY = 24 * HOUR
# Later than any post, and small enough for the index's 32 bits of date.
END_OF_TIME = 2**32 - 1
# With a number after it, this is the key of a reviewer in chat.
CHAT_USER = "chat user"

T = TypeVar("T")


class Key(str, Generic[T]):
    """A name in the `KeyValueStore`, with the type of the value that is kept under it."""


class Relation(StrEnum):
    DUPLICATE = "duplicate"
    DIRECT = "direct"
    INDIRECT = "indirect"
    ISOLATED = "isolated"


class Stage(StrEnum):
    """What gave a pair its relation."""

    CLASSIFIER = "classifier"
    # From the ranker's features alone, for a pair that is plainly no duplicate.
    SCREEN = "screen"
    # It overruled the relation that the chances give.
    LANGUAGE_MODEL = "language model"
    # One of the target's answers makes it related, although its question asks something else.
    ANSWER = "answer"


class LinkKind(StrEnum):
    DUPLICATE = "duplicate"
    LINKED = "linked"
    # Not on the site: a moderator's verdict that the pair is a duplicate.
    CONFIRMED = "confirmed"


class Verdict(StrEnum):
    DUPLICATE = "duplicate"
    RELATED = "related"
    WRONG = "wrong"


class ReviewState(StrEnum):
    WAITING = "waiting"
    JUDGED = "judged"
    CLOSED = "closed"
    DELETED = "deleted"


class Outcome(StrEnum):
    """What the site did with a question, set against the bot's best target."""

    RIGHT = "right"
    OTHER_ORIGINAL = "other original"
    OTHER_REASON = "other reason"
    DELETED = "deleted"


class TargetRule(StrEnum):
    """The names of the two built-in lists."""

    PINNED = "pinned"
    BLOCKED = "blocked"


@dataclass(frozen=True, slots=True)
class Question:
    id: int
    created_at: int
    title: str  # plain text
    body: str = ""  # HTML
    tags: tuple[str, ...] = ()
    score: int = 0
    author: str | None = None
    author_id: int | None = None
    license: str | None = None
    accepted_answer_id: int | None = None
    edited_at: int | None = None
    closed_at: int | None = None
    deleted_at: int | None = None
    views: int = 0  # 0 where they are not known

    @property
    def text_hash(self) -> str:
        text = f"{self.title.strip()}\n{self.body.strip()}"
        return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


@dataclass(frozen=True, slots=True)
class Answer:
    id: int
    question_id: int
    created_at: int
    body: str = ""  # HTML
    score: int = 0
    author: str | None = None
    author_id: int | None = None
    license: str | None = None
    deleted_at: int | None = None


@dataclass(frozen=True, slots=True)
class Link:
    """`source_id` was closed as a duplicate of `target_id`, or links to it."""

    source_id: int
    target_id: int
    kind: LinkKind
    created_at: int


@dataclass(frozen=True, slots=True)
class AnswerLink:
    """`source_id` links to an answer, by an address that doesn't name its question."""

    source_id: int
    answer_id: int
    created_at: int


@dataclass(frozen=True, slots=True)
class KnowledgeUnit:
    question: Question
    answers: tuple[Answer, ...] = ()


@dataclass(frozen=True, slots=True)
class Span:
    """The dates from `since`, inclusive, to `until`, exclusive."""

    since: int = 0
    until: int = END_OF_TIME


@dataclass(frozen=True, slots=True)
class Suggestion:
    question_id: int
    target_id: int
    rank: int
    relation: Relation
    probabilities: Mapping[Relation, float]
    # That the site closes the question against it. It orders the targets, and only programs see it.
    confidence: float
    flagged: bool
    # The site refuses a duplicate flag whose target has no answer.
    target_answered: bool
    # Where the target is itself a duplicate, the question that its closure leads to.
    target_original_id: int | None
    judged_by: Stage = Stage.CLASSIFIER
    # Only a pair that the classifier reads is searched for them.
    differences: tuple[Difference, ...] = ()
    # Of the target's answers, the likeliest to help.
    answer_id: int | None = None
    # The part of that answer that matters. It is not stored, since an edit would outdate it.
    passage: str = field(default="", compare=False)

    @property
    def chance(self) -> float:
        """Of `duplicate`."""
        return self.probabilities[Relation.DUPLICATE]

    @property
    def chance_of_relation(self) -> float:
        """For a related target, the closer relations count too, as they do in choosing it."""
        if self.relation is Relation.ISOLATED:
            return self.probabilities[self.relation]
        closer = list(Relation)[: list(Relation).index(self.relation) + 1]
        return sum(self.probabilities[one] for one in closer)


@dataclass(frozen=True, slots=True)
class Proposal:
    """A comment on the site says that the question is a duplicate of the target."""

    question_id: int
    target_id: int
    comment_id: int
    created_at: int
    author: str | None
    # The bot's own view of the pair, once it has read the target. Its rank is 0.
    judgement: Suggestion | None = None


@dataclass(frozen=True, slots=True)
class OwnView:
    """What the bot made of a target before a language model had the last word."""

    target_id: int
    relation: Relation
    judged_by: Stage
    flagged: bool


@dataclass(frozen=True, slots=True)
class Match:
    """What one version of a question's text was matched to."""

    question: Question
    as_of: int
    model: str
    calibrated: bool
    searched_share: float
    suggestions: tuple[Suggestion, ...] = ()
    hindsight: bool = False
    error: str | None = None
    # The language model that has the last word on it.
    judge: str | None = None
    # In the bot's own order. There are none until that model has read the targets.
    own_views: tuple[OwnView, ...] = ()

    @property
    def flagged(self) -> bool:
        return any(suggestion.flagged for suggestion in self.suggestions)

    @property
    def awaits_judge(self) -> bool:
        return bool(self.judge and not self.own_views)

    def alone(self) -> "Match":
        """As the bot had it without a language model."""
        ruled, own = {one.target_id: one for one in self.suggestions}, []
        for rank, view in enumerate(self.own_views, 1):
            if one := ruled.get(view.target_id):
                if one.judged_by is Stage.LANGUAGE_MODEL:
                    one = replace(one, relation=view.relation, judged_by=view.judged_by)
                own.append(replace(one, rank=rank, flagged=view.flagged))
        return replace(self, suggestions=tuple(own) or self.suggestions, judge=None, own_views=())

    def unflagged(self) -> "Match":
        suggestions = tuple(replace(one, flagged=False) for one in self.suggestions)
        return replace(self, suggestions=suggestions)


@dataclass(frozen=True, slots=True)
class Opinion:
    """What a language model said about a pair. Its reason is as untrusted as a post."""

    relation: Relation
    reason: str
    model: str


@dataclass(frozen=True, slots=True)
class ListEntry:
    question_id: int
    triggers: tuple[str, ...] = ()
    # Phrases that keep it from making a question that contains one a likely duplicate.
    not_for: tuple[str, ...] = ()
    note: str = ""  # plain text, for reviewers


@dataclass(frozen=True, slots=True)
class CanonicalList:
    name: str
    entries: tuple[ListEntry, ...]


@dataclass(frozen=True, slots=True)
class Listing:
    """A question's place on a list: the list's name, and what its entry there says."""

    name: str
    triggers: tuple[str, ...] = ()
    not_for: tuple[str, ...] = ()
    note: str = ""

    @property
    def label(self) -> str:
        return self.name if self.name in tuple(TargetRule) else f"list: {self.name}"

    def entry(self, question_id: int) -> ListEntry:
        return ListEntry(question_id, self.triggers, self.not_for, self.note)


def timestamp(iso_date: str) -> int:
    """A date without a zone is read as UTC."""
    moment = datetime.fromisoformat(iso_date)
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def date_text(seconds: float, pattern: str = "%Y-%m-%d") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)


def percent(chance: float) -> str:
    """A model is never certain, so rounding must not say that it is."""
    return "<1%" if chance < 0.01 else f"{min(chance, 0.99):.0%}"
