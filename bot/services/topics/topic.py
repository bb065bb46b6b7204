"""The one account of a topic, for the pages, the JSON API and `bot topics`.

Only its questions' places are stored. Verdicts, closures, deletions and scores are joined to them
here, so those show at once.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection

from bot.domain import Verdict
from bot.services.topics import canonical as choosing
from bot.sites import question_url
from bot.store.content import links
from bot.store.review import verdicts
from bot.store.topics import evidence, members
from bot.store.topics.evidence import Standing as Standing
from bot.store.topics.members import Place, Summary

# Of a topic with more questions than this, a page or an edit reads only some closed members.
LARGE = 300
_FIRST_MEMBERS = 5
_OFTEN = 3
# Below this chance the judge calls no pair `duplicate`, so it is too soon to speak of merging.
_LIKELY = 0.4


class MemberState(StrEnum):
    PROPOSED = "proposed"
    CONFIRMED = "confirmed"
    # By the site, for any reason.
    CLOSED = "closed"


class Lack(StrEnum):
    ANSWER = "answer"
    MERGE = "merge"
    REDIRECT = "redirect"


LACK_HEADINGS = {
    Lack.ANSWER: "Often asked, with no good answer",
    Lack.MERGE: "Duplicates whose answers are worth merging",
    Lack.REDIRECT: "Closures that point at a weaker original",
}


@dataclass(frozen=True)
class Member:
    standing: Standing
    state: MemberState
    # Of `duplicate`, against the canonical itself.
    chance: float | None
    # The judge has not read this pair, so the chance is from their vectors.
    is_estimate: bool
    closed_against: tuple[int, ...]
    is_worth_merging: bool
    has_weaker_original: bool

    @property
    def id(self) -> int:
        return self.standing.question.id


@dataclass(frozen=True)
class Topic:
    site: str
    canonical: Standing
    # The proposed ones first, and the likeliest of those first.
    members: list[Member]
    reasons: list[str]
    # By a curator.
    is_chosen: bool
    # These four are of the whole topic, even where `members` is cut short.
    gain: float
    size: int  # with the canonical
    waiting_count: int
    lacks: set[Lack]
    # The closed members of a large topic that `members` leaves out.
    unread: Sequence[int] = ()

    @property
    def question_ids(self) -> list[int]:
        return [self.id, *(one.id for one in self.members), *self.unread]

    @property
    def id(self) -> int:
        return self.canonical.question.id

    @property
    def warning(self) -> str | None:
        return choosing.warning(self.canonical)

    def member(self, id_: int | None) -> Member | None:
        return next((one for one in self.members if one.id == id_), None)

    @property
    def waiting(self) -> list[Member]:
        return [one for one in self.members if one.state is MemberState.PROPOSED]


def list_topics(
    connection: Connection,
    site: str,
    tag: str | None = None,
    lack: Lack | None = None,
    limit: int | None = None,
    offset: int = 0,
    brief: bool = False,
) -> list[Topic]:
    """Those with the most to gain first. A `brief` one has only its first few members."""
    listed = members.summaries(connection, site, tag, lack, limit, offset)
    if brief:
        ids = (id_ for one in listed for id_ in (one.canonical_id, *one.first_member_ids))
        places = members.places(connection, site, ids)
    else:
        places = members.places_under(connection, site, (one.canonical_id for one in listed))
    found = _topics(connection, site, places)
    return [
        _as_summed_up(found[one.canonical_id], one) if brief else found[one.canonical_id]
        for one in listed
        if one.canonical_id in found
    ]


def count_topics(
    connection: Connection, site: str, tag: str | None = None, lack: Lack | None = None
) -> int:
    return members.count(connection, site, tag, lack)


def topic_of(
    connection: Connection, site: str, question_id: int, first: int | None = 0
) -> Topic | None:
    """The one that has the question as its canonical, or as a member.

    Of a large one's closed members it has that question and the `first` so many. None is for all.
    """
    place = members.places(connection, site, [question_id]).get(question_id)
    if not (place and place.canonical_id):
        return None
    places = members.places_under(connection, site, [place.canonical_id])
    unread = [] if first is None else _unread(connection, site, places, first, question_id)
    topic = _topics(connection, site, places, unread=unread).get(place.canonical_id)
    return topic if topic and (question_id == topic.id or topic.member(question_id)) else None


def canonical_of(connection: Connection, site: str, member_id: int) -> int | None:
    """None if it is no member of a topic. It costs the same in a topic of any size."""
    place = members.places(connection, site, [member_id]).get(member_id)
    if not (place and (head := place.canonical_id)):
        return None
    originals = verdicts.verdicts_on(connection, site, member_id)
    places = members.places(connection, site, [member_id, head, *originals])
    topic = _topics(connection, site, places, bodies=False).get(head)
    return head if topic and topic.member(member_id) else None


def summaries(connection: Connection, site: str, places: Mapping[int, Place]) -> list[Summary]:
    """Of the topics that these places would make."""
    return list(map(_summary, _topics(connection, site, places, bodies=False).values()))


def quick_summaries(connection: Connection, site: str, ids: Collection[int]) -> list[Summary]:
    """Of stored topics. A large one keeps its lacks and tags until a grouping reads all of it."""
    each, small = defaultdict[int, dict[int, Place]](dict), dict[int, Place]()
    for id_, place in members.places_under(connection, site, ids).items():
        each[place.canonical_id or id_][id_] = place
    found = []
    for head, places in each.items():
        if not (unread := _unread(connection, site, places, _FIRST_MEMBERS, head)):
            small |= places
        elif topic := _topics(connection, site, places, bodies=False, unread=unread).get(head):
            new = _summary(topic)
            for old in members.summaries_of(connection, site, [head]):
                new = new._replace(
                    lacks=_both(old.lacks, new.lacks), tags=_both(old.tags, new.tags)
                )
            found.append(new)
    return found + summaries(connection, site, small)


def _both(one: str, other: str) -> str:
    return f"|{'|'.join(sorted({*one.split('|'), *other.split('|')} - {''}))}|"


def _unread(
    connection: Connection, site: str, places: Mapping[int, Place], first: int, wanted: int
) -> list[int]:
    """Those of one topic's closed members that it can do without."""
    if len(places) <= LARGE or not (head := places[wanted].canonical_id):
        return []
    rest = [one for one in members.closed_under(connection, site, head) if one.id != head][first:]
    if not rest:
        return []
    # With these, the reasons for the canonical hold against every member.
    rivals = (
        max(rest, key=lambda one: one.score),
        max(rest, key=lambda one: one.views or 0),
        min(rest, key=lambda one: one.created_at),
    )
    read = {wanted, *(one.id for one in rivals)}
    return [one.id for one in rest if one.id not in read]


def topic_row(topic: Topic) -> dict[str, Any]:
    """As JSON."""
    return {
        "site": topic.site,
        "canonical_id": topic.id,
        "member_ids": [one.id for one in topic.members],
        "gain": round(topic.gain, 2),
        "reasons": topic.reasons,
        "warning": topic.warning,
        "chosen_by_a_curator": topic.is_chosen,
        "lacks": sorted(map(str, topic.lacks)),
        "canonical": _question_row(topic.site, topic.canonical),
        "members": [
            _question_row(topic.site, one.standing)
            | {
                "state": str(one.state),
                "chance": one.chance and round(one.chance, 4),
                "chance_is_estimate": one.is_estimate,
                "closed_against": list(one.closed_against),
                "worth_merging": one.is_worth_merging,
                "weaker_original": one.has_weaker_original,
            }
            for one in topic.members
        ],
    }


def _question_row(site: str, standing: Standing) -> dict[str, Any]:
    question = standing.question
    return {
        "id": question.id,
        "url": question_url(site, question.id),
        "title": question.title,
        "author": question.author,
        "license": question.license,
        "score": question.score,
        "views": question.views or None,
        "answers": standing.answers,
        "has_good_answer": standing.has_good_answer,
    }


def _topics(
    connection: Connection,
    site: str,
    places: Mapping[int, Place],
    bodies: bool = True,
    unread: Sequence[int] = (),
) -> dict[int, Topic]:
    """One is left out if its canonical is deleted, or has no member. `unread` suits only one."""
    ids = sorted(places.keys() - set(unread))
    standings = evidence.standings(connection, site, ids, bodies)
    closed = links.originals_among(connection, site, ids)
    judged = evidence.verdicts_touching(connection, site, ids)
    confirmed = defaultdict(set)
    for (id_, original), given in judged.items():
        if given is Verdict.DUPLICATE:
            confirmed[id_].add(original)
    found = defaultdict(list)
    for id_ in ids:
        place = places[id_]
        head = place.canonical_id or id_
        if id_ == head or not (id_ in standings and head in standings):
            continue
        is_confirmed = head in confirmed[id_]
        is_rejected = {judged.get((id_, head)), judged.get((head, id_))} - {None, Verdict.DUPLICATE}
        # A person may since have given it an original that is not in this topic.
        homes = {places[one].canonical_id if one in places else None for one in confirmed[id_]}
        has_left = homes and head not in homes and not place.is_placed
        if head in closed[id_] or is_confirmed or not (is_rejected or has_left):
            found[head].append(
                _member(standings[id_], standings[head], place, closed[id_], is_confirmed)
            )
    return {
        id_: _topic(site, standings[id_], some, places[id_].is_placed, unread)
        for id_, some in found.items()
    }


def _member(
    own: Standing, canonical: Standing, place: Place, originals: Collection[int], is_confirmed: bool
) -> Member:
    state = MemberState.CONFIRMED if is_confirmed else MemberState.PROPOSED
    best, rival = own.best_answer_score or 0, canonical.best_answer_score or 0
    if canonical.question.id in originals:
        is_weaker = best > max(rival, 0) and own.question.score > canonical.question.score
    else:
        is_weaker = bool(originals)
    is_sure = bool(originals or is_confirmed or place.is_placed) or (place.chance or 0) >= _LIKELY
    adds = not canonical.has_good_answer or best >= max(2, rival)
    return Member(
        own,
        MemberState.CLOSED if own.question.closed_at or originals else state,
        place.chance,
        place.is_estimate,
        tuple(originals),
        is_worth_merging=is_sure and own.has_good_answer and adds,
        has_weaker_original=is_weaker,
    )


def _topic(
    site: str, canonical: Standing, found: list[Member], is_chosen: bool, unread: Sequence[int]
) -> Topic:
    found.sort(key=lambda one: (list(MemberState).index(one.state), -_chance(one), one.id))
    waiting = [one for one in found if one.state is MemberState.PROPOSED]
    others = [one.standing for one in found]
    is_answered = any(one.has_good_answer for one in (canonical, *others))
    lacks = {
        Lack.ANSWER: len(found) + 1 >= _OFTEN and not is_answered,
        Lack.MERGE: any(one.is_worth_merging for one in found),
        Lack.REDIRECT: any(one.has_weaker_original for one in found),
    }
    # The duplicates that are likely to be closed. One with 1,000 views counts as two.
    gain = sum(_chance(m) * (1 + math.log10(1 + m.standing.question.views) / 3) for m in waiting)
    return Topic(
        site,
        canonical,
        found,
        choosing.reasons(canonical, others),
        is_chosen,
        gain,
        size=len(found) + len(unread) + 1,
        waiting_count=len(waiting),
        lacks={lack for lack, holds in lacks.items() if holds},
        unread=unread,
    )


def _chance(member: Member) -> float:
    return 0.5 if member.chance is None else member.chance


def _summary(topic: Topic) -> Summary:
    # One stray question, long closed, would put a large topic at the head of its tag's list.
    open_ = (m for m in topic.members if m.state is not MemberState.CLOSED or m.has_weaker_original)
    every = topic.canonical, *(one.standing for one in open_)
    tags = sorted({tag for one in every for tag in one.question.tags})
    return Summary(
        topic.id,
        topic.gain,
        topic.size,
        topic.waiting_count,
        lacks=f"|{'|'.join(sorted(topic.lacks))}|",
        tags=f"|{'|'.join(tags)}|",
        reasons=topic.reasons,
        first_member_ids=[one.id for one in topic.members[:_FIRST_MEMBERS]],
    )


def _as_summed_up(cut: Topic, whole: Summary) -> Topic:
    return replace(
        cut,
        reasons=whole.reasons,
        gain=whole.gain,
        size=whole.size,
        waiting_count=whole.waiting,
        lacks={lack for lack in Lack if f"|{lack}|" in whole.lacks},
    )
