"""A restored database has forgotten what was announced after its backup."""

import time

import pytest

from bot.jobs.backup import back_up, restore
from bot.reporting import Reporter
from bot.sandbox import ChatUser
from bot.store.schema import metadata
from tests.helpers.sites import question, rows


@pytest.fixture
def lose_and_restore(announcer, live, data, tmp_path, monkeypatch):
    """10 and 11 are posted after the backup, 12 is asked during the outage, and 13 after it."""

    def lose_and_restore_(**rules):
        announcer.to(**rules).flag(10)
        back_up(announcer.database, data, tmp_path / "backup.zip", Reporter())
        announcer.flag(11)
        announcer.wait(3600)
        announcer.deliver()
        with announcer.database.write() as connection:
            for table in reversed(metadata.sorted_tables):
                connection.execute(table.delete())
        live.add(question(12, days_ago=-0.04))
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda now=time.time: now() + 3600)
            restore(announcer.database, data, tmp_path / "backup.zip", Reporter())
        for id_ in (11, 12, 13):
            announcer.flag(id_)
        announcer.wait(2 * 3600)
        announcer.deliver()

    return lose_and_restore_


@pytest.mark.parametrize("rules", [{}, {"digest_hours": 1}])
def test_a_room_is_looked_in(lose_and_restore, live, rules):
    lose_and_restore(room=1, **rules)
    said = " ".join(live.room()).replace(" )", ")")
    assert [said.count(f"/q/{id_})") for id_ in (10, 11, 12, 13)] == [1, 1, 1, 1]


def test_a_reply_to_a_message_that_was_found_is_a_verdict(lose_and_restore, announcer, live):
    lose_and_restore(room=1)
    (message,) = (one for one in live.sandbox.chat.messages(1) if "/q/11)" in one.text)
    live.sandbox.chat.say(1, ChatUser(7, "Owner", owns_rooms=(1,)), f":{message.id} tp")
    announcer.listen()
    assert rows(announcer.database, "SELECT question_id, target_id FROM verdicts") == [(11, 1)]


def test_a_webhook_gets_only_what_was_asked_after_the_restore(lose_and_restore, announcer):
    lose_and_restore(hourly_cap=2)
    assert announcer.received() == [[10], [11], [13]]
