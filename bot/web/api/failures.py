"""The one shape in which the API says what went wrong."""

import logging

from flask import Response
from pydantic import Field
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from bot.services.errors import UnknownSite
from bot.web.api.shapes import Shape
from bot.web.failures import status_and_message

log = logging.getLogger(__name__)

# Each status, with its code and its meaning.
FAILURES = {
    400: ("bad_request", "Something in the request is wrong. The message names it."),
    401: ("bad_token", "The token is missing or revoked, or its owner may no longer review."),
    404: ("not_found", "There is no such thing, or the token's owner may not see it."),
    405: ("wrong_method", "The address does not take that method."),
    409: ("changed", "Something has changed since it was seen, so nothing was done."),
    413: ("too_large", "The body is too large."),
    429: ("too_many_requests", "The rate limit is reached. Retry-After gives the seconds to wait."),
    500: ("internal", "The bot has failed. Its log has the cause."),
    503: ("unavailable", "Stack Exchange or the database can't be used just now."),
}
_UNKNOWN_SITE = "unknown_site"  # In place of not_found.


class Problem(Shape):
    code: str = Field(json_schema_extra={"enum": [*dict(FAILURES.values()), _UNKNOWN_SITE]})
    message: str = Field(description="For a person to read.")


class Failure(Shape):
    error: Problem


def reply_to_failure(error: Exception) -> Response:
    status, message = status_and_message(error)
    match error:
        case NotFound():
            message = "There is no such route. /api/v1/openapi.json lists them."
        case MethodNotAllowed(valid_methods=methods):
            message = f"This address takes {', '.join(sorted(methods or ()))}."
    if status == 500 or status not in FAILURES:
        log.error("A request to the JSON API failed.", exc_info=error)
        status, message = 500, FAILURES[500][1]
    code = _UNKNOWN_SITE if isinstance(error, UnknownSite) else FAILURES[status][0]
    text = Failure(error=Problem(code=code, message=message)).model_dump_json()
    headers = error.get_headers() if isinstance(error, HTTPException) else None
    return Response(text, status, headers, mimetype="application/json")
