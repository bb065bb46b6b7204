"""The way of an API request: faults, throttles, credentials, the method, then the wrapper."""

import gzip
import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from email.utils import formatdate

from cachetools import LRUCache
from flask import Response, request

from bot.sandbox import faults
from bot.sandbox.api import reading
from bot.sandbox.api.call import MOST_PER_CALL, Call, Page
from bot.sandbox.api.errors import ApiError, ErrorId, bad_parameter, blocked_for
from bot.sandbox.api.filters import Filter, Item
from bot.sandbox.api.throttle import Throttle
from bot.sandbox.api.writing import Comments, Flags
from bot.sandbox.clock import Clock
from bot.sandbox.faults import Fault, Faults
from bot.sandbox.people import KEY, Grant, People
from bot.sandbox.rules import Rules
from bot.sandbox.site import PlayedSite

_LAST_KEYLESS_PAGE = 25
_CACHED_SECONDS, _MOST_CACHED_PAGES = 60, 1000
_CREDENTIALS = {"key", "access_token"}
_ID = "[0-9]{1,18}"
# What may stand in a route's second part.
_PLACEHOLDERS = {"{id}": _ID, "{ids}": f"{_ID}(;{_ID})*", "{tags}": ".+"}
_OPEN_METHODS: dict[str, Callable[[Call], Page]] = {
    "/questions": reading.questions,
    "/questions/{ids}": reading.questions_by_id,
    "/questions/{ids}/answers": reading.answers,
    "/questions/{ids}/linked": reading.linked,
    "/answers/{ids}": reading.answers_by_id,
    "/search/advanced": reading.search,
    "/tags": reading.popular_tags,
    "/tags/{tags}/faq": reading.faq,
    "/tags/{tags}/wikis": reading.wikis,
    "/sites": reading.sites,
    "/users/{ids}": reading.users,
    "/users/{ids}/badges": reading.badges,
    "/filters/create": reading.create_filter,
}


@dataclass(frozen=True)
class ApiRequest:
    route: str  # such as /questions/{ids}; the path, if no method has it
    path: str  # such as /questions/1;2
    params: dict[str, str]
    error_id: int | None
    at: float  # time.monotonic()
    fault: Fault | None = None
    broke_backoff: bool = False


class Api:
    def __init__(
        self,
        sites: Mapping[str, PlayedSite],
        clock: Clock,
        rules: Rules,
        people: People,
        trouble: Faults,
    ) -> None:
        self.requests: list[ApiRequest] = []
        self.faults = trouble
        self._last_pages: dict[object, Page] = {}
        self._blocked_until: dict[object, float] = {}
        self._sites = sites
        self._clock = clock
        self._people, self._rules = people, rules
        self.flags, self.comments = Flags(), Comments()
        self._methods = _OPEN_METHODS | {
            "/me": reading.users,
            "/me/badges": reading.badges,
            "/questions/{id}/flags/options": self.flags.options,
            "/questions/{id}/flags/add": self.flags.add,
            "/posts/{id}/comments/add": self.comments.add,
        }
        self._throttle = Throttle(rules)
        self._cache: LRUCache[object, tuple[int, Page]] = LRUCache(_MOST_CACHED_PAGES)
        self._lock = threading.Lock()

    def reply(self, path: str) -> Response:
        path, params = f"/{path}", request.values.to_dict()
        route, vector = self._route_of(path)
        ids, tags = ([], vector) if "{tags}" in route else (list(map(int, vector)), [])
        with self._lock:
            at, now, error_id = time.monotonic(), self._clock.now(), None
            fault = self.faults.take(params)
            chosen_filter = Filter()
            # Calls to other methods may be in flight already, and a token has its own quota.
            asker = route, params.get("access_token") or _bearer()
            early = self._throttle.is_backing_off(route) or at < self._blocked_until.get(asker, 0)
            try:
                if (response := self._turn_away(fault, asker)) is None:
                    chosen_filter = Filter.parse(params.get("filter") or "default")
                    call = Call(params, ids, chosen_filter, self._sites, self._people, now, tags)
                    wrapper = self._answer(route, call, fault)
                    response = _compressed(chosen_filter.apply(wrapper), 200)
            except ApiError as error:
                error_id = error.error_id.value
                response = _compressed(chosen_filter.apply(error.fields), 400)
            self.requests.append(ApiRequest(route, path, params, error_id, at, fault, early))
        response = self.faults.spoil(fault, response)
        response.headers["Date"] = formatdate(now, usegmt=True)
        return response

    def _route_of(self, path: str) -> tuple[str, list[str]]:
        """With the ids or tags in the path."""
        parts = path.removesuffix("/").split("/")
        for placeholder, pattern in _PLACEHOLDERS.items():
            route = "/".join([*parts[:2], placeholder, *parts[3:]])
            if route in self._methods and re.fullmatch(pattern, vector := "".join(parts[2:3])):
                return route, vector.split(";")
        return "/".join(parts), []

    def _turn_away(self, fault: Fault | None, asker: object) -> Response | None:
        if refused := faults.refusal(
            fault if self._throttle.admits_request() else Fault.RATE_LIMITED
        ):
            return refused
        if fault is Fault.UNAVAILABLE:
            raise ApiError(ErrorId.TEMPORARILY_UNAVAILABLE, "The API is down for maintenance.")
        if fault is Fault.IP_BLOCKED:
            self._blocked_until[asker] = time.monotonic() + self._rules.ip_block_seconds
            raise blocked_for(self._rules.ip_block_seconds)
        return None

    def _answer(self, route: str, call: Call, fault: Fault | None) -> Item:
        verb = "POST" if route.endswith("/add") else "GET"
        is_served = route in self._methods and (
            request.method == verb or route == "/filters/create"
        )
        if not is_served or ("{" in route and not (call.ids or call.tags)):
            raise ApiError(ErrorId.NO_METHOD, "no method found with this name")
        needs_token = route not in _OPEN_METHODS
        is_known, grant = _identify(call.params, needs_token, self._people.grants)
        call = replace(call, grant=grant)
        quota = self._throttle.spend_quota(is_known, grant)
        self._throttle.refuse_during_backoff(route)
        if len(call.ids) > MOST_PER_CALL:
            raise bad_parameter("ids")
        if not is_known and call.integer("page", 1) > _LAST_KEYLESS_PAGE:
            raise ApiError(ErrorId.ACCESS_DENIED, "page above 25 requires access token or app key")
        page = self._methods[route](call) if needs_token else self._cached(route, call)
        if "sort" in call.params:
            walk = route, *map(call.params.get, ("site", "sort", "order"))
            if fault is Fault.REPEATED_PAGE:
                page = replace(self._last_pages.get(walk, page), has_more=True)
            self._last_pages[walk] = page
        if "{ids}" in route and fault in (Fault.EMPTY_BY_ID, Fault.SHORT_BY_ID):
            kept = len(page.items) // 2 if fault is Fault.SHORT_BY_ID else 0
            page = replace(page, items=page.items[:kept])
        return {
            "items": [call.filter.apply(item, page.type_name) for item in page.items],
            "has_more": page.has_more,
            "backoff": self._throttle.backoff_for_reply(route, fault is Fault.BACKOFF),
            **quota,
            "page": page.number,
            "page_size": page.size,
            "total": len(page.items) if page.total is None else page.total,
            "type": page.type_name,
        }

    def _cached(self, route: str, call: Call) -> Page:
        """A repeated read gets the same page for a minute of the site's time."""
        params = frozenset(each for each in call.params.items() if each[0] not in _CREDENTIALS)
        key = route, *call.ids, *call.tags, params
        if key not in self._cache or not 0 <= call.now - self._cache[key][0] < _CACHED_SECONDS:
            self._cache[key] = call.now, self._methods[route](call)
        return self._cache[key][1]


def _identify(
    params: Mapping[str, str], needs_token: bool, grants: Mapping[str, Grant]
) -> tuple[bool, Grant | None]:
    """Whether the caller is known at all, and what their token grants."""
    key, token, bearer = params.get("key"), params.get("access_token"), _bearer()
    if token and not key and not bearer:
        raise ApiError(ErrorId.KEY_REQUIRED, "An access token needs a `key` beside it.")
    if bearer:
        # An unknown value is taken for whichever credential the call still lacks.
        is_token = bearer in grants or (bearer != KEY and bool(key or needs_token))
        key, token = (key, bearer) if is_token else (bearer, token)
    if key and key != KEY:
        raise bad_parameter("`key` doesn't match a known application")
    if token and not key and token not in grants:
        raise ApiError(ErrorId.INVALID_ACCESS_TOKEN, "The access token is not valid.")
    if token and key and (token not in grants or grants[token].is_another_apps):
        cause = "application did not create token" if token in grants else "token not found"
        raise ApiError(
            ErrorId.ACCESS_DENIED, f"`key` is not valid for passed `access_token`, {cause}."
        )
    if token:
        return True, grants[token]
    if needs_token:
        raise ApiError(ErrorId.ACCESS_TOKEN_REQUIRED, "This method needs an access token.")
    return bool(key), None


def _bearer() -> str | None:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    return value.strip() if scheme.lower() == "bearer" else None


def _compressed(wrapper: Item, status: int) -> Response:
    """Gzip, whatever the client said it accepts."""
    body = gzip.compress(json.dumps(wrapper, separators=(",", ":")).encode(), compresslevel=1)
    headers = {"Content-Encoding": "gzip"}
    return Response(body, status, headers, content_type="application/json; charset=utf-8")
