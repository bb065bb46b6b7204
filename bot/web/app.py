"""The moderators' pages, put together."""

import hashlib
from urllib.parse import urlsplit

from flask import Flask
from flask_wtf import CSRFProtect
from jinja2 import Environment
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from bot.app import App
from bot.domain import date_text, percent
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.accounts.sign_in import cookie_secret
from bot.services.targets import GROUPS
from bot.serving import API_ROOT
from bot.sites import answer_url, comment_url, is_meta, question_url, site_host, user_url
from bot.web import failures, guard, userscript
from bot.web.api.app import create_api
from bot.web.form_results import FormResults
from bot.web.guard import limit_size, refuse_exposure
from bot.web.monitoring import monitoring
from bot.web.pages import (
    actions,
    activity,
    audit,
    canonicals,
    personal_tokens,
    queue,
    report,
    review,
    search,
    sign_in,
    topics,
)
from bot.web.post_html import post_html, title_html
from bot.wording import RELATION_NAMES, counted
from models.text.preparation import plain_text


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
    _equip(server.jinja_env)
    for module in (
        failures,
        sign_in,
        queue,
        review,
        actions,
        topics,
        search,
        canonicals,
        report,
        audit,
        activity,
        personal_tokens,
        userscript,
    ):
        server.register_blueprint(module.pages)
    server.register_blueprint(monitoring(app))
    api = create_api(app, server.config["TRUSTED_HOSTS"])
    server.extensions["api"] = api
    server.wsgi_app = DispatcherMiddleware(server.wsgi_app, {API_ROOT: api})  # type: ignore[method-assign]
    return server


def _equip(environment: Environment) -> None:
    """With the functions that templates may call."""
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.globals.update(
        question_url=question_url,
        answer_url=answer_url,
        comment_url=comment_url,
        user_url=user_url,
        site_host=site_host,
        date_text=date_text,
        groups=GROUPS,
        relation_names=RELATION_NAMES,
        is_meta=is_meta,
        mostly_searched=MOSTLY_SEARCHED,
    )
    environment.filters.update(
        post_html=post_html,
        title_html=title_html,
        chance=percent,
        percent="{:.0%}".format,
        thousands="{:,}".format,
        counted=counted,
        plain_text=plain_text,
    )
