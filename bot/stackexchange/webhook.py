"""Posts JSON to an address that is a secret, so errors give its name and never quote a reply."""

import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import SecretStr

from bot.domain import HOUR
from bot.stackexchange.http import Client, NoReply
from bot.stackexchange.posting import MaybePosted, PostingError, Throttled

_LARGEST_REPLY = 5_000_000
_UNNAMED_WAIT_SECONDS = 30


class Webhook:
    def __init__(
        self, name: str, url: SecretStr, timeout: float, stop: threading.Event | None
    ) -> None:
        self._name, self._url, self._timeout, self._stop = name, url, timeout, stop

    def send(self, payload: Mapping[str, Any], query: Mapping[str, str] | None = None) -> None:
        """`query` is added to the address's own."""
        url = self._url.get_secret_value()
        if query:
            parts = urlsplit(url)
            both = urlencode({**dict(parse_qsl(parts.query)), **query})
            url = parts._replace(query=both).geturl()
        hook = f"The webhook {self._name}"
        cure = f"Check announce.{self._name}."
        no_repeat = "The message may have arrived, so it won't be sent again."
        try:
            # A new connection: a kept one may have died, which looks like a lost reply.
            client = Client(self._timeout, _LARGEST_REPLY, self._stop)
            reply = client.request("POST", url, json=payload)
        except NoReply as error:
            if error.sent:
                raise MaybePosted(f"{hook} gave no reply ({error}). {no_repeat}") from None
            raise PostingError(f"{hook} can't be reached ({error}). {cure}") from None
        if reply.status == 429:
            named = re.fullmatch(r"[0-9]+(\.[0-9]+)?", reply.headers.get("Retry-After", ""))
            seconds = min(float(named[0]), HOUR) if named else _UNNAMED_WAIT_SECONDS
            raise Throttled(f"{hook} asked for a pause.", seconds)
        if reply.status >= 500:
            raise PostingError(f"{hook} answered HTTP {reply.status}, and will be tried again.")
        if not reply.ok:
            raise PostingError(f"{hook} refused a message with HTTP {reply.status}. {cure}")
