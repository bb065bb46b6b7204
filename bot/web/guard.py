"""What holds for every request: who is asking, and what a browser may do with the reply."""

import re
from secrets import compare_digest

from flask import Blueprint, Response, abort, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from bot.config import Settings
from bot.daemon.health import problems
from bot.errors import UserError
from bot.services.accounts.sign_in import signed_in
from bot.serving import LARGEST_UPLOAD_BYTES, MAX_REQUEST_BYTES
from bot.web.context import app, permitted
from bot.web.post_html import IMAGE_HOSTS

pages = Blueprint("guard", __name__)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    f"img-src 'self' {' '.join(f'https://{host}' for host in IMAGE_HOSTS)}; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_TAKE_A_LIST = ("canonicals.add", "canonicals.import_lists")
_PROXYS_HEADER = re.compile(r"forwarded|^via$|-ip$|^cdn-loop$|^x-original-", re.IGNORECASE)


def _came_through_a_proxy() -> bool:
    """nginx adds no header unless it is told to, but speaks HTTP/1.0, which no browser does."""
    is_marked = any(_PROXYS_HEADER.search(name) for name, _ in request.headers)
    return is_marked or request.environ["SERVER_PROTOCOL"] == "HTTP/1.0"


def refuse_exposure(settings: Settings) -> None:
    web, has_sign_in = settings.web, bool(settings.sign_in.client_id)
    if not has_sign_in and (web.public_url or not web.host.is_loopback):
        raise UserError(
            f"On {web.public_url or web.host} the pages would be open to anyone. Set "
            "sign_in.client_id and sign_in.client_secret, or serve on 127.0.0.1."
        )
    if not web.host.is_loopback and not web.public_url:
        raise UserError(f"To serve on {web.host}, set web.public_url to the address people use.")
    if has_sign_in and not settings.api.key:
        raise UserError(
            "Signing in needs api.key: the key of the app that sign_in.client_id names."
        )


@pages.before_app_request
def identify() -> ResponseReturnValue | None:
    g.reviewer = None
    if request.routing_exception or request.endpoint == "static":
        return None
    if request.blueprint == "userscript":  # A userscript manager fetches it, from outside any page.
        return None
    # Some pages spend quota or hold a question, so another site may link to them but not load them.
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if is_foreign and request.headers.get("Sec-Fetch-Dest") != "document":
        abort(403, "Another site's page may not load this one.")
    if request.blueprint in ("sign_in", "failures"):
        return None
    has_sign_in, is_proxied = app().settings.sign_in.client_id, _came_through_a_proxy()
    if request.blueprint == "monitoring":
        return _for_a_monitor() if has_sign_in or is_proxied else None
    if is_proxied and not has_sign_in:
        abort(
            403,
            "This request came through a proxy, and these pages have no sign-in. The operator must "
            "set sign_in.client_id and sign_in.client_secret first.",
        )
    g.reviewer = signed_in(app(), session.get("key", ""))
    if g.reviewer is None:
        if request.method not in ("GET", "HEAD"):
            abort(403, "You are signed out, so nothing was changed. Sign in and try again.")
        return redirect(url_for("sign_in.page", next=request.full_path.rstrip("?")))
    if request.view_args and "site" in request.view_args:
        permitted(request.view_args["site"])
    return None


@pages.after_app_request
def confine(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _for_a_monitor() -> ResponseReturnValue | None:
    """Anyone may learn whether the bot is well. The reasons and the figures need the token."""
    token, given = app().settings.web.metrics_token, request.headers.get("Authorization", "")
    if token and compare_digest(given.encode(), f"Bearer {token.get_secret_value()}".encode()):
        return None
    if request.endpoint != "monitoring.healthz":
        advice = "Send web.metrics_token as a bearer token.\n"
        return Response(advice, 401, {"WWW-Authenticate": "Bearer"}, mimetype="text/plain")
    text, status = ("unwell\n", 503) if problems(app().database, app().settings) else ("ok\n", 200)
    return Response(text, status, mimetype="text/plain")


def limit_size() -> None:
    """Must run before anything reads the body."""
    limit = LARGEST_UPLOAD_BYTES if request.endpoint in _TAKE_A_LIST else MAX_REQUEST_BYTES
    request.max_content_length = request.max_form_memory_size = limit
    if (request.content_length or 0) >= limit:
        abort(413, f"What is sent here must be under {limit:,} bytes, so nothing was changed.")
