"""The API's methods on tags."""

from collections import Counter

from bot.domain import Question
from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.errors import bad_parameter
from bot.sandbox.api.items import question_item

_MOST_FAQ_TAGS, _MOST_WIKI_TAGS = 5, 20


def popular(call: Call) -> Page:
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
    return call.page_of(found, "question", lambda each: question_item(site, each, call.now))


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
