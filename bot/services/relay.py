"""Lets `bot check` and `bot search` borrow a running daemon's models, which are slow to load.

The daemon listens on a loopback port of its own, and leaves the address and a token in the data
folder. Whoever can read that file can read the database too. It is not a route of the pages,
since those may be public, and behind a proxy every request seems to come from loopback.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import requests
from filelock import FileLock, Timeout
from pydantic import TypeAdapter
from werkzeug import Request, Response

from bot.app import App
from bot.config import Settings
from bot.domain import Match
from bot.errors import UserError
from bot.matching.query import Query
from bot.matching.search.terms import Hit, SearchTerms
from bot.serving import serve_on_loopback

_ADDRESS_FILE, _LOCK_FILE = "relay.json", "relay.lock"
_TIMEOUT_SECONDS = 60
_SEARCH_PATH = "/search"
_Search = tuple[SearchTerms, int, bool]

T = TypeVar("T")


@contextmanager
def offer(app: App) -> Iterator[None]:
    token = secrets.token_urlsafe()

    @Request.application
    def answer(request: Request) -> Response:
        if not secrets.compare_digest(request.headers.get("Token", "").encode(), token.encode()):
            return Response(status=403)
        site, sent = request.args["site"], request.get_data()
        try:
            if request.path == _SEARCH_PATH:
                hits = app.search(site, *TypeAdapter(_Search).validate_json(sent))
                return Response(TypeAdapter(list[Hit]).dump_json(hits))
            (match,) = app.matcher(site).match([TypeAdapter(Query).validate_json(sent)])
        except UserError:
            return Response(status=503)
        return Response(TypeAdapter(Match).dump_json(match))

    address = app.data / _ADDRESS_FILE
    with serve_on_loopback(answer) as url:
        address.unlink(missing_ok=True)
        address.touch(mode=0o600)
        address.write_text(json.dumps({"url": url, "token": token, "terms": _digest(app.settings)}))
        # Held while it listens, so that a file which a crash left behind is not believed.
        with FileLock(app.data / _LOCK_FILE):
            try:
                yield
            finally:
                address.unlink(missing_ok=True)


def ask(app: App, site: str, query: Query) -> Match | None:
    return _ask(app, site, "/", TypeAdapter(Query).dump_json(query), Match)


def search(app: App, site: str, terms: SearchTerms, as_of: int, curated: bool) -> list[Hit] | None:
    sent = TypeAdapter(_Search).dump_json((terms, as_of, curated))
    return _ask(app, site, _SEARCH_PATH, sent, list[Hit])


def _ask(app: App, site: str, path: str, sent: bytes, answer: type[T]) -> T | None:
    """None unless a daemon is there that would answer as this process would."""
    try:
        if not (app.data / _ADDRESS_FILE).exists() or not _is_held(app.data / _LOCK_FILE):
            return None
        address = json.loads((app.data / _ADDRESS_FILE).read_bytes())
        if address["terms"] != _digest(app.settings):
            return None
        with requests.Session() as session:
            session.trust_env = False  # A proxy has no business with loopback.
            reply = session.post(
                address["url"] + path,
                sent,
                params={"site": site},
                headers={"Token": address["token"]},
                timeout=_TIMEOUT_SECONDS,
            )
        return TypeAdapter(answer).validate_json(reply.content) if reply.ok else None
    except (OSError, ValueError):
        return None


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True


def _digest(settings: Settings) -> str:
    """A digest of the settings that bear on a match. Tags do only through a daily budget."""
    names = {"database_url", "model", "index", "flagging"}
    by_site = {site: settings.for_site(site) for site in settings.entries}
    values = {
        site: one.model_dump_json(include=names | {"tags"} if one.flagging.daily_budget else names)
        for site, one in (by_site | {"": settings}).items()
    }
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
