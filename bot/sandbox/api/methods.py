"""Which API method a path leads to."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bot.sandbox.api import reading, tags
from bot.sandbox.api.badges import own_badges, users_badges
from bot.sandbox.api.call import Call, Page
from bot.sandbox.api.comments import Comments
from bot.sandbox.api.flags import Flags
from bot.sandbox.people import People

_ID = "[0-9]{1,18}"
_PLACEHOLDERS = {"{id}": f"({_ID})", "{ids}": f"({_ID}(?:;{_ID})*)", "{tags}": "[^/]+"}


@dataclass(frozen=True)
class Method:
    route: str
    answer: Callable[[Call], Page]
    verbs: tuple[str, ...] = ("GET",)
    needs_token: bool = False

    def ids_in(self, path: str) -> list[int] | None:
        """None when the path is not this method's."""
        pattern = "/".join(_PLACEHOLDERS.get(part, part) for part in self.route.split("/"))
        if not (found := re.fullmatch(f"{pattern}/?", path)):
            return None
        return [int(text) for vector in found.groups() for text in vector.split(";")]

    def tags_in(self, path: str) -> list[str]:
        parts = dict(zip(self.route.split("/"), path.split("/"), strict=False))
        return parts["{tags}"].split(";") if "{tags}" in parts else []


class Methods:
    def __init__(self, people: People) -> None:
        self.flags, self.comments = flags, comments = Flags(), Comments()
        self._all = [
            Method("/questions", reading.questions),
            Method("/questions/{ids}", reading.questions_by_id),
            Method("/questions/{ids}/answers", reading.answers),
            Method("/questions/{ids}/linked", reading.linked),
            Method("/answers/{ids}", reading.answers_by_id),
            Method("/search/advanced", reading.search),
            Method("/tags", tags.popular),
            Method("/tags/{tags}/faq", tags.faq),
            Method("/tags/{tags}/wikis", tags.wikis),
            Method("/sites", reading.sites),
            Method("/users/{ids}", partial(reading.users, people)),
            Method("/users/{ids}/badges", partial(users_badges, people)),
            Method("/me", reading.me, needs_token=True),
            Method("/me/badges", own_badges, needs_token=True),
            Method("/filters/create", reading.create_filter, ("GET", "POST")),
            Method("/questions/{id}/flags/options", flags.options, needs_token=True),
            Method("/questions/{id}/flags/add", flags.add, ("POST",), needs_token=True),
            Method("/posts/{id}/comments/add", comments.add, ("POST",), needs_token=True),
        ]

    def find(self, verb: str, path: str) -> tuple[Method | None, list[int]]:
        for method in self._all:
            if verb in method.verbs and (ids := method.ids_in(path)) is not None:
                return method, ids
        return None, []
