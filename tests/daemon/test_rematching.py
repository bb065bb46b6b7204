"""Waiting questions are matched again when there is much more to search, and only then."""

from bot.daemon import rematching
from bot.daemon.daemon import Daemon
from bot.domain import CanonicalList, ListEntry
from bot.store.content import lists
from tests.helpers.sites import NEW, SITE, asked_again, demo_history, question, rows

MATCHES = "SELECT question_id, count(*) FROM matches GROUP BY 1 ORDER BY 1"


def test_the_history_arrives_after_the_question(database_url, live, app_for, load, monkeypatch):
    monkeypatch.setattr(rematching, "_LOOKED_AT", 3)
    monkeypatch.setattr(rematching, "_BATCH", 2)
    history, links = demo_history()
    closed = question(NEW + 1, 0.02, closed_at=asked_again().created_at)
    others = [question(NEW + 2 + number, 3) for number in range(5)]
    live.add(*history, asked_again(), closed, *others)
    app = app_for(history={"fill": False})
    Daemon(app).run_once()
    assert live.room() == []
    load(history, links)
    for _ in range(2):
        Daemon(app).run_once()
        assert rows(app.database, MATCHES) == [
            (NEW, 2),
            (closed.id, 1),
            *((one.id, 2) for one in others),
        ]
        (message,) = live.room()
        assert f"/q/{NEW})" in message and "/q/1)" in message


def test_a_list_arrives_and_nothing_is_announced_twice(live, app, indexed_history, database):
    live.add(*demo_history()[0], asked_again(), question(NEW + 1, 0.02, "My frobnicator melts"))
    daemon = Daemon(app).run_once
    daemon()
    (announced,) = live.room()
    found = f"SELECT target_id FROM suggestions WHERE question_id = {NEW + 1}"
    unlisted = rows(database, f"SELECT min(id) FROM questions WHERE id NOT IN ({found})")[0]
    with database.write() as connection:
        entry = ListEntry(*unlisted, ("frobnicator melts",))
        lists.save(connection, SITE, [CanonicalList("mine", (entry,))], "mine.txt", "me")
    for cycle in (daemon, daemon, Daemon(app).run_once):
        cycle()
        assert rows(database, MATCHES) == [(NEW, 2), (NEW + 1, 2)]
    assert unlisted in rows(database, found)
    assert [text for text in live.room() if f"/q/{NEW})" in text] == [announced]
