"""The API's read methods."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from bot.domain import Answer, Question
from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.errors import bad_parameter
from bot.sandbox.api.filters import Filter, Item
from bot.sandbox.api.items import answer_item, question_item, site_item
from bot.sandbox.people import Person

# Refused, since ignoring one would give wrong results that look right.
_UNPLAYED_CRITERIA = {
    *("q", "title", "body", "url", "nottagged", "user", "views"),
    *("accepted", "answers", "migrated", "notice", "wiki"),
}
_MOST_SITES_PER_PAGE = 2**31 - 1
_MOST_FAQ_TAGS, _MOST_WIKI_TAGS = 5, 20
_UNBOUNDED = 2**63
# In the API's order, where gold is the least.
_RANKS = ("gold", "silver", "bronze")

Post = TypeVar("Post", Question, Answer)


class _Ordering:
    """A call's `sort` and `order`, with its four bounds. Every bound is inclusive."""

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


def questions(call: Call) -> Page:
    tags = set(call.vector("tagged"))
    found = _Ordering(call).whole_site()
    return _question_page(call, (each for each in found if tags.issubset(each.tags)))


def questions_by_id(call: Call) -> Page:
    found = call.site.visible_questions(call.ids, call.now)
    return _question_page(call, _Ordering(call).arrange(found))


def answers(call: Call) -> Page:
    site = call.site
    found = (
        answer
        for question in site.visible_questions(call.ids, call.now)
        for answer in site.visible_answers(question.id, call.now)
    )
    return _answer_page(call, found)


def answers_by_id(call: Call) -> Page:
    site = call.site
    found = filter(None, (site.visible_answer(id_, call.now) for id_ in dict.fromkeys(call.ids)))
    return _answer_page(call, found)


def linked(call: Call) -> Page:
    site = call.site
    linked_ids = {
        linked_id
        for question in site.visible_questions(call.ids, call.now)
        for linked_id in site.linked_ids(question.id, call.now)
    }
    if len(call.ids) > 1:
        # Asked about several questions, the real method repeats its first page for ever.
        call = replace(call, params={**call.params, "page": "1"})
    found = site.visible_questions(linked_ids, call.now)
    return _question_page(call, _Ordering(call).arrange(found))


def search(call: Call) -> Page:
    if unplayed := _UNPLAYED_CRITERIA.intersection(call.params):
        raise bad_parameter(f"The sandbox can't search by `{min(unplayed)}`")
    site, found = call.site, _Ordering(call).whole_site()
    if tags := set(call.vector("tagged")):
        found = (each for each in found if not tags.isdisjoint(each.tags))
    if call.params.get("closed"):
        closed = call.is_true("closed")
        found = (each for each in found if bool(site.closure(each, call.now)) == closed)
    return _question_page(call, found)


def sites(call: Call) -> Page:
    return call.page_of(call.sites, "site", site_item, _MOST_SITES_PER_PAGE)


def create_filter(call: Call) -> Page:
    base = Filter.parse(call.params.get("base") or "default", "base")
    created = base.changed(call.vector("include"), call.vector("exclude"), call.is_true("unsafe"))
    item: Item = {
        "filter": str(created),
        "filter_type": "unsafe" if created.unsafe else "safe",
        "included_fields": sorted(created.fields),
    }
    return Page("filter", [item])


def _question_page(call: Call, found: Iterable[Question]) -> Page:
    return call.page_of(found, "question", lambda each: question_item(call.site, each, call.now))


def _answer_page(call: Call, found: Iterable[Answer]) -> Page:
    arranged = _Ordering(call).arrange(found)
    return call.page_of(arranged, "answer", lambda each: answer_item(call.site, each))


def popular_tags(call: Call) -> Page:
    call.choice("sort", "popular")
    call.choice("order", "desc")
    asked = call.site.asked_between(0, call.now, call.now, newest_first=False)
    counts = Counter(tag for question in asked for tag in sorted(_tags_of(question)))
    return call.page_of(counts.most_common(), "tag", lambda one: {"name": one[0], "count": one[1]})


def faq(call: Call) -> Page:
    """The real order is not documented. The site calls its FAQ "questions with the most links"."""
    site, tags = call.site, set(_named(call, _MOST_FAQ_TAGS))
    most_linked = (id_ for id_, _ in site.links_received(call.now).most_common())
    found = (one for one in site.visible_questions(most_linked, call.now) if tags <= _tags_of(one))
    return _question_page(call, found)


def wikis(call: Call) -> Page:
    bodies = call.site.wikis
    found = (tag for tag in _named(call, _MOST_WIKI_TAGS) if tag in bodies)
    return call.page_of(found, "tag_wiki", lambda tag: {"tag_name": tag, "body": bodies[tag]})


def _named(call: Call, most: int) -> list[str]:
    if len(call.tags) > most:
        raise bad_parameter("tags")
    return list(call.tags)


def _tags_of(question: Question) -> set[str]:
    """A real site gives this tag to a question that has lost its last one. Some dumps have none."""
    return set(question.tags) or {"untagged"}


def users(call: Call) -> Page:
    return Page("user", [one.item(call.site.name) for one in _people(call)])


def badges(call: Call) -> Page:
    if call.choice("sort", "rank", "name", "type") != "rank":
        raise bad_parameter("The sandbox sorts badges only by `rank`")
    least, most = call.choice("min", *_RANKS), call.choice("max", *reversed(_RANKS))
    ranks = _RANKS[_RANKS.index(least) : _RANKS.index(most) + 1]
    if call.choice("order", "desc", "asc") == "desc":
        ranks = ranks[::-1]
    held = [badge for one in _people(call) for badge in _held(one)]
    found = (badge for rank in ranks for badge in held if badge["rank"] == rank)
    return call.page_of(found, "badge", dict)


def _held(person: Person) -> Iterator[Item]:
    badges = [(name, rank, "tag_based") for name in person.gold_tags for rank in _RANKS]
    badges += [(name, "gold", "named") for name in person.other_gold_badges]
    for name, rank, kind in badges:
        id_ = zlib.crc32(f"{name} {rank}".encode()) % 100_000
        yield {"badge_id": id_, "name": name, "rank": rank, "badge_type": kind, "award_count": 1}


def _people(call: Call) -> list[Person]:
    """Those whom the ids name, or else the token's owner, if they have a profile on the site."""
    named = [one for one in call.people.everyone if one.user_id in call.ids]
    found = [call.grant.person] if call.grant and not call.ids else named
    return [one for one in found if one.is_on(call.site.name)]
