"""What went wrong, as a status and a sentence, and the page that says it."""

import logging
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, SecurityError

from bot.errors import UserError
from bot.services.errors import Changed, NoLongerSuggested, NoSuchQuestion, NotFound
from bot.stackexchange.api.throttle import AccessTokenRefused, ApiError
from bot.web.context import is_browser
from bot.web.form_results import form_results, keep_typed, typed_form

log = logging.getLogger(__name__)
pages = Blueprint("failures", __name__)

_STATUSES: dict[type[UserError], int] = {
    # The first that fits counts.
    NoLongerSuggested: 409,
    NotFound: 404,
    NoSuchQuestion: 404,
    Changed: 409,
    AccessTokenRefused: 403,
    ApiError: 503,
    UserError: 400,
}


def status_and_message(error: Exception) -> tuple[int, str]:
    """For the pages and the JSON API alike."""
    match error:
        case UserError():
            return next(s for kind, s in _STATUSES.items() if isinstance(error, kind)), str(error)
        case SecurityError():
            return (
                400,
                "This server doesn't answer to that name. The operator can set web.public_url.",
            )
        case CSRFError():
            return 400, "That form is out of date, so nothing was changed. Go back and try again."
        case HTTPException(code=int(status)):
            return status, error.description or error.name
        case OperationalError():
            log.warning("The database failed a request: %s", error.orig)
            return 503, "The database is busy or unavailable. Try again; the log has the cause."
    return 500, "The bot has failed. Its log has the cause."


@pages.get("/refused")
def page() -> ResponseReturnValue:
    if not (refusal := form_results().of_request()):
        return redirect(url_for("queue.page"))
    return render_template("failure.html", **refusal), refusal["status"]


@pages.app_errorhandler(HTTPException)
@pages.app_errorhandler(UserError)
@pages.app_errorhandler(OperationalError)
def failure_page(error: Exception) -> ResponseReturnValue:
    status, message = status_and_message(error)
    if isinstance(error, SecurityError):
        return message, status  # Not a whole page: its links would be built for that host.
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
