"""Many destinations at once, through the daemon and the shipped model."""

import json
from functools import partial

from alembic import command
from sqlalchemy import create_engine

from bot.daemon.daemon import Daemon
from bot.sandbox import ChatUser, Fault
from bot.stackexchange import webhook
from bot.stackexchange.http import Client
from bot.store.engine.database import alembic_config, open_database
from tests.helpers.sites import NEW, SITE, asked_again, demo_history, question, rows, wait_until


def test_each_destination_gets_what_it_asks_for(live, app_for, indexed_history):
    live.add(*demo_history()[0], asked_again())
    live.add(question(NEW + 1, 0.01, "Which lens suits bird photography?", tags=("camera",)))
    wishes = {
        "usual": ({}, [NEW]),
        "eager": ({"threshold": 1e-9}, [NEW, NEW + 1]),
        "fussy": ({"threshold": 0.9999}, []),
        "tagged": ({"threshold": 1e-9, "tags": ["camera", "boot"]}, [NEW + 1]),
        "here": ({"sites": [f"{SITE}.com"]}, [NEW]),
        "elsewhere": ({"sites": ["superuser"]}, []),
    }
    announce = {
        name: rules | {"webhook": f"{live.url}/hooks/{name}"} for name, (rules, _) in wishes.items()
    }
    announce["second_room"] = {"room": 2, "threshold": 1e-9}
    web = {"public_url": "https://duplicates.example.org"}
    sign_in = {"client_id": 1, "client_secret": "x"}
    for _ in range(2):
        Daemon(app_for(announce=announce, web=web, sign_in=sign_in)).run_once()
    for name, (_, wanted) in wishes.items():
        received = live.sandbox.webhooks.received[name]
        assert sorted(one["duplicates"][0]["question"]["id"] for one in received) == wanted
    chat = live.sandbox.chat
    assert (len(chat.messages(1)), len(chat.messages(2)), chat.logins) == (1, 2, 1)
    assert f"(https://duplicates.example.org/review/{SITE}/{NEW})" in live.room()[0]


def test_broken_destinations_stall_neither_the_others_nor_verdicts(
    live, app_for, indexed_history, database, monkeypatch
):
    # Or stopping would wait five seconds for the dripping reply.
    monkeypatch.setattr(webhook, "Client", partial(Client, seconds_on_stop=0.5))
    live.add(*demo_history()[0], asked_again())
    hooks, chat = live.sandbox.webhooks, live.sandbox.chat
    hooks.removed.add("gone")
    hooks.faults.choose = lambda asked: Fault.DRIP if asked["name"] == "dripping" else None
    chat.read_only_rooms.add(2)
    announce = {
        name: {"webhook": f"{live.url}/hooks/{name}", "shape": "slack"}
        for name in ("dripping", "gone", "sound")
    }
    app = app_for(announce=announce | {"locked": {"room": 2}}, api={"timeout_seconds": 600})
    with Daemon(app).running():
        wait_until(lambda: live.room() and hooks.received["sound"] and hooks.received["dripping"])
        chat.say(1, ChatUser(7, "Ann", is_moderator=True), f":{chat.messages(1)[0].id} tp")
        wait_until(lambda: rows(database, "SELECT * FROM verdicts"))
    assert f"/q/{NEW}" in json.dumps(hooks.received["sound"])
    states = dict(rows(database, "SELECT destination, state FROM outbox"))
    assert (states["webhook sound"], states["webhook dripping"]) == ("sent", "unknown")
    assert chat.logins == 1


def test_an_earlier_releases_messages_learn_their_target_unless_it_may_have_changed(tmp_path):
    url, config = f"sqlite:///{tmp_path}/old.db", alembic_config()
    engine = create_engine(url)
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0002")
        for id_, matched_at in [(10, 50), (11, 150)]:
            for statement in [
                "questions (site, id, match_id, created_at, seen_at, revision, imported, text_hash,"
                " score, tags, title, body)"
                f" VALUES ('s', {id_}, {id_}, 0, 0, 0, 0, '', 0, '', '', '')",
                f"matches VALUES ({id_}, 's', {id_}, '', 'm', 0, {matched_at}, 0, 0, 1, 1, NULL)",
                f"suggestions VALUES ('s', {id_}, 1, 5, 'duplicate', 1, 0, 0, 0, 1, 1, 1, NULL)",
                f"outbox VALUES ({id_}, 's', {id_}, 'room', 'sent', 100, {id_}, NULL)",
            ]:
                connection.exec_driver_sql(f"INSERT INTO {statement}")
    engine.dispose()
    with open_database(url) as database:
        assert rows(database, "SELECT state, target_id FROM outbox") == [
            ("sent", 5),
            ("sent", None),
        ]
