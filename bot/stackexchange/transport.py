"""One request to the API: credentials, throttles, and every way in which a reply can go wrong."""

import logging
import re
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from urllib3.exceptions import MaxRetryError

from bot.config import ApiSettings
from bot.stackexchange.throttle import (
    ApiError,
    ApiUnavailable,
    OutcomeUnknown,
    Throttle,
    TokenRefused,
)

USER_AGENT = "askedbefore (a duplicate finder for moderators)"
_ATTEMPTS = 3
# A reply that never arrived may have carried a backoff, and ten seconds is the usual one.
_UNSEEN_BACKOFF_SECONDS = 10
_BROKEN_BACKOFF_SECONDS = 30
_BLOCKED_SECONDS = 600
_THROTTLE_VIOLATION = 502
_INTERNAL_ERROR = 500
_TEMPORARILY_UNAVAILABLE = 503
_BAD_TOKEN = (401, 402, 406)

# Its warnings and debug lines quote the address, which holds the key.
logging.getLogger("urllib3").setLevel(logging.ERROR)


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
        self._session = requests.Session()
        self._session.headers["User-Agent"] = USER_AGENT
        # A second call in flight could break the backoff that the first is about to bring.
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def get(self, method: str, params: Mapping[str, Any], ids: Sequence[int] = ()) -> Reply:
        """`method` is the route as the API's manual writes it, such as `/questions/{ids}`."""
        attempts_left = _ATTEMPTS
        with self._turns[method]:
            while True:
                self._throttle.wait_for(method)
                attempts_left -= 1
                try:
                    return self._read(method, self._send("GET", method, params, ids))
                except ApiUnavailable:
                    if not attempts_left:
                        raise

    def post(self, method: str, form: Mapping[str, Any], ids: Sequence[int]) -> Reply:
        """Tried once: a second flag withdraws the first, and a second comment repeats it."""
        with self._turns[method]:
            self._throttle.wait_for(method)
            return self._read(method, self._send("POST", method, form, ids))

    def _send(
        self, verb: str, method: str, params: Mapping[str, Any], ids: Sequence[int]
    ) -> requests.Response:
        vector = ";".join(map(str, ids))
        bearer = self._settings.key_in_header and (self._token or self._key)
        if not bearer:
            params = {**params, "key": self._key or None, "access_token": self._token or None}
        try:
            return self._session.request(
                verb,
                self._settings.url + method.format(ids=vector, id=vector),
                params=params if verb == "GET" else None,
                data=params if verb == "POST" else None,
                headers={"Authorization": f"Bearer {bearer}"} if bearer else None,
                timeout=self._settings.timeout_seconds,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            # Only its kind is kept: its text quotes the address, which holds the key.
            kind, sent = type(error).__name__, not never_connected(error)
        reason = f"no reply from {self._settings.url} ({kind}); check the network and api.url"
        raise self._unavailable(method, _UNSEEN_BACKOFF_SECONDS if sent else 0, reason, sent)

    def _read(self, method: str, response: requests.Response) -> Reply:
        try:
            body = response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            reason = f"it sent HTTP {response.status_code} and no JSON"
            if blocked := response.status_code in (403, 429):
                reason += ", as it does when it blocks an address"
                self._throttle.hold(_BLOCKED_SECONDS, reason)
            raise self._unavailable(method, _UNSEEN_BACKOFF_SECONDS, reason, not blocked)
        if "backoff" in body:
            self._throttle.back_off(method, body["backoff"], "it asked for a pause")
        if "quota_remaining" in body and "quota_max" in body:
            self._throttle.note_quota(body["quota_max"], body["quota_remaining"])
        if "error_id" in body:
            raise self._error(method, body)
        if not response.ok or not ("items" in body or "total" in body):
            reason = f"it sent HTTP {response.status_code} and no data; check api.url"
            raise self._unavailable(method, _UNSEEN_BACKOFF_SECONDS, reason, may_have_run=True)
        return Reply(body, _site_time(response))

    def _error(self, method: str, body: Mapping[str, Any]) -> ApiError:
        message = " ".join(str(body.get("error_message", "")).split())
        for secret in filter(None, (self._key, self._token)):
            message = message.replace(secret, "[key]")
        reason = f"{body.get('error_name')} ({body['error_id']}): {message}"
        if body["error_id"] == _THROTTLE_VIOLATION:
            if wait := re.search(r"available in (\d+) second", message):
                self._throttle.hold(int(wait[1]) + 1, reason)
            return self._unavailable(method, 0 if wait else _BROKEN_BACKOFF_SECONDS, reason)
        if body["error_id"] in (_INTERNAL_ERROR, _TEMPORARILY_UNAVAILABLE):
            return self._unavailable(method, 0, reason, body["error_id"] == _INTERNAL_ERROR)
        if self._token and body["error_id"] in _BAD_TOKEN:
            return TokenRefused("Stack Exchange no longer accepts your sign-in. Sign in again.")
        if self._token:
            return ApiError(f"The site refused: {message}")
        return ApiError(f"The API refused {method} with {reason}. Check the site and api.key.")

    def _unavailable(
        self, method: str, seconds: float, reason: str, may_have_run: bool = False
    ) -> ApiUnavailable:
        self._throttle.back_off(method, seconds, reason)
        kind = OutcomeUnknown if may_have_run else ApiUnavailable
        return kind(f"The API is unavailable: {reason}.")


def never_connected(error: requests.RequestException) -> bool:
    """`ConnectionError` alone won't do: it also covers a reply that broke off."""
    return bool(error.args) and isinstance(error.args[0], MaxRetryError)


def _site_time(response: requests.Response) -> int:
    """The server's clock dates the posts; ours may be wrong, and the sandbox's runs fast."""
    try:
        return int(parsedate_to_datetime(response.headers.get("Date", "")).timestamp())
    except ValueError:
        return int(time.time())
