"""The page that says what went wrong."""

import logging

from flask import Blueprint, render_template, request
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, SecurityError

from bot.errors import UserError

log = logging.getLogger(__name__)
pages = Blueprint("failures", __name__)


@pages.app_errorhandler(SecurityError)
def _unknown_host(_: SecurityError) -> tuple[str, int]:
    # Not a whole page: its links would be built for that host.
    return "This server doesn't answer to that name. The operator can set web.public_url.", 400


@pages.app_errorhandler(CSRFError)
def _foreign_form(_: CSRFError) -> tuple[str, int]:
    return _page("That form is out of date, so nothing was changed. Go back and reload it.", 400)


@pages.app_errorhandler(HTTPException)
def _refusal(error: HTTPException) -> tuple[str, int]:
    return _page(error.description or error.name, error.code or 500)


@pages.app_errorhandler(UserError)
def _mistake(error: UserError) -> tuple[str, int]:
    return _page(str(error), 400)


@pages.app_errorhandler(OperationalError)
def _database_failure(error: OperationalError) -> tuple[str, int]:
    log.warning("The database failed a page: %s", error.orig)
    return _page("The database is busy or unavailable. Try again; the log has the cause.", 503)


def _page(message: str, status: int) -> tuple[str, int]:
    # An oversized form can't be read.
    typed = request.form.get("comment") if status != 413 else None
    return render_template("failure.html", message=message, typed=typed), status
