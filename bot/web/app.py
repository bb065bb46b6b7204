"""The moderators' pages, put together."""

import hashlib
from urllib.parse import urlsplit

from flask import Flask
from flask_wtf import CSRFProtect
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from bot.app import App
from bot.services.accounts.sign_in import cookie_secret
from bot.serving import API_ROOT
from bot.web import failures, guard, templating, userscript
from bot.web.api.app import create_api
from bot.web.exposure import refuse_exposure
from bot.web.form_results import FormResults
from bot.web.monitoring import monitoring
from bot.web.pages import (
    actions,
    activity,
    check,
    cleanup,
    lists,
    originals,
    queue,
    review,
    search,
    sign_in,
    statistics,
    tokens,
)
from bot.web.sizes import limit_size


def create_app(app: App) -> Flask:
    settings = app.settings
    refuse_exposure(settings)
    public = urlsplit(settings.web.public_url or "")
    secret = cookie_secret(app)
    server = Flask(__name__)
    server.config.update(
        SECRET_KEY=secret,
        # Another name means that a page elsewhere has pointed its own domain at this machine.
        TRUSTED_HOSTS=[
            "127.0.0.1",
            "localhost",
            "[::1]",
            str(settings.web.host),
            *filter(None, [public.netloc]),
        ],
        # Cookies ignore the port, so two bots on one machine need different names.
        SESSION_COOKIE_NAME=f"askedbefore-{hashlib.sha256(secret.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=public.scheme == "https",
        WTF_CSRF_TIME_LIMIT=None,
    )
    server.extensions["app"] = app
    server.extensions["form_results"] = FormResults()
    server.before_request(limit_size)
    server.register_blueprint(guard.pages)
    CSRFProtect(server)
    templating.equip(server.jinja_env)
    for module in (
        failures,
        sign_in,
        queue,
        review,
        actions,
        cleanup,
        check,
        search,
        originals,
        lists,
        statistics,
        activity,
        tokens,
        userscript,
    ):
        server.register_blueprint(module.pages)
    server.register_blueprint(monitoring(app))
    api = create_api(app, server.config["TRUSTED_HOSTS"])
    server.extensions["api"] = api
    server.wsgi_app = DispatcherMiddleware(server.wsgi_app, {API_ROOT: api})  # type: ignore[method-assign]
    return server
