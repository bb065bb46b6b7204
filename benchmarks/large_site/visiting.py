"""Requests every route of the pages and of the JSON API, as a moderator who is signed in.

The routes come from the application itself, so a new one is covered with no change here, unless it
needs a value that `_values` lacks.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any
from urllib.parse import urlencode

from flask import message_flashed

from benchmarks.large_site.making import SITE
from bot.app import App
from bot.domain import DAY, Verdict
from bot.jobs.refreshing import refresh_all
from bot.sandbox import MODERATOR, Sandbox
from bot.sandbox.people import Grant
from bot.services.accounts import personal_tokens, sign_in
from bot.services.canonicals import lists
from bot.services.canonicals.entries import Ranking
from bot.services.reviewing import verdicts
from bot.services.reviewing.seen import SeenPair
from bot.services.topics.topic import list_topics
from bot.store.content import posts
from bot.store.content.lists import has_any, sources
from bot.store.operating import sign_ins
from bot.store.review import queue
from bot.web.app import create_app

# A name, and the work to measure. What a generator does between two steps is not measured.
Step = tuple[str, Callable[[], object]]

MONITOR = "the monitor's token"
FAMOUS = 1  # The most duplicated question.
_LIST = "\n".join(f"https://{SITE}.stackexchange.com/q/{30 * n + 61}" for n in range(20))
_VALUES: dict[str, Any] = {
    **{"site": SITE, "url": str(FAMOUS), "verdict": "duplicate", "rule": "pinned"},
    **{"name": "canonical", "text": _LIST, "content": _LIST, "format_": "json"},
}
# These read nothing of a site, but for an audit, which reads a bounded number of questions,
# and grouping, which has a benchmark of its own.
_LEFT_OUT = ("static", "sign_in.", "audit.", "topics.group")
# `NONE` is a tag that no question has, and `COMMON` stands for the commonest.
_FILTERS = (
    *("", "tab=other", "tab=other&page=4", "tab=other&state=all", "state=judged", "age=7"),
    *("tab=other&tag=COMMON", "tab=other&tag=NONE", "relation=direct", "tab=other&age=1"),
    "closable=alone",
)
_QUERIES = {
    "queue.page": _FILTERS,
    "review.next_question": ("", "tag=NONE", "state=closed", f"tab=topics&topic={FAMOUS}"),
    "topics.page": ("", "tag=COMMON", "lack=merge"),
    "report.page": ("", "since=2000-01-01"),
    "canonicals.page": ("", "list=canonical", *(f"tab={one}" for one in ("lists", *Ranking))),
}
_FORMS: dict[str, dict[str, dict[str, Any]]] = {
    "canonicals.change": {
        "block": {"question": FAMOUS, "name": "blocked"},
        "unblock": {"question": FAMOUS, "name": "blocked", "takes_off": ""},
        "pin": {"question": 61, "name": "pinned", "note": "For the first release only."},
        "unpin": {"question": 61, "name": "pinned", "takes_off": ""},
    },
}


class Visitor:
    def __init__(self, app: App, sandbox: Sandbox) -> None:
        self._app, self._pages = app, create_app(app)
        self._pages.config["WTF_CSRF_ENABLED"] = False
        self._client = self._pages.test_client()
        token = sandbox.people.issue_token(Grant(MODERATOR, may_write=True))
        profile = app.api_for(token).profile(SITE)
        assert profile
        with app.database.write() as connection:
            key = sign_ins.add(connection, sign_ins.SignIn({SITE: asdict(profile)}, token), DAY)
            tags = [tag for one in posts.latest(connection, SITE, (), 200) for tag in one.tags]
        with self._client.session_transaction() as session:
            session["key"] = key
        reviewer = sign_in.signed_in(app, key)
        assert reviewer
        self.reviewer, self._common_tag = reviewer, max(tags, key=tags.count)
        self._token = personal_tokens.make_token(app, reviewer, "for the API")

    def steps(self) -> Iterator[Step]:
        yield from self._page_steps()
        yield from self._api_steps()
        # A new list would have the next round match three months of questions again.
        with self._app.database.read() as connection:
            names = list(sources(connection, SITE))
        if names:
            lists.remove_lists(self._app, self.reviewer, SITE, names)

    def _page_steps(self) -> Iterator[Step]:
        addresses, headers = self._pages.url_map.bind("localhost"), _bearer(MONITOR)
        for rule in self._pages.url_map.iter_rules():
            if rule.endpoint.startswith(_LEFT_OUT):
                continue
            is_form = "POST" in (rule.methods or ())
            method = "POST" if is_form else "GET"
            variants = _FORMS.get(rule.endpoint, [""]) if is_form else _QUERIES.get(rule.endpoint)
            for variant in variants or [""]:
                values = self._values(to_undo=rule.endpoint.endswith("undo"))
                if rule.endpoint.startswith("topics."):
                    values |= self._topic_values()
                path = addresses.build(
                    rule.endpoint, {n: values[n] for n in rule.arguments}, method
                )
                query = urlencode({name: values[name] for name in ("site", "q", "target")})
                form = values | _FORMS.get(rule.endpoint, {}).get(variant, {}) if is_form else None
                if not is_form:
                    query += "&" + variant.replace("COMMON", self._common_tag)
                request = partial(self._request, method, f"{path}?{query}", headers, data=form)
                shown = "/".join(_plain(part) for part in rule.rule.split("/"))
                yield f"{method} {shown} {variant}".strip(), request
            refresh_all(self._app.database)

    def _api_steps(self) -> Iterator[Step]:
        described = self._client.get("/api/v1/openapi.json").get_json()
        root, shapes = described["servers"][0]["url"], described["components"]["schemas"]
        for path, operations in described["paths"].items():
            for method, operation in operations.items():
                values, body = self._values(to_undo=method == "delete"), None
                if "requestBody" in operation:
                    shape = operation["requestBody"]["content"]["application/json"]["schema"]
                    needed = shapes[shape["$ref"].rpartition("/")[2]].get("required", ())
                    body = {name: values[name] for name in needed}
                query = {
                    one["name"]: values[one["name"]]
                    for one in operation["parameters"]
                    if one["in"] == "query" and one["required"]
                }
                address = f"{root}{path.format(**values)}?{urlencode(query)}"
                request = partial(self._request, method, address, _bearer(self._token), json=body)
                yield f"{method.upper()} {root}{path}", request

    def _values(self, to_undo: bool) -> dict[str, Any]:
        """For the parameters of any route, by name. It also makes what they refer to."""
        app, reviewer = self._app, self.reviewer
        with app.database.read() as connection:
            (entry,) = queue.page(connection, queue.View((SITE,)), 1)
            asked = posts.by_id(connection, SITE, [entry.question_id])[entry.question_id]
            has_a_list = has_any(connection, SITE)
        if to_undo:
            verdicts.decide(
                app, reviewer, SeenPair(SITE, asked.id, entry.target_id), Verdict.RELATED
            )
        if not has_a_list:
            lists.import_lists(app, reviewer, SITE, _LIST.encode(), "canonical")
        if not (former := lists.former_lists(app, reviewer, SITE)):
            lists.import_lists(app, reviewer, SITE, b"61", "removed")
            lists.remove_lists(app, reviewer, SITE, ["removed"])
            former = lists.former_lists(app, reviewer, SITE)
        last = verdicts.last_decision(app, reviewer)
        ids = dict.fromkeys(("question", "question_id"), asked.id)
        targets = dict.fromkeys(("target", "target_id"), entry.target_id)
        return (
            _VALUES
            | ids
            | targets
            | {
                "text_hash": asked.text_hash,
                "title": asked.title,
                "q": " ".join(asked.title.split()[:4]),
                "comment": f"This may have been asked before: {asked.title}",
                "decision": last.id if last else "",
                "former_id": former[0].id,
                "token": personal_tokens.own_tokens(app, reviewer)[0].hash,
            }
        )

    def _topic_values(self) -> dict[str, Any]:
        """Of the topic with the most to gain, and a question that is outside it."""
        with self._app.database.read() as connection:
            topic, other = list_topics(connection, SITE, limit=2)
        return {"topic_id": topic.id, "member": topic.waiting[0].id, "url": other.members[0].id}

    def _request(self, method: str, address: str, headers: dict[str, str], **sent: Any) -> None:
        """Raises if it is refused, since a refusal would measure nothing."""
        complaints = []

        def hear(_: object, message: str, category: str) -> None:
            complaints.extend([message] * (category == "error"))

        with message_flashed.connected_to(hear):
            reply = self._client.open(address, method=method, headers=headers, **sent)
        if reply.status_code >= 400 or complaints:
            raise RuntimeError(
                f"{method} {address}: {reply.status} {complaints or reply.text[-900:]}"
            )


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def _plain(part: str) -> str:
    """Of a route, without the converter of a value."""
    return f"{{{part.strip('<>').rpartition(':')[2]}}}" if part.startswith("<") else part
