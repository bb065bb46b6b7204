"""What a curator looks at: a list of topics, one topic, and the next member to confirm."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count, takewhile

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Answer, Opinion
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import NotFound
from bot.services.last_word import judge_members
from bot.services.questions import is_reading_paused, reread_to_be_sure, unread_for
from bot.services.reviewing.review import best_answer
from bot.services.targets import load_many
from bot.services.topics.markdown import as_markdown
from bot.services.topics.placing import refresh
from bot.services.topics.topic import (
    Lack,
    Member,
    Standing,
    Topic,
    canonical_of,
    count_topics,
    list_topics,
    topic_of,
)
from bot.store.content import posts
from bot.store.review import decisions, opinions, queue, verdicts
from bot.store.topics import evidence, members

_TOPICS = 10
# With the canonical, they fit one request.
_MEMBERS = 50
_NEARBY = 6
_FRESH_SECONDS = 600
_MOST_EXPORTED = 200


@dataclass(frozen=True)
class TopicsPage:
    topics: list[Topic]
    has_more: bool
    # How many topics have each lack. Under None, how many there are.
    counts: dict[Lack | None, int]


@dataclass(frozen=True)
class TopicPage:
    topic: Topic
    answer: Answer | None
    members: list[Member]
    has_more: bool
    # How many wait for this reviewer, and which they have skipped.
    left: int
    skipped: Collection[int]
    opinions: dict[int, Opinion]
    # What could be joined to it: a canonical and its topic's size, or a lone question and 1.
    nearby: list[tuple[Standing, int]]
    is_unchecked: bool


def topics_page(
    app: App, reviewer: Reviewer, site: str, tag: str | None, lack: Lack | None, page: int
) -> TopicsPage:
    found, has_more = some_topics(app, reviewer, site, tag, lack, _TOPICS, page, brief=True)
    with app.database.read() as connection:
        counts = {one: count_topics(connection, site, tag, one) for one in (None, *Lack)}
    return TopicsPage(found, has_more, counts)


def some_topics(
    app: App,
    reviewer: Reviewer,
    site: str,
    tag: str | None,
    lack: Lack | None,
    limit: int,
    page: int = 1,
    brief: bool = False,
) -> tuple[list[Topic], bool]:
    """Also whether more follow. A deleted canonical leaves its page short, and that is no end."""
    reviewer.require(site)
    with app.database.read() as connection:
        found = list_topics(connection, site, tag, lack, limit, (page - 1) * limit, brief)
        return found, bool(members.summaries(connection, site, tag, lack, 1, page * limit))


def export(app: App, reviewer: Reviewer, site: str, tag: str | None, lack: Lack | None) -> str:
    found, has_more = some_topics(app, reviewer, site, tag, lack, _MOST_EXPORTED)
    text = as_markdown(site, found, tag)
    if has_more:
        text += f"\n*These are the first {len(found)}. `bot topics --markdown` gives all.*\n"
    return text


def topic(
    app: App, reviewer: Reviewer, site: str, question_id: int, first: int | None = None
) -> Topic:
    reviewer.require(site)
    if found := _stored(app, site, question_id, first):
        return found
    raise NotFound(f"Question {question_id} is in no topic.")


def topic_page(
    app: App, reviewer: Reviewer, site: str, question_id: int, part: int = 1
) -> TopicPage | None:
    """The topic that has the question, if one does, once the site has been asked about it."""
    reviewer.require(site)
    window = slice((part - 1) * _MEMBERS, part * _MEMBERS)
    if not (found := _stored(app, site, question_id, window.stop)):
        return None
    is_checked = _check(app, found, found.members[window])
    with app.database.read() as connection:
        if not (found := topic_of(connection, site, found.id, window.stop)):
            return None
        shown = found.members[window]
        ids = [one.id for one in shown]
        said = opinions.current(connection, site, ids)
        return TopicPage(
            found,
            best_answer(connection, site, found.id),
            shown,
            has_more=found.size - 1 > window.stop,
            left=len(_left(connection, reviewer, found)),
            skipped=decisions.skipped(connection, reviewer.key, site, ids),
            opinions={id_: said[id_, found.id] for id_ in ids if (id_, found.id) in said},
            nearby=_nearby(connection, found),
            is_unchecked=not is_checked,
        )


def ask_language_model(
    app: App, reviewer: Reviewer, site: str, question_id: int
) -> tuple[int, int]:
    """About the members that wait. Returns how many of them have an opinion, and how many wait."""
    found = topic(app, reviewer, site, question_id, first=0)
    ids = [one.id for one in found.waiting]
    return len(judge_members(app, reviewer, site, found.id, ids)), len(ids)


def next_topic(
    app: App, reviewer: Reviewer, site: str, tag: str | None, lack: Lack | None
) -> int | None:
    """The first in which a member waits for this reviewer."""
    reviewer.require(site)
    with app.database.read() as connection:
        pages = (members.summaries(connection, site, tag, lack, 50, at) for at in count(0, 50))
        listed = (one for page in takewhile(bool, pages) for one in page)
        # Those in which nothing waits have nothing to gain, so they come last.
        for one in takewhile(lambda one: one.waiting, listed):
            found = topic_of(connection, site, one.canonical_id)
            if found and _left(connection, reviewer, found):
                return found.id
    return None


def claim_member(
    app: App, reviewer: Reviewer, site: str, topic_id: int, after: int | None = None
) -> tuple[int, int] | None:
    """The ids of the next member and of its canonical. The member is now held for this reviewer."""
    reviewer.require(site)
    with app.database.read() as connection:
        found = topic_of(connection, site, topic_id)
        left = _left(connection, reviewer, found) if found else []
    if not found:
        return None
    _check(app, found, left[:_MEMBERS])
    with app.database.write() as connection:
        queue.release(connection, reviewer.key)
        held = queue.held_by_others(connection, site, reviewer.key)
        for id_ in (one.id for one in left if one.id not in (after, *held)):
            # The site may just have shown it closed, or someone may have moved it.
            is_open = not posts.by_id(connection, site, [id_])[id_].closed_at
            if is_open and canonical_of(connection, site, id_) == found.id:
                queue.claim(connection, site, id_, reviewer.key)
                return id_, found.id
    return None


def _stored(app: App, site: str, question_id: int, first: int | None) -> Topic | None:
    with app.database.read() as connection:
        return topic_of(connection, site, question_id, first)


def _left(connection: Connection, reviewer: Reviewer, topic: Topic) -> list[Member]:
    """The proposed members that the reviewer has not skipped, and that nobody else has open."""
    ids = [one.id for one in topic.waiting]
    passed = decisions.skipped(connection, reviewer.key, topic.site, ids)
    passed |= queue.held_by_others(connection, topic.site, reviewer.key)
    return [one for one in topic.waiting if one.id not in passed]


def _check(app: App, topic: Topic, some: Collection[Member]) -> bool:
    """Nothing else would notice that an old question was closed. False if they stay unread."""
    site, ids = topic.site, [topic.id, *(one.id for one in some)]
    if not reread_to_be_sure(app, site, stale := unread_for(app, site, ids, _FRESH_SECONDS)):
        return not stale
    with app.database.write() as connection:
        refresh(connection, site, [topic.id])
    return not is_reading_paused(app)


def _nearby(connection: Connection, topic: Topic) -> list[tuple[Standing, int]]:
    """Of its questions' own targets, those that it lacks, each standing for its whole topic."""
    site, own = topic.site, topic.question_ids
    chances = defaultdict[int, float](float)
    for matched in load_many(connection, site, own[:_MEMBERS], answers=False).values():
        for target in matched.targets:
            if target.suggestion and target.is_worth_a_look:
                chances[target.question.id] += target.suggestion.chance
    passed = {*own, *verdicts.rejected(connection, site, [topic.id])[topic.id]}
    found: list[tuple[Standing, int]] = []
    for id_ in sorted(chances, key=lambda id_: -chances[id_]):
        if id_ in passed or len(found) == _NEARBY:
            continue
        if other := topic_of(connection, site, id_):
            found.append((other.canonical, other.size))
            passed.update(other.question_ids)
        else:
            found += [(one, 1) for one in evidence.standings(connection, site, [id_]).values()]
    return found
