"""The API's methods for commenting and flagging. Some people's duplicate flag closes at once."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from bot.domain import Question
from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.errors import ApiError, ErrorId, bad_parameter
from bot.sandbox.api.filters import Item
from bot.sandbox.api.items import comment_item, question_item
from bot.sandbox.markdown import render_links
from bot.sandbox.people import Person
from bot.sandbox.site import PlayedComment, PlayedSite

_REPUTATION_TO_FLAG, _REPUTATION_TO_COMMENT = 15, 50
_SHORTEST_COMMENT, _LONGEST_COMMENT = 15, 600


@dataclass(frozen=True)
class Comment:
    site: str
    post_id: int
    by: Person
    body: str


class Comments:
    def __init__(self) -> None:
        self.received: list[Comment] = []

    def add(self, call: Call) -> Page:
        person = call.writer(_REPUTATION_TO_COMMENT)
        post_id, body = call.ids[0], call.params.get("body", "").strip()
        if not call.site.has_post(post_id, call.now):
            raise _refusal("There is no such post.")
        if not _SHORTEST_COMMENT <= len(body) <= _LONGEST_COMMENT:
            raise bad_parameter(
                f"body must have {_SHORTEST_COMMENT} to {_LONGEST_COMMENT} characters"
            )
        comment_id = None
        if not call.is_true("preview"):
            comment_id = call.site.comment(post_id, call.now, render_links(body), person.name).id
            self.received.append(Comment(call.site.name, post_id, person, body))
        played = PlayedComment(0, call.now, render_links(body), person.name)
        item = comment_item(call.site, post_id, played)
        return Page(
            "comment", [item | {"owner": person.item(call.site.name), "comment_id": comment_id}]
        )


@dataclass(frozen=True)
class Flag:
    site: str
    question_id: int
    by: Person
    target_id: int | None
    is_retraction: bool


class _Reason(Enum):
    SPAM = auto()
    DUPLICATE = auto()
    UNCLEAR = auto()
    MODERATOR = auto()


@dataclass(frozen=True)
class _Option:
    title: str
    id: int | None = None  # a heading has none
    reason: _Reason | None = None
    proposed_target_id: int | None = None
    below: tuple["_Option", ...] = ()

    @property
    def needs_target(self) -> bool:
        return self.reason is _Reason.DUPLICATE and self.proposed_target_id is None

    def with_descendants(self) -> Iterator["_Option"]:
        yield self
        for option in self.below:
            yield from option.with_descendants()


@dataclass
class _History:
    raised: dict[Person | None, set[_Reason | None]] = field(
        default_factory=lambda: defaultdict(set)
    )
    proposed_target_ids: list[int] = field(default_factory=list)
    changes: int = 0


class Flags:
    def __init__(self) -> None:
        self.received: list[Flag] = []
        self._histories: dict[tuple[str, int], _History] = {}

    def options(self, call: Call) -> Page:
        question = call.site.visible_question(call.ids[0], call.now)
        if question is None:
            return Page("flag_option", [])
        history = self._history(call)
        tree = _tree(call, question, history)
        raised = history.raised[call.grant.person if call.grant else None]
        return Page("flag_option", [_option_item(call, option, raised) for option in tree])

    def add(self, call: Call) -> Page:
        person = call.writer(_REPUTATION_TO_FLAG)
        question = call.site.visible_question(call.ids[0], call.now)
        if question is None:
            raise _refusal("There is no such question.")
        history = self._history(call)
        tree = _tree(call, question, history)
        offered = {option.id: option for root in tree for option in root.with_descendants()}
        if (option := offered.get(call.integer("option_id"))) is None:
            raise _refusal("That option is not on offer for this question.")
        is_retraction = option.reason in history.raised[person]
        target_id = option.proposed_target_id
        if option.needs_target and not is_retraction:
            target_id = call.integer("question_id")
            if refusal := target_refusal(call.site, question, target_id, call.now):
                raise _refusal(refusal)
        if option.reason is _Reason.MODERATOR and not (is_retraction or call.params.get("comment")):
            raise bad_parameter("comment")
        if not call.is_true("preview"):
            history.raised[person] ^= {option.reason}
            history.changes += 1
            if target_id is not None and target_id not in history.proposed_target_ids:
                history.proposed_target_ids.append(target_id)
                call.site.propose(question.id, call.now, target_id, person.name)
            self.received.append(
                Flag(call.site.name, question.id, person, target_id, is_retraction)
            )
            if target_id is not None and person.closes_alone(question.tags):
                call.site.close(question.id, call.now, [target_id])
                question = call.site.questions[question.id]
        return Page("question", [question_item(call.site, question, call.now)])

    def _history(self, call: Call) -> _History:
        return self._histories.setdefault((call.site.name, call.ids[0]), _History())


def _tree(call: Call, question: Question, history: _History) -> list[_Option]:
    # Ids differ by post and site, and every flag changes them, so a stored one goes stale.
    dice = random.Random(f"{call.site.name} {question.id} {history.changes}")
    ids = iter(dice.sample(range(1, 2**16), 5 + 2 * len(history.proposed_target_ids)))

    def duplicate_heading() -> _Option:
        proposed = [
            _Option(f"question {target_id}", next(ids), _Reason.DUPLICATE, target_id)
            for target_id in history.proposed_target_ids
        ]
        other = _Option("a question of your choice", next(ids), _Reason.DUPLICATE)
        return _Option("asked before", below=(*proposed, other))

    spam = _Option("spam", next(ids), _Reason.SPAM)
    moderator = _Option("needs a moderator", next(ids), _Reason.MODERATOR)
    if call.site.closure(question, call.now):
        return [spam, moderator]
    unclear = _Option("unclear", next(ids), _Reason.UNCLEAR)
    closing = _Option("needs closing", below=(duplicate_heading(), unclear))
    return [spam, closing, duplicate_heading(), moderator]


def _option_item(call: Call, option: _Option, raised: set[_Reason | None]) -> Item:
    target_id = option.proposed_target_id
    target = call.site.visible_question(target_id, call.now) if target_id else None
    return {
        "sub_options": [_option_item(call, each, raised) for each in option.below] or None,
        "has_flagged": any(each.reason in raised for each in option.with_descendants()),
        "is_retraction": option.reason in raised,
        "requires_question_id": option.needs_target,
        "requires_site": False,
        "requires_comment": option.reason is _Reason.MODERATOR,
        "question": question_item(call.site, target, call.now) if target else None,
        "option_id": option.id,
        "dialog_title": "Why flag this question?",
        "title": option.title,
    }


def target_refusal(site: PlayedSite, question: Question, target_id: int, now: int) -> str | None:
    target = site.visible_question(target_id, now)
    if target is None:
        return "The original does not exist."
    if target.id == question.id:
        return "A question can't be a duplicate of itself."
    if not site.visible_answers(target.id, now):
        return "The original has no answer."
    closure = site.closure(target, now)
    if closure and question.id in closure.original_ids:
        return "The original is closed as a duplicate of this question."
    return None


def _refusal(message: str) -> ApiError:
    return ApiError(ErrorId.WRITE_FAILED, message)
