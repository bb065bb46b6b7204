"""`tp`, `fp` and `undo` in chat."""

import pytest
from sqlalchemy import select

from bot.chat.parsing import feedback_in
from bot.domain import HOUR, Verdict
from bot.errors import UserError
from bot.sandbox import ChatUser, Fault
from bot.store.review import decisions, tables
from bot.store.review import verdicts as curation
from tests.helpers.sites import NOW, SITE

MODERATOR = ChatUser(7, "Ann", is_moderator=True)


@pytest.fixture
def reply(announcer, live):
    """Answers the announcement of question 10."""
    announcer.to(room=1, reviewers=[9]).flag(10)
    announcer.deliver()
    (message,) = live.sandbox.chat.messages(1)
    return lambda text, user=MODERATOR: live.sandbox.chat.say(1, user, f":{message.id} {text}")


def verdicts(announcer):
    columns = tables.verdicts.c["question_id", "target_id", "verdict", "given_by"]
    with announcer.database.read() as connection:
        return [tuple(row) for row in connection.execute(select(*columns))]


def logged(announcer):
    """Who decided what, and whether it is undone."""
    with announcer.database.read() as connection:
        found = decisions.latest(connection, [SITE], 10, 0)[::-1]
    return [(one.reviewer_name, one.verdict, bool(one.undone_at)) for one in found]


def test_only_moderators_owners_and_listed_users_are_heard(announcer, reply):
    for user, heard in [
        (ChatUser(5, "Ann"), False),
        (ChatUser(6, "Owner of another room", owns_rooms=(2,)), False),
        (MODERATOR, True),
        (ChatUser(8, "Owner", owns_rooms=(1,)), True),
        (ChatUser(9, "Listed"), True),
    ]:
        reply("tp", user)
        announcer.listen()
        expected = [(10, 1, "duplicate", f"{user.name} (chat user {user.id})")] if heard else []
        assert verdicts(announcer) == expected


def test_a_reply_that_would_make_a_circle_holds_up_no_other(announcer, reply):
    with announcer.database.write() as connection:
        curation.give_verdict(connection, SITE, 1, 10, Verdict.DUPLICATE, "Bea", NOW)
    reply("tp")
    reply("fp")
    announcer.listen()
    assert logged(announcer) == [("Ann", "wrong", False)]


def test_a_sites_own_reviewers_are_heard_on_that_site_alone(announcer, reply):
    entries = [{"name": SITE, "reviewers": [5]}, {"name": "superuser", "reviewers": [6]}]
    announcer.to(entries, room=1)
    reply("tp", ChatUser(5, "Here"))
    reply("fp", ChatUser(6, "Elsewhere"))
    announcer.listen()
    assert verdicts(announcer) == [(10, 1, "duplicate", "Here (chat user 5)")]


@pytest.mark.parametrize(("old", "show_parent"), [(True, True), (False, True), (False, False)])
def test_only_a_clear_reply_is_a_verdict(announcer, reply, live, old, show_parent):
    live.sandbox.chat.old_replies, live.sandbox.chat.sends_show_parent = old, show_parent
    for mention in ("@sandbox-bot tp", "tp @sandbox-bot", "tp, @sandbox-bot."):
        live.sandbox.chat.say(1, MODERATOR, mention)
    own = live.sandbox.chat.say(1, MODERATOR, "tp")
    live.sandbox.chat.say(1, MODERATOR, f":{own.id} tp")
    for text in ("tp or fp?", "TP-Link routers do that", "not tp", "fp?", "@Bea fp"):
        reply(text)
    announcer.listen()
    assert verdicts(announcer) == []
    for text, verdict in [
        ("FP.", "wrong"),
        ("tp - same cause, as @Bea said", "duplicate"),
        ("fp other release", "wrong"),
        ("tp\nThe logs are the same.", "duplicate"),
    ]:
        reply(text)
        announcer.listen()
        assert verdicts(announcer)[0][2] == verdict


@pytest.mark.parametrize(
    ("verdict", "texts"),
    [
        ("duplicate", ["tpu", "Tpu-", "tp-", "tp same TP-Link card", "TP 100%", "tp, is it not?"]),
        ("wrong", ["fp-", "fp- older kernel", "fp not the same", "fp (snaps)", "fp, or so I say"]),
        (None, ["tp or fp", "fp means false positive", "fp rate is up", "tp for this one?"]),
        (None, ["TP Link again", "TPU drivers differ", "fps drop", "tp if 22.04", "tp no wait fp"]),
        ("duplicate", ["k", "K.", "k-", "k same crash", "k, closed it"]),
        ("wrong", ["f", "f-", "f different release"]),
        (None, ["k thanks", "k, I'll look", "f that", "k or f?", "kde does that", "f-string bug"]),
    ],
)
def test_a_remark_needs_no_punctuation_and_chatter_is_no_verdict(verdict, texts):
    read = {text: (found := feedback_in(text)) and found.verdict for text in texts}
    assert read == dict.fromkeys(texts, verdict)


def test_a_verdict_is_on_the_pair_that_was_announced(announcer, reply):
    announcer.flag(10, targets=[3])
    reply("fp")
    announcer.listen()
    assert verdicts(announcer)[0][:3] == (10, 1, "wrong")


def test_a_reply_made_while_stopped_counts_and_counts_once(announcer, reply, database_url):
    reply("fp")
    announcer.to(room=1).listen()
    assert len(verdicts(announcer)) == 1
    with announcer.database.write() as connection:
        curation.put_verdict(connection, SITE, 10, 1, None)
    announcer.listen()
    announcer.to(room=1).listen()
    assert verdicts(announcer) == []


def test_a_reply_read_late_does_not_replace_a_later_verdict(announcer, reply):
    reply("fp")
    with announcer.database.write() as connection:
        curation.give_verdict(connection, SITE, 10, 1, Verdict.RELATED, "Bea", NOW + HOUR)
    announcer.listen()
    assert verdicts(announcer) == [(10, 1, "related", "Bea")]
    assert logged(announcer) == []


def test_a_verdict_is_logged_and_only_its_author_undoes_it(announcer, reply):
    listed = ChatUser(9, "Listed")
    reply("fp", listed)
    reply("tp")
    reply("undo", ChatUser(8, "Owner", owns_rooms=(1,)))
    reply("undo the update and it works")
    announcer.listen()
    assert verdicts(announcer) == [(10, 1, "duplicate", "Ann (chat user 7)")]
    reply("Undo.")
    announcer.listen()
    assert verdicts(announcer) == [(10, 1, "wrong", "Listed (chat user 9)")]
    assert logged(announcer) == [("Listed", "wrong", False), ("Ann", "duplicate", True)]


def test_undo_is_about_the_pair_that_it_replies_to_and_counts_once(announcer, reply, live):
    announcer.flag(11)
    announcer.deliver()
    other = live.sandbox.chat.messages(1)[-1]
    reply("fp")
    reply("tp")
    live.sandbox.chat.say(1, MODERATOR, f":{other.id} tp")
    reply("undo")
    announcer.listen()
    announcer.to(room=1).listen()
    assert sorted(row[:3] for row in verdicts(announcer)) == [
        (10, 1, "wrong"),
        (11, 1, "duplicate"),
    ]


def test_a_reply_outlives_a_failure_to_look_its_author_up(announcer, reply, live):
    announcer.listen()
    reply("tp")
    faults = live.sandbox.chat.faults
    faults.choose = lambda asked: Fault.BAD_GATEWAY if asked["path"] == "/user/info" else None
    with pytest.raises(UserError, match="HTTP 502"):
        announcer.listen()
    faults.choose = lambda _: None
    announcer.listen()
    assert len(verdicts(announcer)) == 1


def test_a_reply_to_a_message_whose_id_was_lost_waits_for_it(announcer, reply, live):
    announcer.flag(11)
    live.sandbox.chat.lose_next_reply()
    with pytest.raises(UserError):
        announcer.deliver()
    live.sandbox.chat.say(1, MODERATOR, f":{live.sandbox.chat.messages(1)[-1].id} tp")
    reply("tp")
    announcer.listen()
    announcer.deliver()
    announcer.listen()
    assert sorted(row[0] for row in verdicts(announcer)) == [10, 11]


def test_a_reply_to_a_digest_judges_nothing(announcer, live):
    announcer.to(room=1, digest_hours=0.01).flag(10)
    announcer.flag(11)
    announcer.deliver()
    (digest,) = live.sandbox.chat.messages(1)
    live.sandbox.chat.say(1, MODERATOR, f":{digest.id} tp")
    announcer.listen()
    assert verdicts(announcer) == []
