"""The way of an API request: faults, throttles, credentials, the method, then the wrapper."""

import gzip
import json
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.utils import formatdate

from flask import Request, Response

from bot.sandbox import faults
from bot.sandbox.api.cache import ResultCache
from bot.sandbox.api.call import MOST_PER_CALL, Call, Page
from bot.sandbox.api.errors import ApiError, ErrorId, bad_parameter, blocked_for
from bot.sandbox.api.filters import Filter, Item
from bot.sandbox.api.methods import Method, Methods
from bot.sandbox.api.throttle import Throttle
from bot.sandbox.clock import Clock
from bot.sandbox.credentials import Caller, identify
from bot.sandbox.faults import Fault, Faults
from bot.sandbox.people import People
from bot.sandbox.rules import Rules
from bot.sandbox.site import PlayedSite

_LAST_KEYLESS_PAGE = 25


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
        self.methods = Methods(people)
        self._throttle = Throttle(rules)
        self._cache = ResultCache()
        self._lock = threading.Lock()

    def reply(self, request: Request, path: str) -> Response:
        params = request.values.to_dict()
        method, ids = self.methods.find(request.method, path)
        with self._lock:
            at, now, error_id = time.monotonic(), self._clock.now(), None
            fault = self.faults.take(params)
            chosen_filter, route = Filter(), method.route if method else path
            # Calls to other methods may be in flight already, and a token has its own quota.
            asker = route, params.get("access_token") or _bearer(request)
            early = self._throttle.is_backing_off(route) or at < self._blocked_until.get(asker, 0)
            try:
                if (response := self._turn_away(fault, asker)) is None:
                    chosen_filter = Filter.parse(params.get("filter") or "default")
                    tags = tuple(method.tags_in(path) if method else ())
                    call = Call(params, ids, chosen_filter, self._sites, now, tags=tags)
                    wrapper = self._answer(method, call, _bearer(request), fault)
                    response = _compressed(chosen_filter.apply(wrapper), 200)
            except ApiError as error:
                error_id = error.error_id.value
                response = _compressed(chosen_filter.apply(error.fields), 400)
            self.requests.append(ApiRequest(route, path, params, error_id, at, fault, early))
        response = self.faults.spoil(fault, response)
        response.headers["Date"] = formatdate(now, usegmt=True)
        return response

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

    def _answer(
        self, method: Method | None, call: Call, bearer: str | None, fault: Fault | None
    ) -> Item:
        if method is None:
            raise ApiError(ErrorId.NO_METHOD, "no method found with this name")
        caller, grant = identify(call.params, bearer, method.needs_token, self._people.grants)
        call = replace(call, grant=grant)
        quota = self._throttle.spend_quota(caller, grant)
        self._throttle.refuse_during_backoff(method.route)
        if len(call.ids) > MOST_PER_CALL:
            raise bad_parameter("ids")
        if caller is Caller.ANONYMOUS and call.integer("page", 1) > _LAST_KEYLESS_PAGE:
            raise ApiError(ErrorId.ACCESS_DENIED, "page above 25 requires access token or app key")
        page = method.answer(call) if method.needs_token else self._cache.page(method.answer, call)
        if "sort" in call.params:
            walk = (
                method.route,
                call.params.get("site"),
                call.params["sort"],
                call.params.get("order"),
            )
            if fault is Fault.REPEATED_PAGE:
                page = replace(self._last_pages.get(walk, page), has_more=True)
            self._last_pages[walk] = page
        if "{ids}" in method.route and fault in (Fault.EMPTY_BY_ID, Fault.SHORT_BY_ID):
            kept = len(page.items) // 2 if fault is Fault.SHORT_BY_ID else 0
            page = replace(page, items=page.items[:kept])
        return {
            "items": [call.filter.apply(item, page.type_name) for item in page.items],
            "has_more": page.has_more,
            "backoff": self._throttle.backoff_for_reply(method.route, fault is Fault.BACKOFF),
            **quota,
            "page": page.number,
            "page_size": page.size,
            "total": len(page.items) if page.total is None else page.total,
            "type": page.type_name,
        }


def _bearer(request: Request) -> str | None:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    return value.strip() if scheme.lower() == "bearer" else None


def _compressed(wrapper: Item, status: int) -> Response:
    """Gzip, whatever the client said it accepts."""
    body = gzip.compress(json.dumps(wrapper, separators=(",", ":")).encode(), compresslevel=1)
    headers = {"Content-Encoding": "gzip"}
    return Response(body, status, headers, content_type="application/json; charset=utf-8")
