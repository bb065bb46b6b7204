"""Runs the userscript on the sandbox's question pages, so that nothing need be installed."""

from bot.app import App
from bot.demo.playback import Playback
from bot.services.accounts.personal_tokens import make_token, own_tokens, revoke_token
from bot.services.accounts.reviewers import operator
from bot.services.reviewing.queue import View, queue_page
from bot.web.userscript import source

_TOKEN_NAME = "The demo's userscript"


def install_userscript(app: App, playback: Playback, address: str) -> str:
    """Returns the page to try it on: the likeliest duplicate's, or else the list of questions."""
    reviewer = operator(app)
    for earlier in own_tokens(app, reviewer):
        if earlier.name == _TOKEN_NAME:
            revoke_token(app, reviewer, earlier.hash)
    script = source(app.settings, address, make_token(app, reviewer, _TOKEN_NAME), reviewer.sites)
    playback.sandbox.pages.manager.install(script, address)
    waiting = queue_page(app, reviewer, View((playback.site,)), size=1).rows
    return f"{playback.url}/questions" + "".join(f"/{one.question_id}" for one, _ in waiting)
