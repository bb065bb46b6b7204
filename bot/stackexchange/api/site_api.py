"""The questions that the bot asks of the Stack Exchange API."""

import html
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bot.config import ApiSettings
from bot.domain import AnswerLink, KnowledgeUnit, Link, Proposal, Span
from bot.stackexchange.api.items import (
    addresses_in,
    is_short_of_answers,
    to_answer_links,
    to_links,
    to_proposals,
    to_unit,
)
from bot.stackexchange.api.throttle import ApiUnavailable, Throttle
from bot.stackexchange.api.transport import Reply, Transport

PAGE_SIZE = 100
MOST_WIKIS = 20
_LAST_KEYLESS_PAGE = 25

_UNIT_FILTER = {
    "base": "withbody",
    "include": (
        "question.answers;question.closed_date;question.closed_details;question.closed_reason;"
        "question.content_license;question.migrated_to;answer.body;answer.content_license;"
        "closed_details.original_questions;closed_details.reason;original_question.question_id;"
        "question.comments;comment.body"
    ),
}
_WIKI_FILTER = {"base": "default", "include": "tag_wiki.body"}
# The built-in `total` filter would hide a backoff.
_COUNT_FILTER = {
    "base": "none",
    "include": ".total;.backoff;.quota_max;.quota_remaining;.error_id;.error_name;.error_message",
}


@dataclass(frozen=True)
class Page:
    units: list[KnowledgeUnit]
    links: list[Link]
    site_time: int
    # Where a walk would start again to see everything after this page. None at its end.
    resume_at: int | None = None
    answer_links: Sequence[AnswerLink] = ()
    # The questions that came with fewer answers than they are said to have.
    short_of_answers: Collection[int] = ()
    proposals: Sequence[Proposal] = ()

    @property
    def ids(self) -> set[int]:
        return {unit.question.id for unit in self.units}


class Api:
    def __init__(self, settings: ApiSettings, throttle: Throttle) -> None:
        self.throttle, self._has_key = throttle, bool(settings.key)
        self.transport = Transport(settings, throttle)

    def count(self, site: str, tag: str = "", span: Span | None = None) -> tuple[int, int]:
        """How many questions there are, and the site's time."""
        window = {"fromdate": span.since, "todate": span.until - 1} if span else {}
        params = {
            "site": site,
            "tagged": tag or None,
            "filter": self.transport.filter(_COUNT_FILTER),
        }
        reply = self.transport.get("/questions", params | window)
        return reply.body["total"], reply.site_time

    def by_id(self, site: str, ids: Sequence[int], backwards: bool = False) -> Page:
        """At most `PAGE_SIZE` ids, the last active first. A deleted question is simply missing."""
        params = self._common(site) | {"order": "asc" if backwards else None}
        return _page(site, self.transport.get("/questions/{ids}", params, ids))

    def last_active(self, site: str) -> list[int]:
        """One question's id, if the site has any."""
        reply = self.transport.get("/questions", self._common(site) | {"pagesize": 1})
        return [item["question_id"] for item in reply.body["items"][:1]]

    def questions_of(self, site: str, answer_ids: Sequence[int]) -> dict[int, int]:
        """Each answer's question, for at most `PAGE_SIZE` ids. Other ids are left out."""
        params = {"site": site, "pagesize": PAGE_SIZE}
        items = self.transport.get("/answers/{ids}", params, answer_ids).body["items"]
        return {item["answer_id"]: item["question_id"] for item in items}

    def popular_tags(self, site: str) -> dict[str, int]:
        """A page of the most used tags, in order, with how many questions each has."""
        params = {"site": site, "pagesize": PAGE_SIZE, "sort": "popular", "order": "desc"}
        items = self.transport.get("/tags", params).body["items"]
        return {html.unescape(item["name"]): item["count"] for item in items}

    def wiki_addresses(self, site: str, tags: Sequence[str]) -> list[str]:
        """What the wikis of at most `MOST_WIKIS` tags link to. A tag may have no wiki."""
        params = {"site": site, "filter": self.transport.filter(_WIKI_FILTER)}
        items = self.transport.get("/tags/{tags}/wikis", params, tags).body["items"]
        return [address for item in items for address in addresses_in(item)]

    def faq(self, site: str, tag: str, number: int) -> Page:
        """The method takes no bounds, so this page resumes at the next one's number."""
        params = self._common(site) | {"page": number}
        reply = self.transport.get("/tags/{tags}/faq", params, [tag])
        goes_on = reply.body["items"] and reply.body.get("has_more")
        may_go_on = self._has_key or number < _LAST_KEYLESS_PAGE
        return _page(site, reply, number + 1 if goes_on and may_go_on else None)

    def oldest_first(self, site: str, tag: str, since: int) -> Iterator[Page]:
        params = {"sort": "creation", "order": "asc", "tagged": tag or None}
        return self._walk(site, "/questions", params, "fromdate", since)

    def newest_first(self, site: str, tag: str, span: Span) -> Iterator[Page]:
        params = {"sort": "creation", "order": "desc", "tagged": tag or None}
        params |= {"fromdate": str(span.since)}
        return self._walk(site, "/questions", params, "todate", span.until - 1)

    def closed_newest_first(self, site: str, tag: str, latest: int | None) -> Iterator[Page]:
        params = {"sort": "creation", "order": "desc", "tagged": tag or None, "closed": "true"}
        return self._walk(site, "/search/advanced", params, "todate", latest)

    def best_first(self, site: str, tag: str, highest_score: int | None) -> Iterator[Page]:
        params = {"sort": "votes", "order": "desc", "tagged": tag or None}
        return self._walk(site, "/questions", params, "max", highest_score)

    def _walk(
        self, site: str, method: str, params: Mapping[str, Any], bound_name: str, bound: int | None
    ) -> Iterator[Page]:
        """Pages by moving a bound to the last item seen, so items can repeat but not be missed.

        Page numbers stop at 25 without a key, and shift when a post is deleted. They are used
        only within one second or one score.
        """
        field = "score" if params["sort"] == "votes" else "creation_date"
        direction = 1 if params["order"] == "asc" else -1
        # Other walks mark no dates as fetched, so a short page needn't stop them.
        full_page = PAGE_SIZE if (method, field) == ("/questions", "creation_date") else 1
        number, previous = 1, None
        while True:
            position = {bound_name: bound, "page": number}
            reply = self.transport.get(method, {**self._common(site), **params, **position})
            items, page = reply.body["items"], _page(site, reply)
            # Taken for the end, it would have every date after it count as fetched.
            if not items and reply.body.get("has_more") and method == "/questions":
                raise ApiUnavailable(f"The API sent an empty page of {method}. Try later.")
            if not items or not reply.body.get("has_more"):
                yield page
                return
            ids, values = ([item[name] for item in items] for name in ("question_id", field))
            # A page from before the bound could send the walk round in circles.
            gone_back = bound is not None and (values[-1] - bound) * direction < 0
            # Only a page that the bound's ties fill leads to the next number. Any other that ends
            # at the bound is an old one again, and the next number would skip the real one.
            falls_short = values[-1] == bound and (values[0] != bound or len(ids) < full_page)
            if gone_back or falls_short or (number > 1 and ids == previous):
                raise ApiUnavailable(f"The API keeps repeating a page of {method}. Try later.")
            previous = ids
            if values[-1] != bound:
                bound, number = values[-1], 1
            elif number < _LAST_KEYLESS_PAGE:
                number += 1
            else:
                bound, number = values[-1] + direction, 1
            yield replace(page, resume_at=bound)

    def _common(self, site: str) -> dict[str, Any]:
        fields = self.transport.filter(_UNIT_FILTER)
        return {"site": site, "pagesize": PAGE_SIZE, "filter": fields}


def _page(site: str, reply: Reply, resume_at: int | None = None) -> Page:
    items = reply.body["items"]
    try:
        return Page(
            [to_unit(item) for item in items],
            [link for item in items for link in to_links(site, item)],
            reply.site_time,
            resume_at,
            [link for item in items for link in to_answer_links(site, item)],
            {item["question_id"] for item in items if is_short_of_answers(item)},
            [proposal for item in items for proposal in to_proposals(site, item)],
        )
    except KeyError as missing:
        raise ApiUnavailable(
            f"The API's reply lacks the field {missing.args[0]}, so none of it was stored."
        ) from None
