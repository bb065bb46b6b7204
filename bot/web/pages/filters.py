"""Which part of the queue a page is about. It travels in the address, from review to review."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from flask import abort, request, url_for

from bot.domain import DAY, Relation, ReviewState
from bot.services.reviewing.cleanup import first_place, page_of
from bot.services.reviewing.queue import View
from bot.sites import tag_name
from bot.web.context import LAST_PAGE, app, number, permitted, reviewer

AGES = {"1": "A day", "7": "A week", "30": "A month"}
ANY_STATE = "all"
_CLEANUP = "cleanup"
_LAST_PLACE = first_place(LAST_PAGE + 1)


@dataclass(frozen=True)
class Filters:
    tab: str | None = None  # the flagged questions, unless it is "other" or "cleanup"
    on: str | None = None  # a site
    tag: str | None = None
    relation: str | None = None
    age: str | None = None
    state: str | None = None
    original: int | None = None
    closable: str | None = None  # "alone", for those that the reviewer's one vote would close
    place: int | None = None  # that of `original`, in Clean-up's list
    page: int | None = None  # that of any other list, to come back to

    @classmethod
    def of_request(cls) -> "Filters":
        site = request.args.get("site") or request.args.get("on")
        tag = tag_name(request.args.get("tag", ""))
        if not tag.isprintable():
            abort(400, "A tag holds only printable characters.")
        return cls(
            tab=_choice("tab", ("other", _CLEANUP)),
            on=permitted(site) if site else None,
            tag=tag or None,
            relation=_choice("relation", list(Relation)),
            age=_choice("age", AGES),
            state=_choice("state", [*ReviewState, ANY_STATE]),
            original=number("original"),
            closable=_choice("closable", ("alone",)),
            place=number("place", _LAST_PLACE),
            page=number("page", LAST_PAGE),
        )

    @property
    def is_cleanup(self) -> bool:
        return self.tab == _CLEANUP

    @property
    def is_narrowed(self) -> bool:
        return any((self.tag, self.relation, self.age, self.state, self.closable))

    def view(self) -> View:
        sites = (self.on,) if self.on else reviewer().sites
        since = None
        if self.age and sites:
            since = max(map(app().site_time, sites)) - int(self.age) * DAY
        return View(
            sites,
            flagged=self.tab != "other",
            state=None if self.state == ANY_STATE else ReviewState(self.state or "waiting"),
            live=not self.is_cleanup,
            tag=self.tag,
            relation=Relation(self.relation) if self.relation else None,
            asked_since=since,
            target_id=self.original,
            within=reviewer().closable_alone if self.closable else None,
        )

    def url(self, endpoint: str, **changes: Any) -> str:
        """The site is called `on` only where the path already has a `site` of its own."""
        values = asdict(self) | changes
        if "site" not in values:
            values["site"] = values.pop("on")
        return url_for(endpoint, **values)

    def list_url(self) -> str:
        if self.is_cleanup and self.state == ReviewState.JUDGED:
            return url_for("cleanup.judged", site=self.on, page=self.page)
        if self.is_cleanup:
            page = page_of(self.place or 1)
            return url_for(
                "cleanup.page", site=self.on, tag=self.tag, page=page if page > 1 else None
            )
        return self.url("queue.page")


def _choice(name: str, choices: Collection[str]) -> str | None:
    given = request.args.get(name)
    if given and given not in choices:
        abort(400, f"{name} must be one of: {', '.join(choices)}.")
    return given or None
