"""Puts the userscript together from the files beside this one, and serves it."""

import json
import time
from collections.abc import Sequence
from importlib.resources import files
from urllib.parse import urlsplit

from flask import Blueprint, Response, request, url_for

from bot.config import Settings, is_loopback
from bot.services.accounts.personal_tokens import is_unused
from bot.sites import site_host
from bot.web.context import app, reviewer
from bot.web.form_results import form_results

pages = Blueprint("userscript", __name__)

_PATH = "/askedbefore.user.js"
_PARTS = ("bot.js", "site.js", "panel.js", "main.js")
# Raise it with each change to those, or managers will not update the script.
_VERSION = "6"
_OFFERED_SECONDS = 600
_DOMAINS = (
    *("stackexchange.com", "stackoverflow.com", "askubuntu.com", "superuser.com"),
    *("serverfault.com", "stackapps.com", "mathoverflow.net"),
)
# Greasemonkey has only these asynchronous forms, and the other managers have them too.
_GRANTS = ("xmlHttpRequest", "getValue", "setValue", "deleteValue", "listValues")


@pages.get(_PATH)
def script() -> Response:
    """For anyone, since a manager may send no cookie. Only a fresh offer has a token in it."""
    offered, settings = form_results().of_request(), app().settings
    address = settings.web.public_url or request.host_url.rstrip("/")
    if offered and time.monotonic() < offered["until"] and is_unused(app(), offered["token"]):
        text = source(settings, address, offered["token"], offered["sites"])
    else:
        text = source(settings, address)
    # Another site's page may not run it, and so learn the token.
    headers = {"Cross-Origin-Resource-Policy": "same-origin"}
    return Response(text, headers=headers, mimetype="text/javascript")


def offer(token: str) -> str:
    """The address of a script that holds the token, until it is first used or some minutes pass."""
    until = time.monotonic() + _OFFERED_SECONDS
    key = form_results().keep("userscript.script", token=token, sites=reviewer().sites, until=until)
    return url_for("userscript.script", outcome=key)


def source(settings: Settings, address: str, token: str = "", sites: Sequence[str] = ()) -> str:
    """The script keeps its token and sites, so that an update needs neither."""
    folder = files(__name__)
    code = "\n".join((folder / name).read_text(encoding="utf-8") for name in _PARTS)
    watched = [
        {"name": site, "host": site_host(site), "tags": settings.for_site(site).tags}
        for site in sites
    ]
    style = (folder / "panel.css").read_text(encoding="utf-8")
    given = json.dumps({"address": address, "token": token, "sites": watched})
    lines = [
        "// ==UserScript==",
        *(f"// @{name:<12}{value}" for name, value in _metadata(settings, address)),
        "// ==/UserScript==",
        '(() => {\n"use strict";',
        f"const GIVEN = {given};\nconst STYLE = {json.dumps(style)};\n",
        code,
        "})();\n",
    ]
    return "\n".join(lines)


def _metadata(settings: Settings, address: str) -> list[tuple[str, str]]:
    places = [("match", f"https://*.{domain}/questions/*") for domain in _DOMAINS]
    places.append(("match", "https://stackoverflow.com/staging-ground/*"))
    if is_loopback(settings.api.url):
        sandbox = urlsplit(settings.api.url)
        for folder in ("questions", "staging-ground"):
            places.append(("include", f"{sandbox.scheme}://{sandbox.netloc}/{folder}/*"))
    return [
        ("name", "askedbefore"),
        ("namespace", address),
        ("version", _VERSION),
        ("description", "Shows a question's likely originals, and fills in the close dialog."),
        *places,
        ("include", f"{address}/tokens*"),
        ("connect", urlsplit(address).hostname or ""),
        *(("grant", f"GM.{name}") for name in _GRANTS),
        ("run-at", "document-end"),
        ("noframes", ""),
        ("downloadURL", address + _PATH),
        ("updateURL", address + _PATH),
    ]
