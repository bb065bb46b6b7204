"""The commands that need the models, and the manual's examples."""

import re
import threading

import pytest
from lxml import html

from bot.announcing.destinations import destinations
from bot.chat import answers, replying
from bot.chat.listener import Listener
from bot.daemon.daemon import Daemon
from bot.domain import TargetRule
from bot.sandbox import ChatUser, Fault
from bot.sandbox.chat.rooms import BOT
from tests.helpers.sites import (
    NEW,
    NOW,
    ROOT,
    SITE,
    asked_again,
    demo_history,
    question,
    rows,
    wait_until,
)
from tests.helpers.stored_rows import set_rule

ANN = ChatUser(7, "Ann", owns_rooms=(1,))
NAME_IN_MANUAL = "askedbefore"


@pytest.fixture
def app(live, app_for, indexed_history):
    live.add(*demo_history()[0])
    return app_for(history={"fill": False}, polling={"interval_seconds": 0.15})


def shown(message):
    return html.fromstring(f"<p>{message.html_after('')}</p>").text_content()


def test_the_manuals_conversation_happens(live, app, monkeypatch):
    """Its numbers may differ, and `…` stands for anything."""
    monkeypatch.setattr(replying, "PERSON_LIMITS", ())
    chat, daemon = live.sandbox.chat, Daemon(app)
    manual = (ROOT / "docs" / "chat-and-webhooks.md").read_text(encoding="utf-8")
    lines = re.findall(rf"^(Ann|Ann, replying|{NAME_IN_MANUAL}): (.+)", manual, re.MULTILINE)
    assert len(lines) > 15
    seen = 0
    for who, text in lines:
        if who != NAME_IN_MANUAL:
            prefix = f":{chat.messages(1)[-1].id} " if who == "Ann, replying" else ""
            chat.say(1, ANN, prefix + text.replace(f"@{NAME_IN_MANUAL}", f"@{BOT.name}"))
            continue
        if seen and chat.messages(1)[-1].user == BOT:  # Nobody has asked, so it announces.
            live.add(asked_again())
        live.sandbox.clock.advance(60)
        daemon.run_once()
        said = [one for one in chat.messages(1) if one.user == BOT]
        pattern = re.sub(r"\d+", r"\\d+", re.escape(text)).replace("…", ".*")
        seen += 1
        assert len(said) == seen
        assert re.fullmatch(pattern, shown(said[-1]))
    assert rows(app.database, "SELECT question_id, verdict FROM verdicts") == [(NEW, "duplicate")]


def test_a_slow_command_holds_up_no_announcement_and_proposals_are_listed(live, app, monkeypatch):
    began, may_end = threading.Event(), threading.Event()

    def slow_search(*_, **__):
        began.set()
        may_end.wait()
        return []

    monkeypatch.setattr(answers, "search", slow_search)
    chat = live.sandbox.chat

    def answer_to(text):
        said = chat.say(1, ANN, f"@{BOT.name} {text}")
        wait_until(lambda: chat.messages(1)[-1].parent is said)
        return shown(chat.messages(1)[-1])

    live.add(question(NEW + 1, 0.01, "Which lens suits bird photography?", tags=("camera",)))
    live.site.propose(NEW + 1, NOW, 186)
    with Daemon(app).running():
        try:
            wait_until(lambda: rows(app.database, "SELECT 1 FROM proposals WHERE NOT pending"))
            chat.say(1, ANN, f"@{BOT.name} search lock")
            wait_until(began.is_set)
            live.add(asked_again())
            live.sandbox.clock.advance(60)
            wait_until(lambda: f"/q/{NEW})" in live.room()[-1])
        finally:
            may_end.set()
        wait_until(lambda: "I found nothing" in live.room()[-1])
        listed, checked = answer_to("dupes [camera]"), answer_to(f"check {NEW + 1}")
    assert re.search(r"bird photography\? → 186 \(\d+% unrelated, proposed in a comment, ", listed)
    assert re.search(r"is probably not a duplicate\..* PDFs .*proposed in a comment", checked)


def test_check_marks_a_newer_target_and_says_when_it_read_the_stored_copy(live, app):
    chat, (room,) = live.sandbox.chat, destinations(app.settings, app.data)
    listener = Listener(app, room, threading.Event())

    def answer_to(text, user=ANN):
        chat.say(1, user, text)
        listener.listen()
        return shown(chat.messages(1)[-1])

    live.add(asked_again())
    Daemon(app).run_once()
    with app.database.write() as connection:
        set_rule(connection, SITE, NEW, TargetRule.PINNED)
    check = f"@{BOT.name} check 1"
    fresh = answer_to(check)
    assert (", newer than the question)" in fresh, "stored copy" in fresh) == (True, False)
    assert "It is newer than the question." in answer_to(f":{chat.messages(1)[-1].id} why")
    assert "None has all those words" in answer_to(f"@{BOT.name} search asdkjhqwe")
    assert "I checked my stored copy." in answer_to(check, ChatUser(8, "Guest"))
    live.sandbox.fail_next(Fault.RATE_LIMITED)
    assert "I checked my stored copy." in answer_to(check)
