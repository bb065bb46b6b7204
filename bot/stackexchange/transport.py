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
from bot.stackexchange.throttle import ApiError, ApiUnavailable, Throttle

USER_AGENT = "askedbefore (a duplicate finder for moderators)"
_ATTEMPTS = 3
# A reply that never arrived may have carried a backoff, and ten seconds is the usual one.
_UNSEEN_BACKOFF_SECONDS = 10
_BROKEN_BACKOFF_SECONDS = 30
_BLOCKED_SECONDS = 600
_THROTTLE_VIOLATION = 502
_SERVER_FAULTS = (500, 503)

# Its warnings and debug lines quote the address, which holds the key.
logging.getLogger("urllib3").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Reply:
    body: Mapping[str, Any]
    site_time: int


class Transport:
    def __init__(self, settings: ApiSettings, throttle: Throttle) -> None:
        self._settings = settings
        self._throttle = throttle
        self._key = settings.key.get_secret_value().strip() if settings.key else ""
        self._session = requests.Session()
        self._session.headers["User-Agent"] = USER_AGENT
        # A second call in flight could break the backoff that the first is about to bring.
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def get(self, method: str, params: Mapping[str, Any], ids: Sequence[int] = ()) -> Reply:
        """`method` is the route as the API's manual writes it, such as `/questions/{ids}`."""
        path = method.format(ids=";".join(map(str, ids)))
        attempts_left = _ATTEMPTS
        with self._turns[method]:
            while True:
                self._throttle.wait_for(method)
                attempts_left -= 1
                try:
                    return self._read(method, self._send(method, path, params))
                except ApiUnavailable:
                    if not attempts_left:
                        raise

    def _send(self, method: str, path: str, params: Mapping[str, Any]) -> requests.Response:
        in_header = self._key and self._settings.key_in_header
        try:
            return self._session.get(
                self._settings.url + path,
                params={**params, "key": self._key} if self._key and not in_header else params,
                headers={"Authorization": f"Bearer {self._key}"} if in_header else None,
                timeout=self._settings.timeout_seconds,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            # Only its kind is kept: its text quotes the address, which holds the key.
            kind, sent = type(error).__name__, not never_connected(error)
        reason = f"no reply from {self._settings.url} ({kind}); check the network and api.url"
        raise self._unavailable(method, _UNSEEN_BACKOFF_SECONDS if sent else 0, reason)

    def _read(self, method: str, response: requests.Response) -> Reply:
        try:
            body = response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            reason = f"it sent HTTP {response.status_code} and no JSON"
            if response.status_code in (403, 429):
                reason += ", as it does when it blocks an address"
                self._throttle.hold(_BLOCKED_SECONDS, reason)
            raise self._unavailable(method, _UNSEEN_BACKOFF_SECONDS, reason)
        if "backoff" in body:
            self._throttle.back_off(method, body["backoff"], "it asked for a pause")
        if "quota_remaining" in body and "quota_max" in body:
            self._throttle.note_quota(body["quota_max"], body["quota_remaining"])
        if "error_id" in body:
            raise self._error(method, body)
        if not response.ok or not ("items" in body or "total" in body):
            reason = f"it sent HTTP {response.status_code} and no data; check api.url"
            raise self._unavailable(method, _UNSEEN_BACKOFF_SECONDS, reason)
        return Reply(body, _site_time(response))

    def _error(self, method: str, body: Mapping[str, Any]) -> ApiError:
        message = " ".join(str(body.get("error_message", "")).split())
        if self._key:
            message = message.replace(self._key, "[key]")
        reason = f"{body.get('error_name')} ({body['error_id']}): {message}"
        if body["error_id"] == _THROTTLE_VIOLATION:
            if wait := re.search(r"available in (\d+) second", message):
                self._throttle.hold(int(wait[1]) + 1, reason)
            return self._unavailable(method, 0 if wait else _BROKEN_BACKOFF_SECONDS, reason)
        if body["error_id"] in _SERVER_FAULTS:
            return self._unavailable(method, 0, reason)
        return ApiError(f"The API refused {method} with {reason}. Check the site and api.key.")

    def _unavailable(self, method: str, seconds: float, reason: str) -> ApiUnavailable:
        self._throttle.back_off(method, seconds, reason)
        return ApiUnavailable(f"The API is unavailable: {reason}.")


def never_connected(error: requests.RequestException) -> bool:
    """`ConnectionError` alone won't do: it also covers a reply that broke off."""
    return bool(error.args) and isinstance(error.args[0], MaxRetryError)


def _site_time(response: requests.Response) -> int:
    """The server's clock dates the posts; ours may be wrong, and the sandbox's runs fast."""
    try:
        return int(parsedate_to_datetime(response.headers.get("Date", "")).timestamp())
    except ValueError:
        return int(time.time())
