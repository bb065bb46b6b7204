"""The one shape in which the API says what went wrong."""

import logging
from collections.abc import Mapping
from typing import Literal

from flask import Response
from pydantic import Field, ValidationError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, MethodNotAllowed, SecurityError

from bot.errors import UserError
from bot.services.errors import Changed, NoSuchQuestion, NotFound
from bot.stackexchange.api.throttle import ApiError
from bot.web.api.shapes import Shape
from bot.wording import sentence

log = logging.getLogger(__name__)

Code = Literal[
    "bad_request",
    "bad_token",
    "unknown_site",
    "not_found",
    "wrong_method",
    "changed",
    "too_large",
    "too_many_requests",
    "internal",
    "unavailable",
]
# Where two codes share a status, the later is the more general.
_STATUSES: dict[Code, int] = {
    "bad_request": 400,
    "bad_token": 401,
    "unknown_site": 404,
    "not_found": 404,
    "wrong_method": 405,
    "changed": 409,
    "too_large": 413,
    "too_many_requests": 429,
    "internal": 500,
    "unavailable": 503,
}
_CODES = {status: code for code, status in _STATUSES.items()}
MEANINGS = {
    400: "Something in the request is wrong. The message names it.",
    401: "The token is missing or revoked, or its owner may no longer review.",
    404: "There is no such thing, or the token's owner may not see it.",
    405: "The address does not take that method.",
    409: "Something has changed since it was seen, so nothing was done.",
    413: "The body is too large.",
    429: "The token's owner has sent too many requests. Retry-After gives the seconds to wait.",
    500: "The bot has failed. Its log has the cause.",
    503: "Stack Exchange or the database can't be used just now.",
}


class Problem(Shape):
    code: Code
    message: str = Field(description="For a person to read.")


class Failure(Shape):
    error: Problem


class Refusal(Exception):
    def __init__(self, code: Code, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.code, self.headers = code, headers


def reply_to_failure(error: Exception) -> Response:
    refusal = _as_refusal(error)
    text = Failure(error=Problem(code=refusal.code, message=str(refusal))).model_dump_json()
    return Response(text, _STATUSES[refusal.code], refusal.headers, mimetype="application/json")


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case NotFound() | NoSuchQuestion():
            return Refusal("not_found", str(error))
        case Changed():
            return Refusal("changed", str(error))
        case ApiError():
            return Refusal("unavailable", str(error))
        case UserError():
            return Refusal("bad_request", str(error))
        case SecurityError():
            cure = "The operator can set web.public_url."
            return Refusal("bad_request", f"This server doesn't answer to that name. {cure}")
        case MethodNotAllowed():
            allowed = ", ".join(sorted(error.valid_methods or ()))
            return Refusal("wrong_method", f"This address takes {allowed}.", {"Allow": allowed})
        case HTTPException(code=404):
            return Refusal("not_found", "There is no such route. /api/v1/openapi.json lists them.")
        case HTTPException(code=int(status)) if status in _CODES:
            return Refusal(_CODES[status], error.description or error.name)
        case OperationalError():
            log.warning("The database failed a request: %s", error.orig)
            return Refusal("unavailable", "The database is busy or unavailable. Try again.")
    log.error("A request to the JSON API failed.", exc_info=error)
    return Refusal("internal", MEANINGS[500])


def bad_input(error: ValidationError) -> Refusal:
    """It names the first few fields that are wrong."""
    problems = (
        sentence(f"{'.'.join(map(str, one['loc'])) or 'The body'}: {one['msg']}")
        for one in error.errors()[:5]
    )
    return Refusal("bad_request", " ".join(problems))
