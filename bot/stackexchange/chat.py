"""Stack Exchange chat, which has no API: this signs in and posts as a browser would."""

import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from lxml import html

from bot.config import ChatSettings
from bot.domain import HOUR
from bot.errors import UserError
from bot.stackexchange.transport import USER_AGENT, never_connected

_TIMEOUT_SECONDS = 30
_RECENT_MESSAGES = 100
_WAIT = re.compile(r"again in (\d+) second")


class ChatError(UserError):
    """Nothing was posted."""

    def __init__(self, message: str, retry_in: float = 60) -> None:
        super().__init__(message)
        self.retry_in = retry_in


class ChatThrottled(ChatError):
    pass


class ChatOutcomeUnknown(ChatError):
    """The message may or may not be in the room."""


@dataclass(frozen=True)
class _Identity:
    fkey: str
    user_id: int


class Chat:
    def __init__(self, settings: ChatSettings, cookie_file: Path) -> None:
        self._settings = settings
        # Signing in often brings a CAPTCHA, so cookies outlive the process.
        self._cookie_file = cookie_file
        self._session = requests.Session()
        self._session.headers["User-Agent"] = USER_AGENT
        self._identity: _Identity | None = None
        self._no_login_until = 0.0

    @property
    def destination(self) -> str:
        return f"{self._settings.url}/rooms/{self._settings.room}"

    def send(self, text: str) -> int | None:
        """The message's id, or None when the room already ends with the same text."""
        response = self._post_to_room("messages/new", {"text": text})
        if response.status_code == 409 and (wait := _WAIT.search(response.text)):
            raise ChatThrottled("Chat asked for a pause.", int(wait[1]))
        if 300 <= response.status_code < 500:
            raise ChatError(
                f"Chat refused a message with HTTP {response.status_code} {response.text[:100]!r}. "
                "Check chat.room, and that the account has 20 reputation and may talk there."
            )
        try:
            message_id: int | None = response.json()["id"]
        except (ValueError, KeyError, TypeError):
            raise ChatOutcomeUnknown(f"Chat answered HTTP {response.status_code}.", 5) from None
        return message_id

    def find_message(self, first_link: str) -> int | None:
        """The id of our recent message that opens with this link."""
        form = {"since": 0, "mode": "Messages", "msgCount": _RECENT_MESSAGES}
        response = self._post_to_room("events", form)
        try:
            events = response.json()["events"]
        except (ValueError, KeyError, TypeError):
            raise ChatError(f"Can't read the room: HTTP {response.status_code}.") from None
        for event in events:
            link = re.search(r'href="([^"]*)"', event.get("content", ""))
            ours = event.get("user_id") == self._signed_in().user_id
            if ours and link and link[1].split("//")[-1] == first_link.split("//")[-1]:
                return int(event["message_id"])
        return None

    def _post_to_room(self, action: str, form: dict[str, Any]) -> requests.Response:
        url = f"{self._settings.url}/chats/{self._settings.room}/{action}"
        for _ in range(2):
            response = self._request("POST", url, form | {"fkey": self._signed_in().fkey})
            if response.status_code == 409 or not 300 <= response.status_code < 500:
                break
            self._identity = None  # It may have expired.
        return response

    def _signed_in(self) -> _Identity:
        if self._identity is None:
            self._identity = self._resume() or self._log_in()
        return self._identity

    def _resume(self) -> _Identity | None:
        for cookies in (self._saved_cookies(), self._given_cookies()):
            self._session.cookies.clear()
            for cookie in cookies:
                self._session.cookies.set(**cookie)
            if cookies and (identity := self._join()):
                return identity
        return None

    def _log_in(self) -> _Identity:
        email, password = self._settings.email, self._settings.password
        if not (email and password):
            raise ChatError("Chat doesn't accept chat.cookies. Copy them from a browser again.")
        failed = ChatError(
            "The chat login failed or met a CAPTCHA. Check chat.email and chat.password, or sign "
            "in with a browser and set chat.cookies.",
            HOUR,
        )
        if time.time() < self._no_login_until:
            raise failed
        self._session.cookies.clear()
        url = f"{self._settings.login_url}/users/login"
        form = {"email": email.get_secret_value(), "password": password.get_secret_value()}
        fkey = _fkey(self._page(url))
        try:
            self._request("POST", url, form | {"fkey": fkey})
        except ChatOutcomeUnknown as error:
            raise ChatError(str(error)) from None
        has_account = any(cookie.name == "acct" for cookie in self._session.cookies)
        if not (has_account and (identity := self._join())):
            self._no_login_until = time.time() + HOUR
            raise failed
        return identity

    def _join(self) -> _Identity | None:
        page = self._page(f"{self._settings.url}/chats/join/favorite")
        own_link = page.xpath("string(//*[contains(@class, 'topbar-menu-links')]//a/@href)")
        if not (user := re.search(r"/users/(\d+)", own_link)):
            return None
        self._save_cookies()
        return _Identity(_fkey(page), int(user[1]))

    def _page(self, url: str) -> Any:
        response = self._request("GET", url)
        if not response.ok or not response.content.strip():
            raise ChatError(
                f"{url} answered HTTP {response.status_code}. If it blocks scripts, sign in with "
                "a browser and set chat.cookies.",
                600,
            )
        return html.fromstring(response.content)

    def _request(self, verb: str, url: str, form: Any = None) -> requests.Response:
        try:
            return self._session.request(
                verb, url, data=form, timeout=_TIMEOUT_SECONDS, allow_redirects=verb == "GET"
            )
        except requests.RequestException as error:
            kind = ChatError if verb == "GET" or never_connected(error) else ChatOutcomeUnknown
            raise kind(f"No reply from {url} ({type(error).__name__}).") from None

    def _given_cookies(self) -> list[dict[str, str]]:
        header = self._settings.cookies.get_secret_value() if self._settings.cookies else ""
        host = urlsplit(self._settings.url).hostname or ""
        pairs = (part.strip().partition("=") for part in header.removeprefix("Cookie:").split(";"))
        return [{"name": name, "value": value, "domain": host} for name, _, value in pairs if value]

    def _saved_cookies(self) -> list[dict[str, str]]:
        try:
            saved = json.loads(self._cookie_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return []
        return list(saved["cookies"]) if saved["account"] == self._account() else []

    def _save_cookies(self) -> None:
        cookies = [
            {"name": cookie.name, "value": cookie.value, "domain": cookie.domain}
            for cookie in self._session.cookies
        ]
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        with os.fdopen(os.open(self._cookie_file, flags, 0o600), "w") as file:
            json.dump({"account": self._account(), "cookies": cookies}, file)

    def _account(self) -> list[object]:
        """Saved cookies must not outlast a change of account in the settings."""
        email = self._settings.email.get_secret_value() if self._settings.email else None
        return [self._settings.url, email, self._given_cookies()]


def _fkey(page: Any) -> str:
    return str(page.xpath("string(//input[@name='fkey' or @id='fkey']/@value)"))
