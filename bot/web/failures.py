"""The page that says what went wrong."""

import logging
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, SecurityError

from bot.errors import UserError
from bot.services.errors import NoLongerSuggested, NotFound
from bot.stackexchange.api.throttle import AccessTokenRefused
from bot.web.context import is_browser
from bot.web.form_results import form_results, keep_typed, typed_form

log = logging.getLogger(__name__)
pages = Blueprint("failures", __name__)

_STATUSES: dict[type[UserError], int] = {
    NotFound: 404,
    NoLongerSuggested: 409,
    AccessTokenRefused: 403,
}


@pages.get("/refused")
def page() -> ResponseReturnValue:
    if not (refusal := form_results().of_request()):
        return redirect(url_for("queue.page"))
    return render_template("failure.html", **refusal), refusal["status"]


@pages.app_errorhandler(SecurityError)
def _unknown_host(_: SecurityError) -> ResponseReturnValue:
    # Not a whole page: its links would be built for that host.
    return "This server doesn't answer to that name. The operator can set web.public_url.", 400


@pages.app_errorhandler(CSRFError)
def _foreign_form(_: CSRFError) -> ResponseReturnValue:
    return _page("That form is out of date, so nothing was changed. Go back and try again.", 400)


@pages.app_errorhandler(HTTPException)
def _refusal(error: HTTPException) -> ResponseReturnValue:
    return _page(error.description or error.name, error.code or 500)


@pages.app_errorhandler(UserError)
def _mistake(error: UserError) -> ResponseReturnValue:
    return _page(str(error), _STATUSES.get(type(error), 400))


@pages.app_errorhandler(OperationalError)
def _database_failure(error: OperationalError) -> ResponseReturnValue:
    log.warning("The database failed a page: %s", error.orig)
    return _page("The database is busy or unavailable. Try again; the log has the cause.", 503)


def _page(message: str, status: int) -> ResponseReturnValue:
    # An oversized form can't be read.
    form = typed_form() if status != 413 else {}
    shown: dict[str, object] = {"message": message, "typed": form.get("comment")}
    if request.method == "POST":
        kept = keep_typed(form)
        shown |= {"back": _way_back(kept), "is_kept": bool(kept), "wants_sign_in": status == 403}
    if request.method != "POST" or not is_browser():
        return render_template("failure.html", **shown), status
    key = form_results().keep("failures.page", status=status, **shown)
    return redirect(url_for("failures.page", outcome=key), 303)


def _way_back(changes: dict[str, str]) -> str | None:
    """The page that sent the form, with those changes to its query."""
    origin = urlsplit(request.referrer or "")
    is_ours = origin.scheme in ("http", "https") and origin.netloc == request.host
    if not is_ours or origin.path.startswith(("//", "/\\")):
        return None
    query = {
        name: value for name, value in (dict(parse_qsl(origin.query)) | changes).items() if value
    }
    return f"{origin.path}?{urlencode(query)}".rstrip("?")
