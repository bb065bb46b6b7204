"""The API's methods that list a person's badges."""

import zlib
from collections.abc import Iterator

from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.errors import bad_parameter
from bot.sandbox.api.filters import Item
from bot.sandbox.people import People, Person

# In the API's order, where gold is the least.
_RANKS = ("gold", "silver", "bronze")


def own_badges(call: Call) -> Page:
    return _badges(call, [call.grant.person] if call.grant else [])


def users_badges(people: People, call: Call) -> Page:
    return _badges(call, people.with_ids(call.site.name, call.ids))


def _badges(call: Call, holders: list[Person]) -> Page:
    if call.choice("sort", "rank", "name", "type") != "rank":
        raise bad_parameter("The sandbox sorts badges only by `rank`")
    least, most = call.choice("min", *_RANKS), call.choice("max", *reversed(_RANKS))
    ranks = _RANKS[_RANKS.index(least) : _RANKS.index(most) + 1]
    if call.choice("order", "desc", "asc") == "desc":
        ranks = ranks[::-1]
    held = [badge for one in holders if one.item(call.site.name) for badge in _held(one)]
    found = (badge for rank in ranks for badge in held if badge["rank"] == rank)
    return call.page_of(found, "badge", dict)


def _held(person: Person) -> Iterator[Item]:
    badges = [(name, rank, "tag_based") for name in person.gold_tags for rank in _RANKS]
    badges += [(name, "gold", "named") for name in person.other_gold_badges]
    for name, rank, kind in badges:
        id_ = zlib.crc32(f"{name} {rank}".encode()) % 100_000
        yield {"badge_id": id_, "name": name, "rank": rank, "badge_type": kind, "award_count": 1}
