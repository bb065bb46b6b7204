"""Carries what came of a form to the page that shows it.

No page is drawn at a form's own address, where a reload would send the form again.
"""

import secrets
import threading
from collections.abc import Mapping
from typing import Any

from cachetools import FIFOCache
from flask import current_app, request

from bot.serving import MAX_REQUEST_BYTES

# The browser comes for each at once. They stay a little longer for the sake of Back.
_MOST_KEPT = 64


class FormResults:
    """In memory, because a cookie is too small for a draft and the database may be what failed."""

    def __init__(self) -> None:
        self._kept: FIFOCache[tuple[str | None, str | None], dict[str, Any]] = FIFOCache(_MOST_KEPT)
        self._lock = threading.Lock()

    def keep(self, endpoint: str, **values: Any) -> str:
        """Returns the `outcome` to put in that page's address."""
        key = secrets.token_urlsafe(16)
        with self._lock:
            self._kept[endpoint, key] = values
        return key

    def of_request(self, once: bool = False) -> dict[str, Any]:
        """Empty if the address names none that is still kept."""
        key = request.endpoint, request.args.get("outcome")
        with self._lock:
            return self._kept.pop(key, {}) if once else self._kept.get(key, {})


def form_results() -> FormResults:
    found: FormResults = current_app.extensions["form_results"]
    return found


def typed_form() -> dict[str, str]:
    """Without a pasted list that is too long to be kept in memory."""
    return {name: text for name, text in request.form.items() if len(text) < MAX_REQUEST_BYTES}


def keep_typed(form: Mapping[str, str]) -> dict[str, str]:
    """Returns what to change in the query of the form's page. An empty value takes one out."""

    def fields(*names: str) -> dict[str, str]:
        return {name: form[name] for name in names if form.get(name)}

    keep = form_results().keep
    if request.blueprint == "actions" and (typed := fields("comment", "url")):
        return {"outcome": keep("review.page", **typed)}
    if request.endpoint == "canonicals.add" and (typed := fields("name", "text")):
        return {"outcome": keep("canonicals.page", typed=typed)}
    if request.endpoint == "search.draft" and (typed := fields("title", "body")):
        # The address may still name the site and the words of an earlier search.
        return {"outcome": keep("search.page", typed=typed), "q": "", **fields("site")}
    # A row's button sends `seen`, and nothing that was typed.
    if request.endpoint == "canonicals.change" and ("seen" not in form or "edit" in request.args):
        return {"outcome": keep("canonicals.page", typed=dict(form))}
    return {}
