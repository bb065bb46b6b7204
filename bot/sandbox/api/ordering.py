"""A call's `sort` and `order`, with its four bounds. Every bound is inclusive."""

from collections.abc import Iterable
from typing import TypeVar

from bot.domain import Answer, Question
from bot.sandbox.api.call import Call

_UNBOUNDED = 2**63

Post = TypeVar("Post", Question, Answer)


class Ordering:
    def __init__(self, call: Call) -> None:
        self._site, self._now = call.site, call.now
        self._sort = call.choice("sort", "activity", "creation", "votes")
        self._descending = call.choice("order", "desc", "asc") == "desc"
        self._min, self._max = call.integer("min", -_UNBOUNDED), call.integer("max", _UNBOUNDED)
        self._first, self._last = call.integer("fromdate", 0), call.integer("todate", _UNBOUNDED)

    def whole_site(self) -> Iterable[Question]:
        first, last = self._first, self._last
        if self._sort != "creation":
            return self.arrange(self._site.asked_between(first, last, self._now, False))
        # The timeline is in this order already, so a page reads only its own part of it.
        first, last = max(first, self._min), min(last, self._max)
        return self._site.asked_between(first, last, self._now, self._descending)

    def arrange(self, posts: Iterable[Post]) -> list[Post]:
        ranked = {
            (value, post.id): post
            for post in posts
            if self._first <= post.created_at <= self._last
            and self._min <= (value := self._sorted_value(post)) <= self._max
        }
        return [ranked[rank] for rank in sorted(ranked, reverse=self._descending)]

    def _sorted_value(self, post: Question | Answer) -> int:
        if self._sort == "votes":
            return post.score
        if self._sort == "activity" and isinstance(post, Question):
            return self._site.last_activity(post, self._now)
        return post.created_at
