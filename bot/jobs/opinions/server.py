"""One request to a server that speaks OpenAI's chat completions."""

import hashlib
import re
import threading
from collections.abc import Collection
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from bot.config import SecondOpinionSettings
from bot.domain import HOUR, Opinion
from bot.jobs.opinions.prompt import one_line, read_answer, schema
from bot.stackexchange.http import Client, NoReply, Received

if TYPE_CHECKING:
    from requests import PreparedRequest

_LARGEST_REPLY = 1_000_000
# A reasoning model's thoughts count towards this.
_MOST_TOKENS = 1500
_LIMIT = "a limit on tokens"
# Options that some servers refuse, by the words that show it. The first that fits is blamed.
_REFUSABLE = {
    # vLLM wants room for all of the limit. Without one, it gives what room there is.
    _LIMIT: "maximum context length",
    "max_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "response_format": "response_format",
    # Servers refuse this one in too many ways to list.
    "reasoning_effort": "",
}
# Gemini answers a bad key with HTTP 400.
_BAD_KEY = re.compile(r"\bAPI[ _]key\b", re.IGNORECASE)
# These seldom come from a pair's text, as a firewall's 403 or a crash's 500 may.
_NOT_THE_PAIR = {402, 404, 405, 429, 502, 503, 529}
_CHECK_ADDRESS = "Check second_opinion.url."


class NoOpinion(Exception):
    """Its text is one line, and holds neither the key nor the address."""

    def __init__(
        self, reason: str, may_be_the_pair: bool = True, retry_in: float = 0, answered: bool = False
    ) -> None:
        """`answered` is for a server that works, whose model said nothing of use."""
        super().__init__(reason)
        self.answered = answered
        self.may_be_the_pair, self.retry_in = may_be_the_pair, retry_in


class OptionRefused(Exception):
    """Its text is the option's name."""


class Server:
    def __init__(self, settings: SecondOpinionSettings, stop: threading.Event) -> None:
        assert settings.url and settings.model, "Second opinions are off."
        self._url, self.model = settings.url, settings.model
        self.fingerprint = hashlib.sha256(f"{self._url} {self.model}".encode()).hexdigest()[:16]
        self._key = settings.key.get_secret_value() if settings.key else None
        # Some services take their key in the address.
        self._secrets = [self._key or "", *dict(parse_qsl(urlsplit(self._url).query)).values()]
        self._limits = settings.timeout_seconds, _LARGEST_REPLY, stop

    def ask(
        self, messages: list[dict[str, str]], targets: int, refused: Collection[str]
    ) -> list[Opinion]:
        """An opinion on each target. Leaves out the options that the server has refused before."""
        options: dict[str, Any] = {
            "temperature": 0,
            # A small model keeps to the form only where the server makes it.
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "relations", "strict": True, "schema": schema(targets)},
            },
            # Ollama would let a model think until it ran out of tokens or time.
            "reasoning_effort": "none",
        }
        if _LIMIT not in refused:
            name = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
            options[name] = _MOST_TOKENS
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
        if reply.status in (400, 422) and not _blames_the_key(reply):
            for name, words in _REFUSABLE.items():
                if name not in refused and words in _complaint(reply.json()):
                    raise OptionRefused(name)
        if not reply.ok:
            raise self._failure(reply)
        return self._opinions(reply, targets)

    def _sign(self, request: "PreparedRequest") -> "PreparedRequest":
        # Given as a plain header, it would be replaced by a login from ~/.netrc.
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _failure(self, reply: Received) -> NoOpinion:
        status, is_redirect = reply.status, 300 <= reply.status < 400
        if is_redirect:
            detail = f"The bot follows no redirect. {_CHECK_ADDRESS}"
        elif status == 403 or _blames_the_key(reply):  # These quote part of the key.
            detail = "Check second_opinion.key."
        else:
            cure = "Check second_opinion.url and second_opinion.model." if status == 404 else ""
            detail = f"{self._quote(reply)} {cure}"
        named = re.fullmatch(r"[0-9]+(\.[0-9]+)?", reply.headers.get("Retry-After", ""))
        return NoOpinion(
            f"The server answered HTTP {status}. {detail.strip()}".strip(),
            may_be_the_pair=not (is_redirect or status in _NOT_THE_PAIR or _blames_the_key(reply)),
            retry_in=min(float(named[0]), HOUR) if named else 0,
        )

    def _opinions(self, reply: Received, targets: int) -> list[Opinion]:
        try:
            choice = reply.json()["choices"][0]
            content = choice["message"].get("content")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except (TypeError, LookupError, AttributeError):
            detail = self._quote(reply) or _CHECK_ADDRESS
            raise NoOpinion(f"The server's reply is not a chat completion. {detail}") from None
        if isinstance(content, str) and (said := read_answer(content, targets, self._secrets)):
            return [Opinion(relation, reason, self.model) for relation, reason in said]
        if choice.get("finish_reason") == "length":
            fault = "The model ran out of tokens. Choose one that thinks less at length."
        else:
            fault = "The model's answer did not give one relation and a reason for each target."
        raise NoOpinion(fault, answered=True)

    def _quote(self, reply: Received) -> str:
        said = one_line(_complaint(reply.json()), self._secrets)
        return said and f'It said: "{said}"'


def _blames_the_key(reply: Received) -> bool:
    is_named = reply.status == 400 and _BAD_KEY.search(_complaint(reply.json()))
    return reply.status == 401 or bool(is_named)


def _complaint(found: Any) -> str:
    """Servers put it in `error.message`, `error`, `message` or `detail`, and Gemini in a list."""
    if isinstance(found, list) and found:
        found = found[0]
    for name in ("error", "message", "detail"):
        if isinstance(found, dict) and found.get(name):
            found = found[name]
    return found if isinstance(found, str) else ""
