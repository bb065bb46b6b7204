"""A site's question pages, with the close dialog. Whoever opens them holds a gold badge."""

from dataclasses import dataclass
from itertools import islice

import nh3
from flask import Blueprint, Flask, abort, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from bot.domain import Question
from bot.sandbox.api.writing import target_refusal
from bot.sandbox.clock import Clock
from bot.sandbox.script_manager import ScriptManager
from bot.sandbox.site import PlayedSite
from bot.sites import question_in_url, site_host

_LISTED = 50


@dataclass(frozen=True)
class CloseVote:
    site: str
    question_id: int
    target_id: int | None  # None for any reason but Duplicate


class QuestionPages:
    """`?site=` names the site, and defaults to the first."""

    def __init__(self, sites: dict[str, PlayedSite], clock: Clock) -> None:
        self._sites, self._clock = sites, clock
        self.votes: list[CloseVote] = []
        self.votes_close = True
        self.manager = ScriptManager()

    def add_to(self, app: Flask) -> None:
        pages = Blueprint("questions", __name__)
        pages.get("/questions")(self._newest)
        pages.get("/questions/<int:id_>")(self._question)
        pages.get("/staging-ground/<int:id_>")(self._staged)
        pages.get("/flags/questions/<int:id_>/close/popup")(self._dialog)
        pages.get("/posts/popup/close/search-originals/<int:id_>")(self._find_original)
        pages.post("/flags/questions/<int:id_>/close/add")(self._vote)
        pages.post("/flags/questions/<int:id_>/close/retract")(self._retract)
        pages.post("/manager")(self.manager.pass_on)
        pages.before_request(_refuse_other_names)
        app.register_blueprint(pages)

    @property
    def _site(self) -> PlayedSite:
        name = request.args.get("site") or next(iter(self._sites), "")
        return self._sites.get(name) or abort(404)

    def _visible(self, id_: int) -> Question:
        question = self._site.visible_question(id_, now := self._clock.now()) or abort(404)
        return self._site.as_edited(question, now)

    def _draw(self, template: str, **values: object) -> str:
        site = self._site.name
        return render_template(template, site=site, host=site_host(site), **values)

    def _newest(self) -> str:
        site, now = self._site, self._clock.now()
        newest = islice(site.asked_between(0, now, now, newest_first=True), _LISTED)
        rows = [(site.as_edited(one, now), site.closure(one, now)) for one in newest]
        return self._draw("questions.html", rows=rows)

    def _question(self, id_: int) -> str:
        question = self._visible(id_)
        closure = self._site.closure(question, self._clock.now())
        return self._draw_post("question.html", question, closure=closure)

    def _staged(self, id_: int) -> str:
        """Even one that is asked after the clock's time, which the API does not have yet."""
        return self._draw_post("staging_ground.html", self._site.questions.get(id_) or abort(404))

    def _draw_post(self, template: str, question: Question, **values: object) -> str:
        body = Markup(nh3.clean(question.body, tags=nh3.ALLOWED_TAGS - {"img"}))
        return self._draw(template, question=question, body=body, manager=self.manager, **values)

    def _dialog(self, id_: int) -> str:
        has_voted = (self._site.name, id_) in {(one.site, one.question_id) for one in self.votes}
        return self._draw("close_dialog.html", question=self._visible(id_), has_voted=has_voted)

    def _find_original(self, id_: int) -> str:
        """Only by its address."""
        found = question_in_url(self._site.name, request.args.get("q", ""))
        original = self._site.visible_question(found or 0, self._clock.now())
        return self._draw("original.html", original=original)

    def _vote(self, id_: int) -> ResponseReturnValue:
        site, question, now = self._site, self._visible(id_), self._clock.now()
        target_id = None
        if request.form["closeReasonId"] == "Duplicate":
            target_id = request.form.get("duplicateOfQuestionId", 0, int)
            if refusal := target_refusal(site, question, target_id, now):
                return jsonify(Success=False, ResultChangedState=False, Message=refusal)
        self.votes.append(CloseVote(site.name, id_, target_id))
        # A gold badge closes a question alone only as a duplicate.
        if closes := self.votes_close and target_id is not None:
            site.close(id_, now, [target_id or 0])
        return jsonify(Success=True, ResultChangedState=closes, Message="Your vote is recorded.")

    def _retract(self, id_: int) -> ResponseReturnValue:
        voted = self._site.name, id_
        self.votes[:] = [one for one in self.votes if (one.site, one.question_id) != voted]
        return jsonify(Success=True, ResultChangedState=False, Message="Your vote is retracted.")


def _refuse_other_names() -> None:
    """A page holds the script's token, so no other site may point its own name at it."""
    if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
        abort(400)
