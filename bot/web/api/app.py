"""The JSON API, put together.

A route is a function in a blueprint. Its docstring describes it. Its parameters `query` and `body`,
if it has them, and its result are annotated with pydantic models.

spectree would ignore a body from a plain `curl -d`, and APIFlask would let half a Unicode character
through to the database, so the models are applied here.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, get_type_hints

from flask import Flask, Response, abort, g, request
from pydantic import BaseModel, ValidationError
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import TooManyRequests, Unauthorized

from bot.app import App
from bot.services.accounts.personal_tokens import token_owner
from bot.services.accounts.rate_limit import RateLimit
from bot.web.api import canonicals, questions, status, topics, verdicts
from bot.web.api.description import VERSION, describe
from bot.web.api.failures import reply_to_failure
from bot.web.context import app, permitted
from bot.web.guard import confine, limit_size
from bot.wording import counted, sentence

_MODULES = (status, questions, verdicts, topics, canonicals)
_CHALLENGE = WWWAuthenticate("bearer", {"realm": "askedbefore"})


def create_api(app: App, trusted_hosts: Sequence[str]) -> Flask:
    """To be mounted at `bot.serving.API_ROOT`."""
    api = Flask(__name__, static_folder=None)
    api.config.update(
        TRUSTED_HOSTS=trusted_hosts,
        # A browser asks by OPTIONS whether another site's page may send a token. None may.
        PROVIDE_AUTOMATIC_OPTIONS=False,
    )
    api.url_map.merge_slashes = False  # Its redirect would be the one reply that is not JSON.
    api.extensions["app"] = app
    for module in _MODULES:
        api.register_blueprint(module.routes, url_prefix=VERSION)
    limit = RateLimit(app.settings.web.api_requests_per_minute, seconds=60)
    api.view_functions = {name: _served(one, limit) for name, one in api.view_functions.items()}
    api.add_url_rule(f"{VERSION}/openapi.json", view_func=describe)
    api.register_error_handler(Exception, reply_to_failure)
    api.before_request(limit_size)
    api.after_request(confine)
    return api


def _served(route: Callable[..., Any], limit: RateLimit) -> Callable[..., Response]:
    shapes: dict[str, type[BaseModel]] = get_type_hints(route)

    @wraps(route)
    def answer(**given: Any) -> Response:
        _admit(limit)
        if "site" in given:
            permitted(given["site"])
        try:
            if "query" in shapes:
                given["query"] = shapes["query"].model_validate(request.args.to_dict())
            if "body" in shapes:
                given["body"] = shapes["body"].model_validate_json(request.get_data())
        except ValidationError as error:
            problems = (
                sentence(f"{'.'.join(map(str, one['loc'])) or 'The body'}: {one['msg']}")
                for one in error.errors()[:5]
            )
            abort(400, " ".join(problems))
        return Response(route(**given).model_dump_json(), mimetype="application/json")

    return answer


def _admit(limit: RateLimit) -> None:
    """By a personal token alone, even on loopback."""
    given = request.authorization
    if not (given and given.type == "bearer" and given.token):
        message = "Send a token from the Tokens page, as `Authorization: Bearer TOKEN`."
        raise Unauthorized(message, www_authenticate=_CHALLENGE)
    if (owner := token_owner(app(), given.token)) is None:
        message = "That token is unknown or revoked, or its owner may no longer review."
        raise Unauthorized(message, www_authenticate=_CHALLENGE)
    if wait := limit.take(owner.key):
        most = counted(app().settings.web.api_requests_per_minute, "request")
        message = f"You may send {most} a minute. Try again in {wait} s."
        raise TooManyRequests(message, retry_after=wait)
    g.reviewer = owner
