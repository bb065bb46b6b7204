"""An impatient person at the pages, who clicks twice, and again whenever something goes wrong."""

import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urljoin

import requests
from lxml import html

from bot.domain import Question, Verdict
from bot.sandbox import CURATOR

_CLICKS = 2
_PATIENCE_SECONDS = 600


class Moderator:
    def __init__(self, site: str, address: Callable[[], str | None]) -> None:
        self._site, self._address = site, address
        self._session = requests.Session()
        # Each pair's verdict, once the page has confirmed it.
        self.verdicts: dict[tuple[int, int], Verdict] = {}

    def review(self, question: Question, target_id: int, action: str) -> None:
        """`action` is flag, comment or a verdict. A comment is followed by a verdict."""
        path = f"/review/{self._site}/{question.id}"
        form = {"csrf_token": self._open(path), "target": str(target_id)}
        if action in ("flag", "comment"):
            said = {"text_hash": question.text_hash, "comment": f"Is it the same as {target_id}?"}
            replies = [
                self._insist("POST", f"{path}/{action}", form | said) for _ in range(_CLICKS)
            ]
            # A flag that was sent is a verdict, and leads on to the next question.
            if any(path not in reply.headers.get("Location", path) for reply in replies):
                self.verdicts[question.id, target_id] = Verdict.DUPLICATE
                return
        verdict = Verdict.RELATED if action in ("flag", "comment") else Verdict(action)
        if self._insist("POST", f"{path}/verdict", form | {"verdict": verdict}).status_code == 303:
            self.verdicts[question.id, target_id] = verdict

    def _open(self, path: str) -> str:
        """Signs in if need be, and returns the page's CSRF token."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (page := self._insist("GET", path)).status_code != 200:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{path} keeps answering HTTP {page.status_code}")
            with suppress(requests.RequestException):
                choice = self._insist("GET", "/sign-in/start").headers.get("Location", "")
                self._session.post(choice, {"account": CURATOR.account_id}, timeout=60)
        return str(html.fromstring(page.text).xpath("string(//input[@name='csrf_token']/@value)"))

    def _insist(
        self, verb: str, path: str, form: dict[str, str] | None = None
    ) -> requests.Response:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(requests.RequestException):
                if address := self._address():
                    url = urljoin(address, path)
                    return self._session.request(
                        verb, url, data=form, timeout=120, allow_redirects=False
                    )
            time.sleep(0.2)
        raise TimeoutError("the pages never came back")
