"""One request to the API: credentials, throttles, and every way in which a reply can go wrong."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

from bot.config import ApiSettings
from bot.domain import Key
from bot.redacting import without_keys
from bot.sites import current_name
from bot.stackexchange.api.throttle import (
    UNSEEN_BACKOFF_SECONDS,
    AccessTokenRefused,
    ApiError,
    ApiUnavailable,
    KeyRefused,
    OutcomeUnknown,
    Throttle,
)
from bot.stackexchange.http import Client, NoReply, Received

# A hundred famous questions with all their answers come to a few megabytes.
LARGEST_REPLY = 100_000_000
_ATTEMPTS = 3
_GIVE_WAY_SECONDS = 0.3
_BROKEN_BACKOFF_SECONDS = 30
_BLOCKED_SECONDS = 600
_THROTTLE_VIOLATION = 502
_INTERNAL_ERROR = 500
_TEMPORARILY_UNAVAILABLE = 503
_BAD_PARAMETER, _ACCESS_DENIED = 400, 403
_BAD_TOKEN = (401, 402, 406)


@dataclass(frozen=True)
class Reply:
    body: Mapping[str, Any]
    site_time: int


class Transport:
    def __init__(self, settings: ApiSettings, throttle: Throttle, token: str = "") -> None:
        self._settings = settings
        self._throttle = throttle
        self._key = settings.key.get_secret_value().strip() if settings.key else ""
        self._token = token
        self._client = Client(settings.timeout_seconds, LARGEST_REPLY, throttle.stop)
        # The doctor looks at each reply as it came.
        self.observe: Callable[[Received], None] = lambda reply: None

    def get(self, method: str, params: Mapping[str, Any], ids: Sequence[int | str] = ()) -> Reply:
        """`method` is the route as the API's manual writes it, such as `/questions/{ids}`."""
        attempts_left, lateness = _ATTEMPTS, 0.0
        while True:
            with self._throttle.turn(method, lateness):
                attempts_left -= 1
                try:
                    return self._read(method, self._send("GET", method, params, ids))
                except ApiUnavailable:
                    if not attempts_left:
                        raise
            # Whoever has been waiting goes first, or one failing site would keep the others out.
            lateness = _GIVE_WAY_SECONDS

    def post(self, method: str, form: Mapping[str, Any], ids: Sequence[int]) -> Reply:
        """Tried once: a second flag withdraws the first, and a second comment repeats it."""
        with self._throttle.turn(method):
            return self._read(method, self._send("POST", method, form, ids))

    def filter(self, recipe: Mapping[str, str]) -> str:
        """A filter chooses a reply's fields. It never expires, so each is made once."""
        key = Key[str](f"filter {self._settings.url} {recipe['base']} {recipe['include']}")
        if (made := self._throttle.store.get(key)) is None:
            reply = self.get("/filters/create", {**recipe, "unsafe": "false"})
            made = reply.body["items"][0]["filter"]
            self._throttle.store.put(key, made)
        return made

    def _send(
        self, verb: str, method: str, params: Mapping[str, Any], ids: Sequence[int | str]
    ) -> Received:
        vector = ";".join(quote(str(one), safe="") for one in ids)  # A tag may be c#.
        if "site" in params:
            params = {**params, "site": current_name(params["site"])}
        bearer = self._settings.key_in_header and (self._token or self._key)
        if not bearer:
            params = {**params, "key": self._key or None, "access_token": self._token or None}
        try:
            return self._client.request(
                verb,
                self._settings.url + method.format(ids=vector, id=vector, tags=vector),
                params=params if verb == "GET" else None,
                data=params if verb == "POST" else None,
                headers={"Authorization": f"Bearer {bearer}"} if bearer else None,
            )
        except NoReply as error:
            reason = f"no reply from {self._settings.url} ({error}); check the network and api.url"
            seconds = UNSEEN_BACKOFF_SECONDS if error.sent else 0
            raise self._unavailable(method, seconds, reason, error.sent) from None

    def _read(self, method: str, response: Received) -> Reply:
        self.observe(response)
        body = response.json()
        if not isinstance(body, dict):
            reason = f"it sent HTTP {response.status} and no JSON"
            if blocked := response.status in (403, 429):
                reason += ", as it does when it blocks an address"
                self._throttle.block(_BLOCKED_SECONDS, reason)
            raise self._unavailable(method, UNSEEN_BACKOFF_SECONDS, reason, not blocked)
        if "backoff" in body:
            self._throttle.back_off(method, body["backoff"], "it asked for a pause")
        if "quota_remaining" in body and "quota_max" in body:
            self._throttle.note_quota(body["quota_max"], body["quota_remaining"])
        if "error_id" in body:
            raise self._error(method, body)
        if not response.ok or not ("items" in body or "total" in body):
            reason = f"it sent HTTP {response.status} and no data; check api.url"
            raise self._unavailable(method, UNSEEN_BACKOFF_SECONDS, reason, may_have_run=True)
        return Reply(body, _site_time(response))

    def _error(self, method: str, body: Mapping[str, Any]) -> ApiError:
        error_id = body["error_id"]
        said = " ".join(str(body.get("error_message", "")).split())
        name, message = (
            without_keys(text, (self._key, self._token))
            for text in (str(body.get("error_name")), said)
        )
        reason = f"{name} ({error_id}): {message}".rstrip(".")
        if error_id == _THROTTLE_VIOLATION:
            if wait := re.search(r"available in (\d+) second", message):
                self._throttle.hold(int(wait[1]) + 1, reason)
                return ApiUnavailable(f"The API is unavailable: {reason}.")
            return self._unavailable(method, _BROKEN_BACKOFF_SECONDS, reason)
        if error_id in (_INTERNAL_ERROR, _TEMPORARILY_UNAVAILABLE):
            return self._unavailable(method, 0, reason, error_id == _INTERNAL_ERROR)
        # Error 403 also stands for a missing privilege, which no new sign-in would bring.
        is_unknown = error_id == _ACCESS_DENIED and "not valid for passed" in said
        if self._token and (is_unknown or error_id in _BAD_TOKEN):
            return AccessTokenRefused(
                "Stack Exchange no longer accepts your sign-in. Sign in again. If that doesn't "
                "help, the operator should check that api.key is a key of the app that "
                "sign_in.client_id names."
            )
        # What an expired key gets is not documented, and one in a header may be taken for a token.
        blames_key = error_id in (_BAD_PARAMETER, _ACCESS_DENIED) and re.search(r"\bkey\b", said)
        if self._key and (blames_key or error_id in _BAD_TOKEN):
            return KeyRefused(
                f"The API refused api.key with {reason}. Keys can expire: the operator "
                "can generate a new one on the app's page at stackapps.com."
            )
        if self._token:
            return ApiError(f"The site refused: {message}")
        return ApiError(f"The API refused {method} with {reason}. Check the site and api.key.")

    def _unavailable(
        self, method: str, seconds: float, reason: str, may_have_run: bool = False
    ) -> ApiUnavailable:
        self._throttle.back_off(method, seconds, reason)
        kind = OutcomeUnknown if may_have_run else ApiUnavailable
        return kind(f"The API is unavailable: {reason}.")


def _site_time(response: Received) -> int:
    """The server's clock dates the posts; ours may be wrong, and the sandbox's runs fast."""
    try:
        return int(parsedate_to_datetime(response.headers.get("Date", "")).timestamp())
    except ValueError:
        return int(time.time())
