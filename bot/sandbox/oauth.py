"""Stack Exchange's sign-in for apps. In place of a password, the page asks who you are."""

import secrets
from urllib.parse import urlencode

from flask import Flask, abort, jsonify, make_response, redirect, render_template_string, request
from flask.typing import ResponseReturnValue

from bot.config import is_loopback
from bot.domain import DAY
from bot.sandbox.faults import Faults, refusal
from bot.sandbox.people import CLIENT_ID, CLIENT_SECRET, Grant, People

_PAGE = """<!doctype html><title>Sandbox sign-in</title><h1>Who are you?</h1>
<form method="post">{% for person in people %}
<button name="account" value="{{ person.account_id }}">{{ person.name }}</button>{% endfor %}
<button name="account" value="">Deny</button></form>"""


class OAuthPages:
    def __init__(self, people: People, faults: Faults) -> None:
        self._people, self.faults = people, faults
        self._codes: dict[str, tuple[Grant, str]] = {}

    def add_to(self, app: Flask) -> None:
        app.route("/oauth", methods=["GET", "POST"])(self._authorise)
        app.post("/oauth/access_token/json")(self._reply_to_exchange)

    def _authorise(self) -> ResponseReturnValue:
        back = request.args["redirect_uri"]
        if request.args["client_id"] != str(CLIENT_ID) or not is_loopback(back):
            abort(400, "The app is unknown, or redirect_uri is outside its domain.")
        if request.method == "GET":
            return render_template_string(_PAGE, people=self._people.everyone)
        reply = {"error": "access_denied"}
        for person in self._people.everyone:
            if str(person.account_id) == request.form["account"]:
                reply = {"code": secrets.token_urlsafe()}
                may_write = "write_access" in request.args.get("scope", "")
                self._codes[reply["code"]] = Grant(person, may_write), back
        return redirect(f"{back}?{urlencode(reply | {'state': request.args.get('state', '')})}")

    def _reply_to_exchange(self) -> ResponseReturnValue:
        fault = self.faults.take(request.form)
        return refusal(fault) or self.faults.spoil(fault, make_response(self._exchange()))

    def _exchange(self) -> ResponseReturnValue:
        form = request.form
        grant, back = self._codes.pop(form.get("code", ""), (None, None))
        given = form.get("client_id"), form.get("client_secret"), form.get("redirect_uri")
        if grant is None or given != (str(CLIENT_ID), CLIENT_SECRET, back):
            problem = {"type": "invalid_request", "message": "The code or the secret is wrong."}
            return jsonify(error=problem), 400
        return jsonify(access_token=self._people.issue_token(grant), expires=DAY)
