"""One request to a server that speaks OpenAI's chat completions."""

import hashlib
import re
import threading
from collections.abc import Collection
from typing import Any

from requests import PreparedRequest

from bot.config import SecondOpinionSettings
from bot.domain import HOUR, Opinion
from bot.jobs.opinions.prompt import one_line, read_answer
from bot.stackexchange.http import Client, NoReply, Received

_LARGEST_REPLY = 1_000_000
# A reasoning model's thoughts count towards this.
_MOST_TOKENS = 1500
# Options that some servers refuse, by the word that shows it in the refusal.
_REFUSABLE = {
    "max_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "response_format": "response_format",
}
# These seldom come from a pair's text, as a firewall's 403 or a crash's 500 may.
_NOT_THE_PAIR = {401, 402, 404, 405, 429, 502, 503}
_CHECK_ADDRESS = "Check second_opinion.url."


class NoOpinion(Exception):
    """Its text is one line, and holds neither the key nor the address."""

    def __init__(self, reason: str, may_be_the_pair: bool = True, retry_in: float = 0) -> None:
        super().__init__(reason)
        self.may_be_the_pair, self.retry_in = may_be_the_pair, retry_in


class OptionRefused(Exception):
    """Its text is the option's name."""


class Server:
    def __init__(self, settings: SecondOpinionSettings, stop: threading.Event) -> None:
        assert settings.url and settings.model, "Second opinions are off."
        self._url, self.model = settings.url, settings.model
        self.fingerprint = hashlib.sha256(f"{self._url} {self.model}".encode()).hexdigest()[:16]
        self._key = settings.key.get_secret_value() if settings.key else None
        self._limits = settings.timeout_seconds, _LARGEST_REPLY, stop

    def ask(self, messages: list[dict[str, str]], refused: Collection[str]) -> Opinion:
        """Leaves out the options that the server has refused before."""
        options: dict[str, Any] = {
            "temperature": 0,
            "response_format": {"type": "json_object"},
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": _MOST_TOKENS,
        }
        options = {name: value for name, value in options.items() if name not in refused}
        body = {"model": self.model, "messages": messages, "stream": False, **options}
        try:
            # A new connection, since a kept one may have died. It follows no redirect.
            client = Client(*self._limits, seconds_on_stop=0)
            reply = client.request("POST", self._url, json=body, auth=self._sign)
        except NoReply as error:
            if not error.sent:
                unreached = f"The server can't be reached ({error}). {_CHECK_ADDRESS}"
                raise NoOpinion(unreached, may_be_the_pair=False) from None
            raise NoOpinion(
                f"The server gave no whole reply ({error}). If it is only slow, raise "
                "second_opinion.timeout_seconds."
            ) from None
        if reply.status in (400, 422):
            for name, word in _REFUSABLE.items():
                if name in options and word in _complaint(reply):
                    raise OptionRefused(name)
        if not reply.ok:
            raise self._failure(reply)
        return self._opinion(reply)

    def _sign(self, request: PreparedRequest) -> PreparedRequest:
        # Given as a plain header, it would be replaced by a login from ~/.netrc.
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _failure(self, reply: Received) -> NoOpinion:
        status, is_redirect = reply.status, 300 <= reply.status < 400
        if is_redirect:
            detail = f"The bot follows no redirect. {_CHECK_ADDRESS}"
        elif status in (401, 403):  # These quote part of the key.
            detail = "Check second_opinion.key."
        else:
            cure = "Check second_opinion.url and second_opinion.model." if status == 404 else ""
            detail = f"{self._quote(reply)} {cure}"
        named = re.fullmatch(r"[0-9]+(\.[0-9]+)?", reply.headers.get("Retry-After", ""))
        return NoOpinion(
            f"The server answered HTTP {status}. {detail.strip()}".strip(),
            may_be_the_pair=not is_redirect and status not in _NOT_THE_PAIR,
            retry_in=min(float(named[0]), HOUR) if named else 0,
        )

    def _opinion(self, reply: Received) -> Opinion:
        try:
            choice = reply.json()["choices"][0]
            content = choice["message"].get("content")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except (TypeError, LookupError, AttributeError):
            detail = self._quote(reply) or _CHECK_ADDRESS
            raise NoOpinion(f"The server's reply is not a chat completion. {detail}") from None
        if isinstance(content, str) and (answer := read_answer(self._without_key(content))):
            return Opinion(*answer, self.model)
        if choice.get("finish_reason") == "length":
            raise NoOpinion("The model ran out of tokens. Choose one that thinks less at length.")
        raise NoOpinion("The model's answer did not give one relation and a reason.")

    def _quote(self, reply: Received) -> str:
        said = one_line(self._without_key(_complaint(reply)))
        return said and f'It said: "{said}"'

    def _without_key(self, text: str) -> str:
        # A shorter one is a placeholder, such as "ollama" or "x", and may be part of any word.
        return text.replace(self._key, "[key]") if self._key and len(self._key) > 6 else text


def _complaint(reply: Received) -> str:
    """Servers put it in `error.message`, `error`, `message` or `detail`."""
    found = reply.json()
    for name in ("error", "message", "detail"):
        if isinstance(found, dict) and found.get(name):
            found = found[name]
    return found if isinstance(found, str) else ""
