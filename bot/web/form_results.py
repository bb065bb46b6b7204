"""Carries what came of a form to the page that shows it.

No page is drawn at a form's own address, where a reload would send the form again.
"""

import secrets
import threading
from typing import Any

from flask import current_app, request

# The browser comes for each at once. They stay a little longer for the sake of Back.
_MOST_KEPT = 64


class FormResults:
    """In memory, because a cookie is too small for a draft and the database may be what failed."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str | None, str | None], dict[str, Any]] = {}
        self._lock = threading.Lock()

    def keep(self, endpoint: str, **values: Any) -> str:
        """Returns the `outcome` to put in that page's address."""
        key = secrets.token_urlsafe(16)
        with self._lock:
            self._kept[endpoint, key] = values
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return key

    def of_request(self, once: bool = False) -> dict[str, Any]:
        """Empty if the address names none that is still kept."""
        key = request.endpoint, request.args.get("outcome")
        with self._lock:
            return self._kept.pop(key, {}) if once else self._kept.get(key, {})


def form_results() -> FormResults:
    found: FormResults = current_app.extensions["form_results"]
    return found
