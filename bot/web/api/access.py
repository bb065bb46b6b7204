"""Who is asking, and whether they may: by a personal token alone, even on loopback."""

from flask import g, request

from bot.app import App
from bot.services.accounts.personal_tokens import token_owner
from bot.services.accounts.rate_limit import RateLimit
from bot.services.errors import NotFound
from bot.web.api.failures import Refusal
from bot.wording import counted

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
