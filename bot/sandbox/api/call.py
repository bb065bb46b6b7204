"""One API call's parameters, checked as they are read, and the page that answers it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from bot.sandbox.api.errors import ApiError, ErrorId, bad_parameter
from bot.sandbox.api.filters import Filter, Item
from bot.sandbox.people import Grant, People, Person
from bot.sandbox.site import PlayedSite
from bot.sites import current_name

MOST_PER_CALL = 100
_DEFAULT_PAGE_SIZE = 30
_LAST_PAGE = 2**31 - 1
_INTEGER = re.compile(r"-?[0-9]{1,18}")

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    type_name: str
    items: list[Item]
    has_more: bool = False
    total: int | None = None
    number: int = 1
    size: int = _DEFAULT_PAGE_SIZE


@dataclass(frozen=True)
class Call:
    params: Mapping[str, str]
    ids: list[int]
    filter: Filter
    sites: Mapping[str, PlayedSite]
    people: People
    now: int
    tags: Sequence[str]
    grant: Grant | None = None

    @property
    def site(self) -> PlayedSite:
        if not (name := self.params.get("site")):
            raise bad_parameter("site is required")
        for played, site in self.sites.items():
            if name in (played, current_name(played)):
                return site
        raise bad_parameter(f"No site found for name `{name}`")

    def writer(self, reputation: int) -> Person:
        """The caller, if their token and their standing on the site allow a write."""
        if not (self.grant and self.grant.may_write):
            raise ApiError(ErrorId.ACCESS_DENIED, "This method needs the write_access scope.")
        person = self.grant.person
        if not person.is_on(self.site.name) or person.reputation < reputation:
            raise ApiError(ErrorId.WRITE_FAILED, f"This needs {reputation} reputation on the site.")
        return person

    def integer(self, name: str, default: int | None = None) -> int:
        """Without a default, the parameter is required."""
        text = self.params.get(name, "")
        if not text and default is not None:
            return default
        if not _INTEGER.fullmatch(text):
            raise bad_parameter(name)
        return int(text)

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        chosen = self.params.get(name, "").lower() or choices[0]
        if chosen not in choices:
            raise bad_parameter(name)
        return chosen

    def is_true(self, name: str) -> bool:
        return self.choice(name, "false", "true") == "true"

    def vector(self, name: str) -> list[str]:
        return [part for part in self.params.get(name, "").split(";") if part]

    def page_of(
        self,
        found: Iterable[T],
        type_name: str,
        describe: Callable[[T], Item],
        largest_size: int = MOST_PER_CALL,
    ) -> Page:
        """Reads no further into `found` than the page needs, unless the total is wanted."""
        number, size = self.integer("page", 1), self.integer("pagesize", _DEFAULT_PAGE_SIZE)
        if not 1 <= number <= _LAST_PAGE:
            raise bad_parameter("page")
        if not 0 <= size <= largest_size:
            raise bad_parameter("pagesize")
        total = None
        if ".total" in self.filter.fields:
            found = list(found)
            total = len(found)
        and_next = list(islice(found, (number - 1) * size, number * size + 1))
        items = [describe(each) for each in and_next[:size]]
        return Page(type_name, items, len(and_next) > size, total, number, size)
