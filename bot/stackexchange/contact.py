"""First contact: one read of each kind that the daemon makes, set against what the code assumes.

The reads go through the daemon's own clients. No finding quotes a value from a reply.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from bot.domain import HOUR, Span
from bot.errors import UserError
from bot.stackexchange.api.site_api import MOST_WIKIS, PAGE_SIZE, Api, Page
from bot.stackexchange.chat.room import Chat
from bot.stackexchange.http import Received

T = TypeVar("T")
_KEYLESS_QUOTA = 300
_NO_SUCH_ID = 2**31 - 2


class _Shape(BaseModel):
    """What the code reads. A field with a default may be left out, but not be null."""

    model_config = ConfigDict(strict=True)


class _Owner(_Shape):
    display_name: str = ""
    user_id: int = 0


class _Post(_Shape):
    creation_date: int
    body: str
    score: int
    owner: _Owner = _Owner()
    last_edit_date: int = 0
    content_license: str = ""


class _Answer(_Post):
    answer_id: int


class _Comment(_Post):
    comment_id: int
    score: int = 0


class _Original(_Shape):
    question_id: int


class _Closure(_Shape):
    original_questions: list[_Original] = []


class _Question(_Post):
    question_id: int
    title: str
    tags: list[str]
    answer_count: int
    view_count: int
    answers: list[_Answer] = []
    comments: list[_Comment] = []
    accepted_answer_id: int = 0
    closed_date: int = 0
    closed_details: _Closure = _Closure()


class _Wrapper(_Shape):
    quota_max: int
    quota_remaining: int
    backoff: int = 0


class _Count(_Wrapper):
    total: int


class _Questions(_Wrapper):
    items: list[_Question]
    has_more: bool


class _AnswerOf(_Original):
    answer_id: int


class _Answers(_Wrapper):
    items: list[_AnswerOf]


class _Tag(_Shape):
    name: str
    count: int


class _Tags(_Wrapper):
    items: list[_Tag]


class _Wiki(_Shape):
    body: str = ""


class _Wikis(_Wrapper):
    items: list[_Wiki]


class _Event(_Shape):
    event_type: int
    time_stamp: int
    message_id: int
    user_id: int = 0
    content: str = ""


class _Recent(_Shape):
    events: list[_Event]
    time: int


class _User(_Shape):
    id: int
    is_moderator: bool | None
    is_owner: bool | None


class _Users(_Shape):
    users: list[_User]


@dataclass
class Finding:
    request: str
    differences: list[str] = field(default_factory=list)
    # What the reply gave no chance to check.
    unconfirmed: list[str] = field(default_factory=list)
    # Each of the reply's fields, with the types that it had.
    fields: dict[str, list[str]] = field(default_factory=dict)

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.differences.append(otherwise)

    def hope(self, was_seen: object, what: str) -> None:
        if not was_seen:
            self.unconfirmed.append(what)


class _Trial:
    """It keeps the findings, and the client's latest reply."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.reply: Received | None = None
        self.body: Any = None

    def observe(self, reply: Received) -> None:
        self.reply = reply

    @property
    def last(self) -> Finding:
        return self.findings[-1]

    def read(self, request: str, shape: type[_Shape] | None, call: Callable[[], T]) -> T | None:
        """None if the reply is too unlike what is assumed for any more to be checked."""
        self.findings.append(found := Finding(request))
        self.reply = result = None
        try:
            result = call()
        except UserError as error:
            found.differences.append(str(error))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            found.differences.append(f"The bot could not read it ({type(error).__name__}).")
        self.body = self.reply and self.reply.json()
        for path, kind in sorted(set(_outline(self.body))):
            found.fields.setdefault(path, []).append(kind)
        if shape and self.reply and self.reply.ok:
            found.differences += _misfits(shape, self.body)
        return None if found.differences else result


def try_api(api: Api, site: str, has_key: bool) -> list[Finding]:
    """Ten requests, and two more the first time, to make the filters."""
    trial = _Trial()
    api.transport.observe = trial.observe
    if not (counted := trial.read("a count", _Count, lambda: api.count(site))):
        return trial.findings
    now, quota = counted[1], trial.body["quota_max"]
    trial.last.expect(trial.reply and "Date" in trial.reply.headers, "It has no Date header.")
    trial.last.expect(quota > _KEYLESS_QUOTA or not has_key, "api.key did not raise the quota.")
    trial.last.hope(abs(now - time.time()) < HOUR, "a Date near this machine's clock")

    tags = list(trial.read("the popular tags", _Tags, lambda: api.popular_tags(site)) or ())
    tag = tags[0] if tags else ""
    newest = _walk(trial, "the newest questions", api.newest_first(site, tag, Span(0, now + 1)))
    if newest is not None:
        _expect_order(trial.last, [-one["creation_date"] for one in newest])
        trial.last.expect(not tag or all(tag in one["tags"] for one in newest), "It ignores tags.")
        is_full = len(newest) == PAGE_SIZE or not trial.body["has_more"]
        trial.last.expect(is_full, f"A page that is not the last has under {PAGE_SIZE} items.")
        trial.last.hope(newest, "any question, so polling and reads by id were not tried")
    if newest:
        _try_polling(trial, api, site, newest[len(newest) // 2])
        _try_ids(trial, api, site, newest)
    _try_history(trial, api, site, now)
    if tags:
        trial.read("a tag's FAQ", _Questions, lambda: api.faq(site, tag, 1))
        wikis = tags[:MOST_WIKIS]
        if trial.read("tag wikis", _Wikis, lambda: api.wiki_addresses(site, wikis)) is not None:
            trial.last.hope(any(one.get("body") for one in trial.body["items"]), "a wiki's body")
    return trial.findings


def _try_polling(trial: _Trial, api: Api, site: str, first: Any) -> None:
    since = first["creation_date"]
    if (polled := _walk(trial, "a poll", api.oldest_first(site, "", since))) is not None:
        dates = [one["creation_date"] for one in polled]
        _expect_order(trial.last, dates)
        trial.last.expect(min(dates, default=since) >= since, "It ignores fromdate.")
        trial.last.expect(since in dates, "A question asked at fromdate itself is left out.")


def _try_ids(trial: _Trial, api: Api, site: str, known: Sequence[Any]) -> None:
    ids = [one["question_id"] for one in known[: PAGE_SIZE - 1]]
    if page := trial.read(
        "questions by id", _Questions, lambda: api.by_id(site, [*ids, _NO_SUCH_ID])
    ):
        trial.last.expect(page.ids <= set(ids), "It has a question that was not asked for.")
        # One or two may have been deleted meanwhile.
        is_whole = len(page.ids) >= 0.9 * len(ids)
        trial.last.expect(is_whole, "It leaves out questions that exist, as if they were deleted.")
    answers = {a["answer_id"]: one["question_id"] for one in known for a in one.get("answers", ())}
    if asked := list(answers)[:PAGE_SIZE]:
        found = trial.read("answers by id", _Answers, lambda: api.questions_of(site, asked))
        is_right = found is None or (found and found.items() <= answers.items())
        trial.last.expect(is_right, "It does not name the answers' questions.")


def _try_history(trial: _Trial, api: Api, site: str, now: int) -> None:
    closed = _walk(trial, "closed questions", api.closed_newest_first(site, "", now))
    if closed is not None:
        _expect_order(trial.last, [-one["creation_date"] for one in closed])
        are_closed = all(one.keys() & {"closed_date", "migrated_to"} for one in closed)
        trial.last.expect(are_closed, "It has questions without closed_date.")
        duplicates = [one for one in closed if "duplicate" in str(one.get("closed_reason")).lower()]
        named = [one for one in closed if one.get("closed_details", {}).get("original_questions")]
        trial.last.expect(named or not duplicates, "No duplicate has original_questions.")
        trial.last.hope(named or duplicates, "a duplicate")
    if (best := _walk(trial, "the best questions", api.best_first(site, "", None))) is not None:
        _expect_order(trial.last, [-one["score"] for one in best])
        trial.last.hope(any(one.get("answers") for one in best), "an answer")
        trial.last.hope(any(one.get("comments") for one in best), "a comment")


def try_chat(chat: Chat) -> list[Finding]:
    """Chat reads with POST too, but none of these changes anything."""
    trial = _Trial()
    if not (own_id := trial.read("signing in", None, chat.account.user_id)):
        return trial.findings
    chat.account.observe = trial.observe
    if recent := trial.read("the recent messages", _Recent, lambda: chat.heard(None)):
        trial.last.hope(trial.body["events"], "a message")
        trial.read("the new messages", None, lambda: chat.heard(recent[1]))
        # It also reads the whole text of any digest that was cut short.
        trial.read("the bot's own messages", None, chat.questions_posted)
    trial.read("who is in the room", None, chat.present)
    if trial.read("a user's standing", _Users, lambda: chat.runs_the_room(own_id)) is not None:
        users = trial.body["users"]
        trial.last.expect(any(one["id"] == own_id for one in users), "It lacks the user.")
    return trial.findings


def _walk(trial: _Trial, request: str, pages: Iterator[Page]) -> list[Any] | None:
    """The first page's items."""
    if not trial.read(request, _Questions, lambda: next(pages)):
        return None
    items: list[Any] = trial.body["items"]
    answered = [one for one in items if one["answer_count"]]
    has_answers = not answered or any(one.get("answers") for one in answered)
    trial.last.expect(has_answers, "Answered questions come without their answers.")
    return items


def _expect_order(found: Finding, keys: list[int]) -> None:
    found.expect(keys == sorted(keys), "It is not in the order that was asked for.")


def _misfits(shape: type[_Shape], body: Any) -> list[str]:
    try:
        shape.model_validate(body)
    except ValidationError as error:
        said = {
            ".".join(part for part in one["loc"] if isinstance(part, str)): one["type"]
            for one in error.errors()
        }
        return [
            f"{path or 'The reply'} {'is missing' if kind == 'missing' else 'has another type'}."
            for path, kind in said.items()
        ]
    return []


def _outline(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _outline(inner, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _outline(inner, path)
    elif path:
        yield path, type(value).__name__
