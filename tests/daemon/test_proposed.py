"""Duplicates that comments propose, through whole cycles with the shipped model."""

import json
import re
from contextlib import contextmanager
from dataclasses import replace

import pytest

from bot.app import open_app
from bot.daemon.daemon import Daemon
from bot.domain import END_OF_TIME, Span, Stage, Verdict
from bot.matching.query import Query
from bot.sandbox import ChatUser, Sandbox
from bot.services.accounts.reviewers import operator
from bot.services.trust.report import outcomes_of
from bot.serving import serve_on_loopback
from bot.store.content import posts
from bot.store.review import proposals
from bot.training.site.labels import Labels
from bot.web.app import create_app
from tests.helpers.indexed import copy_database
from tests.helpers.sites import (
    NEW,
    NOW,
    SITE,
    asked_again,
    demo_history,
    everything,
    question,
    rows,
)
from tests.helpers.visitor import HOSTILE_TITLE, Visitor

LENS, LATE, WITHDRAWN, UNSTORED = NEW + 1, NEW + 2, NEW + 3, 8000
# Of the demo site: nothing like the questions below.
PDFS = 186


def cycle(live, app):
    live.sandbox.clock.advance(60)
    Daemon(app).run_once()


@pytest.fixture
def asked(live):
    live.add(*demo_history()[0], asked_again())
    live.add(question(LENS, 0.01, "Which lens suits bird photography?", tags=("camera",)))


def test_a_proposal_is_judged_shown_and_announced(live, app_for, indexed_history, asked, bot):
    def start(**rules):
        team = {"webhook": f"{live.url}/hooks/team"}
        announce = {"team": team, "room": {"room": 1, "proposed": True} | rules}
        return app_for(chat={"room": None}, announce=announce, history={"fill": False})

    app = start()
    live.add(question(UNSTORED, 90, "Best lens for photographing birds"))
    live.add(*(question(id_, 0.01, f"Is {id_} a lucky number?") for id_ in (LATE, WITHDRAWN)))
    live.site.propose(LENS, NOW, UNSTORED, HOSTILE_TITLE)
    live.site.propose(NEW, NOW, PDFS, "Ann")
    with serve_on_loopback(create_app(app)) as address:
        cycle(live, app)
        waiting = Visitor(address).get(f"/review/{SITE}/{LENS}")
        assert f"#{UNSTORED} proposed in a comment by @mod" in waiting.text

        live.site.propose(LATE, NOW + 70, PDFS, "Bea")
        withdrawn = live.site.propose(WITHDRAWN, NOW + 70, PDFS)
        cycle(live, start(delay_minutes=20))
        live.site.delete_comment(WITHDRAWN, withdrawn)
        cycle(live, app)
        queue = Visitor(address).get("/?tab=other")
        review = Visitor(address).get(f"/review/{SITE}/{LATE}?target={PDFS}")
    marks = [mark.text for mark in queue.all("//a[@class='mark proposed']")]
    assert sorted(marks) == [f"proposed in a comment by {name}" for name in (HOSTILE_TITLE, "Bea")]
    (link,) = review.all("//*[@id='target']//a[@class='mark proposed']/@href")
    assert link.startswith("https://askubuntu.com/posts/comments/")
    # A person proposed it, so the screen may not settle it, however unlikely it is.
    with app.database.read() as connection:
        (proposal,) = proposals.on(connection, SITE)[LATE]
    assert proposal.judgement.judged_by is Stage.CLASSIFIER

    said = {int(re.search(r"/q/(\d+)", one.text)[1]): one for one in live.sandbox.chat.messages(1)}
    assert said.keys() == {NEW, LENS, LATE}
    assert re.search(rf" may be a duplicate of .* A comment proposes \[{PDFS}\]", said[NEW].text)
    assert re.search(rf" is proposed in a comment .*/q/{UNSTORED}\) \(the bot", said[LENS].text)
    assert "(the bot says unrelated; " in said[LATE].text
    assert len(live.sandbox.webhooks.received["team"]) == 1

    live.sandbox.chat.say(1, ChatUser(7, "Owner", owns_rooms=(1,)), f":{said[LATE].id} fp")
    (best,) = rows(app.database, f"SELECT target_id FROM suggestions WHERE question_id = {NEW}")[0]
    live.site.propose(NEW, NOW + 70, best)
    cycle(live, app)
    judged = rows(app.database, "SELECT question_id, target_id, verdict FROM verdicts")
    assert judged == [(LATE, PDFS, Verdict.WRONG)]
    exported = map(json.loads, bot("export", "--site", SITE).out.splitlines())
    marked = [row for row in exported if row["proposed_in_comment"] and row["question_id"] == NEW]
    assert [(row["target_id"], row["rank"]) for row in marked] == [(best, 1)]
    printed = bot("check", "--site", SITE, NEW).out
    assert re.findall(r"/q/(\d+) \(proposed in a comment", printed) == [str(best), str(PDFS)]


def test_comments_change_nothing_that_a_model_or_a_figure_reads(
    live, asked, tmp_path, _history_database
):
    """Two bots watch the site at the same moments, and the comments are there for only one."""

    @contextmanager
    def twin(name):
        sandbox = Sandbox([live.site], live.sandbox.clock, live.sandbox.rules)  # An empty cache.
        with sandbox.serve() as url:
            settings = replace(live, url=url).settings(chat={"room": None}, history={"fill": False})
            with open_app(settings, tmp_path / name) as app:
                copy_database(_history_database, app.database)
                yield app

    def watch(app):
        # The edit has the question matched again, when its proposal is already stored.
        for at in (NOW + 60, NOW + 600):
            live.sandbox.clock.jump_to(at)
            Daemon(app).run_once()
        figures = outcomes_of(app, operator(app), SITE, Span())
        tables = everything(app.database)
        proposed = tables.pop("proposals")
        # These hold readings of our own clock or of the quota.
        for name in ("memos", "sites", "matches"):
            del tables[name]
        with app.database.write() as connection:
            connection.exec_driver_sql("DROP TABLE proposals")  # Whatever reads it now fails.
            new = posts.by_id(connection, SITE, [NEW, LENS]).values()
        replayed = app.matcher(SITE).match([Query.replayed(one) for one in new])
        labels = Labels(app.database, SITE, END_OF_TIME)
        return proposed, (tables, replayed, labels.originals, figures)

    live.site.edit(LENS, NOW + 300, title="Which lens suits photographing birds?")
    with twin("without") as app:
        none, without = watch(app)
    live.site.propose(NEW, NOW, PDFS)
    live.site.propose(LENS, NOW, PDFS)
    with twin("with") as app:
        some, with_comments = watch(app)
    assert (len(none), [bool(row[-1]) for row in some]) == (0, [True, True])
    assert with_comments == without
