import re
from dataclasses import replace

import pytest

from bot.domain import ListEntry
from bot.errors import UserError
from bot.services.accounts.reviewers import operator
from bot.services.canonicals import entries, lists
from bot.services.canonicals.entries import Change, change_entries
from bot.services.targets import load_one
from bot.store.operating import key_values
from bot.store.review import changed_targets, queue, rematching
from tests.helpers.sites import SITE, answer, everything, question
from tests.helpers.visitor import store_match

SAID = ListEntry(1, ("get lock",), ("Snap",), "Only for apt.")


@pytest.fixture
def me(app, load, monkeypatch):
    monkeypatch.setattr(entries, "make_searchable", lambda *_: [])
    load([*(question(id_, 9) for id_ in (1, 2, 3)), answer(11, 1, 8)])
    return operator(app)


@pytest.fixture
def change(app, me):
    return lambda *changes: change_entries(app, me, SITE, changes, offline=True)


def said_on(app, me, name):
    return [row.on(name).entry(row.id) for row in entries.on_list(app, me, SITE, name).rows]


def test_the_queue_and_the_account_heed_not_for_at_once(database_url, app, me, change, monkeypatch):
    def likely():
        with app.database.read() as connection:
            queued = {one.question_id for one in queue.page(connection, queue.View((SITE,)), 9)}
            assert queued == {id_ for id_ in titles if load_one(connection, SITE, id_).likely}
        return queued

    monkeypatch.setattr(changed_targets, "AT_ONCE", 2)
    titles = {10: "A snap fails", 12: "A snapshot fails", 13: "SNAP!", 14: "Another snap"}
    for id_, title in titles.items():
        store_match(app.database, question(id_, 1, title))
    done = change(Change(1, "pinned", entry=SAID))
    assert likely() == {12}
    change(*done.undo)
    assert likely() == titles.keys()

    lists.import_lists(app, me, SITE, b"1\nnot for: fails\n2\nnot for: snap", "mine.txt")
    assert likely() == {13, 14}
    removed = lists.remove_lists(app, me, SITE, ["mine"])
    assert likely() == titles.keys()
    lists.restore_lists(app, me, SITE, removed.former_id)
    assert likely() == {13, 14}


def test_only_new_phrases_have_the_daemon_match_again_for_a_pin(app, change):
    def is_due():
        with app.database.read() as connection:
            seen, _ = key_values.get(connection, rematching.lists_key(SITE)) or ([], 0)
            return seen != rematching.lists_now(connection, SITE, "an encoder")

    change(Change(1, "pinned", entry=ListEntry(1, note="A note")), Change(2, "blocked"))
    assert not is_due()
    change(Change(1, "pinned", entry=SAID))
    assert is_due()


def test_what_a_pin_says_outlasts_another_pin_an_undone_block_and_an_export(app, me, change):
    change(Change(1, "pinned", entry=SAID), Change(2, "blocked"))
    assert change(Change(1, "pinned")).undo == []
    blocked = change(Change(1, "blocked"))
    assert said_on(app, me, "pinned") == []
    change(*blocked.undo)
    for format_ in lists.ListFormat:
        exported = lists.export_lists(app, me, SITE, format_=format_)
        assert "blocked" not in exported
        change(Change(1, "pinned", takes_off=True))
        lists.import_lists(app, me, SITE, exported.encode(), "all")
        assert said_on(app, me, "pinned") == [SAID]
    with pytest.raises(UserError, match="Question 2 is blocked"):
        lists.import_lists(app, me, SITE, b"2", "pinned.txt")
    assert list(entries.pinned_and_blocked(app, me, SITE).values()) == ["pinned", "blocked"]


@pytest.mark.parametrize("option", ["--block", "--clear"])
def test_what_a_pin_says_can_be_restored_after_a_command_has_dropped_it(
    app, me, change, bot, option
):
    change(Change(1, "pinned", entry=SAID), Change(2, "pinned"), Change(3, "pinned"))
    targets = "targets", "--site", SITE, "--offline"
    assert "--restore" not in bot(*targets, option, "3").err
    command = re.search("`bot (.*)`", bot(*targets, option, "1").err)[1]
    assert said_on(app, me, "pinned") == [ListEntry(2)]
    bot(*targets, "--clear", "1")
    bot(*command.split())
    assert said_on(app, me, "pinned") == [SAID, ListEntry(2)]


def test_an_older_export_takes_away_no_pin(app, me, change):
    change(Change(1, "pinned"), Change(3, "pinned"), Change(1, "mine"))
    exported = lists.export_lists(app, me, SITE).encode()
    change(Change(1, "pinned", entry=SAID), Change(2, "pinned"), Change(3, "pinned", True))
    done = lists.import_lists(app, me, SITE, exported, "old.json")
    assert done.replaced == ["mine"]
    assert lists.remove_lists(app, me, SITE, ["old.json"], or_sources=True).names == ["mine"]
    assert said_on(app, me, "pinned") == [SAID, ListEntry(2), ListEntry(3)]
    lists.restore_lists(app, me, SITE, done.former_id)
    assert said_on(app, me, "pinned") == [SAID, ListEntry(2)]


def test_only_a_file_with_notes_replaces_those_that_were_typed(app, me, change):
    change(Change(1, "wiki", entry=SAID), Change(3, "wiki"))
    done = lists.import_lists(app, me, SITE, b"2\n1", "wiki.txt")
    assert "were kept for 1 question." in done.in_words()
    assert said_on(app, me, "wiki") == [ListEntry(2), SAID]
    lists.import_lists(app, me, SITE, b"2\nnote: New.\n1", "wiki.txt")
    assert said_on(app, me, "wiki") == [ListEntry(2, note="New."), replace(SAID, note="")]


def test_a_wrong_entry_or_too_many_pins_change_nothing(app, me, change, monkeypatch):
    monkeypatch.setattr(entries, "MOST_PINS", 1)
    change(Change(2, "pinned"))
    before = everything(app.database)
    for said, wrong in {
        "three letters": Change(1, "mine", entry=ListEntry(1, ("a b",))),
        "needs a letter": Change(1, "mine", entry=ListEntry(1, not_for=("?",))),
        "over 1,000 characters": Change(1, "mine", entry=ListEntry(1, note="x" * 1001)),
        "only a note": Change(1, "blocked", entry=SAID),
        "name needs 1 to": Change(1, " "),
        "may have 1 pins": Change(1, "pinned"),
    }.items():
        with pytest.raises(UserError, match=said):
            change(Change(3, "blocked"), wrong)
    for name, said in (("pinned", "may have 1 pins"), ("blocked", "is built in")):
        with pytest.raises(UserError, match=said):
            lists.import_lists(app, me, SITE, b"1\n2", f"{name}.txt")
    assert everything(app.database) == before
