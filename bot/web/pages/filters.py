"""Which part of the queue or of the topics a page is about. It travels in the address."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from flask import abort, request, url_for

from bot.domain import DAY, Relation, ReviewState
from bot.services.reviewing.queue import View
from bot.services.topics.topic import Lack
from bot.sites import tag_name
from bot.web.context import LAST_PAGE, app, number, permitted, reviewer

AGES = {"1": "A day", "7": "A week", "30": "A month"}
ANY_STATE = "all"
TOPICS = "topics"


@dataclass(frozen=True)
class Filters:
    tab: str | None = None  # the flagged questions, unless it is "other" or "topics"
    on: str | None = None  # a site
    tag: str | None = None
    relation: str | None = None
    age: str | None = None
    state: str | None = None
    closable: str | None = None  # "alone", for those that the reviewer's one vote would close
    lack: Lack | None = None
    topic: int | None = None  # its canonical
    page: int | None = None  # that of the list, to come back to

    @classmethod
    def of_request(cls) -> "Filters":
        site = request.args.get("site") or request.args.get("on")
        tag = tag_name(request.args.get("tag", ""))
        if not tag.isprintable():
            abort(400, "A tag holds only printable characters.")
        return cls(
            tab=_choice("tab", ("other", TOPICS)),
            on=permitted(site) if site else None,
            tag=tag or None,
            relation=_choice("relation", list(Relation)),
            age=_choice("age", AGES),
            state=_choice("state", [*ReviewState, ANY_STATE]),
            closable=_choice("closable", ("alone",)),
            lack=Lack(lack) if (lack := _choice("lack", list(Lack))) else None,
            topic=number("topic"),
            page=number("page", LAST_PAGE),
        )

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
            tag=self.tag,
            relation=Relation(self.relation) if self.relation else None,
            asked_since=since,
            within=reviewer().closable_alone if self.closable else None,
        )

    def url(self, endpoint: str, **changes: Any) -> str:
        """The site is called `on` only where the path already has a `site` of its own."""
        values = asdict(self) | changes
        if "site" not in values:
            values["site"] = values.pop("on")
        return url_for(endpoint, **values)

    def list_url(self) -> str:
        if self.tab == TOPICS:
            return url_for("topics.page", site=self.on, **self._of_topics)
        return self.url("queue.page")

    def topic_url(self, site: str, topic_id: int, **more: Any) -> str:
        kept = self._of_topics if self.tab == TOPICS else {}
        return url_for("topics.one", site=site, topic_id=topic_id, **kept, **more)

    @property
    def _of_topics(self) -> dict[str, Any]:
        return {"tag": self.tag, "lack": self.lack, "page": self.page}


def _choice(name: str, choices: Collection[str]) -> str | None:
    given = request.args.get(name)
    if given and given not in choices:
        abort(400, f"{name} must be one of: {', '.join(choices)}.")
    return given or None
