"""The bot's account on one chat server. Chat has no API, so this signs in as a browser would."""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lxml import html

from bot.config import ChatSettings
from bot.domain import HOUR
from bot.stackexchange.http import Client, NoReply, Received
from bot.stackexchange.posting import MaybePosted, PostingError
from models.files import whole_file

_LARGEST_REPLY = 5_000_000
_BLOCKED_SECONDS = 600
_CAPTCHA_SECONDS = HOUR
_OWN_LINK = "//*[contains(@class, 'topbar-menu-links')]//a"


@dataclass(frozen=True)
class _Session:
    client: Client
    fkey: str
    user_id: int
    user_name: str


class ChatAccount:
    """Shared by a server's rooms, each in its own thread."""

    def __init__(
        self,
        settings: ChatSettings,
        cookie_file: Path,
        timeout: float = 30,
        stop: threading.Event | None = None,
    ) -> None:
        self._settings = settings
        # Signing in often brings a CAPTCHA, so cookies outlive the process.
        self._cookie_file = cookie_file
        self._new_client = partial(Client, timeout, _LARGEST_REPLY, stop)
        self._session: _Session | None = None
        self._signing_in = threading.Lock()
        self._no_login_until = 0.0
        # Chat's pause holds for the account, so announcements and answers must both heed it.
        self.speaking, self.quiet_until = threading.Lock(), 0.0
        # The doctor looks at the reply to each POST as it came.
        self.observe: Callable[[Received], None] = lambda reply: None

    def user_id(self) -> int:
        """Signs in if need be."""
        return self._signed_in().user_id

    def user_name(self) -> str:
        return self._signed_in().user_name

    def get(self, path: str) -> Received:
        return _request(self._signed_in().client, "GET", self._settings.url + path)

    def post(self, path: str, form: dict[str, Any]) -> Received:
        for _ in range(2):
            session = self._signed_in()
            url = self._settings.url + path
            reply = _request(session.client, "POST", url, form | {"fkey": session.fkey})
            if reply.status in (409, 429) or not 300 <= reply.status < 500:
                break
            self._session = None  # It may have expired.
        self.observe(reply)
        return reply

    def _signed_in(self) -> _Session:
        with self._signing_in:
            session = self._session = self._session or self._resume() or self._log_in()
        return session

    def _resume(self) -> _Session | None:
        for cookies in filter(None, (self._saved_cookies(), self._given_cookies())):
            client = self._new_client()
            for cookie in cookies:
                client.cookies.set(**cookie)
            if session := self._join(client):
                return session
        return None

    def _log_in(self) -> _Session:
        email, password = self._settings.email, self._settings.password
        if not (email and password):
            raise PostingError("Chat doesn't accept chat.cookies. Copy them from a browser again.")
        failed = PostingError(
            "The chat login failed or met a CAPTCHA. Check chat.email and chat.password, or sign "
            "in with a browser and set chat.cookies.",
            _CAPTCHA_SECONDS,
        )
        if time.monotonic() < self._no_login_until:
            raise failed
        client, url = self._new_client(), f"{self._settings.login_url}/users/login"
        form = {"email": email.get_secret_value(), "password": password.get_secret_value()}
        try:
            reply = _request(client, "POST", url, form | {"fkey": _fkey(_page(client, url))})
        except MaybePosted as error:
            raise PostingError(str(error)) from None
        if reply.status >= 500:
            raise PostingError(f"{url} answered HTTP {reply.status}.")
        has_account = any(cookie.name == "acct" for cookie in client.cookies)
        if not (has_account and (session := self._join(client))):
            self._no_login_until = time.monotonic() + _CAPTCHA_SECONDS
            raise failed
        return session

    def _join(self, client: Client) -> _Session | None:
        page = _page(client, f"{self._settings.url}/chats/join/favorite")
        if not (user := re.search(r"/users/(\d+)", page.xpath(f"string({_OWN_LINK}/@href)"))):
            return None
        self._save_cookies(client)
        return _Session(client, _fkey(page), int(user[1]), str(page.xpath(f"string({_OWN_LINK})")))

    def _given_cookies(self) -> list[dict[str, str]]:
        header = self._settings.cookies.get_secret_value() if self._settings.cookies else ""
        host = urlsplit(self._settings.url).hostname or ""
        pairs = (part.strip().partition("=") for part in header.removeprefix("Cookie:").split(";"))
        return [{"name": name, "value": value, "domain": host} for name, _, value in pairs if value]

    def _saved_cookies(self) -> list[dict[str, str]]:
        try:
            saved = json.loads(self._cookie_file.read_bytes())
            return list(saved["cookies"]) if saved["account"] == self._account() else []
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return []

    def _save_cookies(self, client: Client) -> None:
        cookies = [
            {"name": cookie.name, "value": cookie.value, "domain": cookie.domain}
            for cookie in client.cookies
        ]
        with whole_file(self._cookie_file, 0o600) as file:
            file.write_text(json.dumps({"account": self._account(), "cookies": cookies}))

    def _account(self) -> list[object]:
        """Saved cookies must not outlast a change of account in the settings."""
        email = self._settings.email.get_secret_value() if self._settings.email else None
        return [self._settings.url, email, self._given_cookies()]


def _request(client: Client, verb: str, url: str, form: Any = None) -> Received:
    try:
        return client.request(verb, url, redirects=verb == "GET", data=form)
    except NoReply as error:
        kind = MaybePosted if verb == "POST" and error.sent else PostingError
        raise kind(f"No reply from {url} ({error}).") from None


def _page(client: Client, url: str) -> Any:
    reply = _request(client, "GET", url)
    if not reply.ok or not reply.content.strip():
        raise PostingError(
            f"{url} answered HTTP {reply.status}. If it blocks scripts, sign in with a browser "
            "and set chat.cookies.",
            _BLOCKED_SECONDS if reply.status < 500 else 0,
        )
    return html.fromstring(reply.content)


def _fkey(page: Any) -> str:
    return str(page.xpath("string(//input[@name='fkey' or @id='fkey']/@value)"))
