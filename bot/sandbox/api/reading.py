"""The API's read methods."""

from collections.abc import Iterable
from dataclasses import replace

from bot.domain import Question
from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.errors import bad_parameter
from bot.sandbox.api.filters import Filter, Item
from bot.sandbox.api.items import answer_item, question_item, site_item
from bot.sandbox.api.ordering import Ordering
from bot.sandbox.people import People

# Refused, since ignoring one would give wrong results that look right.
_UNPLAYED_CRITERIA = {
    *("q", "title", "body", "url", "nottagged", "user", "views"),
    *("accepted", "answers", "migrated", "notice", "wiki"),
}
_MOST_SITES_PER_PAGE = 2**31 - 1


def questions(call: Call) -> Page:
    tags = set(call.vector("tagged"))
    found = Ordering(call).whole_site()
    return _question_page(call, (each for each in found if tags.issubset(each.tags)))


def questions_by_id(call: Call) -> Page:
    found = call.site.visible_questions(call.ids, call.now)
    return _question_page(call, Ordering(call).arrange(found))


def answers(call: Call) -> Page:
    site = call.site
    found = (
        answer
        for question in site.visible_questions(call.ids, call.now)
        for answer in site.visible_answers(question.id, call.now)
    )
    arranged = Ordering(call).arrange(found)
    return call.page_of(arranged, "answer", lambda answer: answer_item(site, answer))


def answers_by_id(call: Call) -> Page:
    site = call.site
    found = filter(None, (site.visible_answer(id_, call.now) for id_ in dict.fromkeys(call.ids)))
    arranged = Ordering(call).arrange(found)
    return call.page_of(arranged, "answer", lambda answer: answer_item(site, answer))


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
    return _question_page(call, Ordering(call).arrange(found))


def search(call: Call) -> Page:
    if unplayed := _UNPLAYED_CRITERIA.intersection(call.params):
        raise bad_parameter(f"The sandbox can't search by `{min(unplayed)}`")
    site, found = call.site, Ordering(call).whole_site()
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


def users(people: People, call: Call) -> Page:
    found = people.with_ids(call.site.name, call.ids)
    return Page("user", [profile for one in found if (profile := one.item(call.site.name))])


def me(call: Call) -> Page:
    profile = call.grant and call.grant.person.item(call.site.name)
    return Page("user", [profile] if profile else [])
