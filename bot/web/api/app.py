"""The JSON API, put together."""

from collections.abc import Sequence

from flask import Flask, Response, g, request

from bot.app import App
from bot.services.accounts.personal_tokens import token_owner
from bot.services.accounts.rate_limit import RateLimit
from bot.services.errors import NotFound
from bot.web.api import lists, originals, questions, status, verdicts
from bot.web.api.description import describe
from bot.web.api.failures import Refusal, reply_to_failure
from bot.web.api.routes import VERSION
from bot.web.guard import limit_size
from bot.wording import counted

_MODULES = (status, questions, verdicts, originals, lists)
_ROUTES = [route for module in _MODULES for route in module.routes]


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
    admit = Gate(app).admit
    api.get(f"{VERSION}/openapi.json", endpoint="description")(lambda: describe(_ROUTES))
    for route in _ROUTES:
        api.add_url_rule(route.rule, route.name, route.view(admit), methods=[route.method])
    api.register_error_handler(Exception, reply_to_failure)
    api.before_request(limit_size)
    api.after_request(_confine)
    return api


def _confine(response: Response) -> Response:
    response.headers["Cache-Control"] = "no-store"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Content-Security-Policy"] = "default-src 'none'; frame-ancestors 'none'"
    return response


_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Gate:
    def __init__(self, app: App) -> None:
        self._app, self._most = app, app.settings.web.api_requests_per_minute
        self._limit = RateLimit(self._most, seconds=60)

    def admit(self, site: str | None) -> None:
        given = request.authorization
        if not (given and given.type == "bearer" and given.token):
            message = "Send a token from the Tokens page, as `Authorization: Bearer TOKEN`."
            raise Refusal("bad_token", message, _CHALLENGE)
        if (owner := token_owner(self._app, given.token)) is None:
            message = "That token is unknown or revoked, or its owner may no longer review."
            raise Refusal("bad_token", message, _CHALLENGE)
        if wait := self._limit.take(owner.key):
            message = (
                f"You may send {counted(self._most, 'request')} a minute. Try again in {wait} s."
            )
            raise Refusal("too_many_requests", message, {"Retry-After": str(wait)})
        try:
            owner.require(*filter(None, [site]))
        except NotFound as error:
            raise Refusal("unknown_site", str(error)) from None
        g.reviewer = owner
