import json

import pytest

from bot.domain import Listing
from bot.errors import UserError
from bot.jobs.fetching.named_questions import fetch_wanted
from bot.jobs.importing import list_files
from bot.services.accounts.reviewers import Reviewer, operator
from bot.services.canonicals import lists as service
from bot.services.canonicals.entries import on_list
from bot.services.canonicals.lists import ListFormat
from bot.services.errors import NotFound
from bot.store.content import lists, to_fetch
from bot.triggers import key_of
from tests.helpers.sites import SITE, answer, everything, question

TWO_LISTS = b"""list: apt
https://askubuntu.com/q/2
  trigger: Could not get lock
  not for: snap
  note: Only while [another](/q/5) process runs. # Ask first.
https://askubuntu.com/a/11
https://askubuntu.com/a/13
404
list: boot
1
1
"""
NOTE = "Only while [another](/q/5) process runs. # Ask first."


@pytest.fixture
def me(app, live, load):
    """Question 1 and its answer are stored. 2 and 3 are only on the site."""
    stored = [question(1, 9), answer(11, 1, 8)]
    live.add(*stored, question(2, 7, "Locked"), question(3, 6), answer(13, 3, 5))
    load(stored)
    return operator(app)


def counts(app, me):
    return {
        one.name: (one.questions, one.with_triggers, one.waiting, one.missing)
        for one in service.site_lists(app, me, SITE)
    }


def test_lists_are_imported_fetched_exported_replaced_and_removed(database_url, app, me):
    service.import_lists(app, me, SITE, TWO_LISTS, "mine.txt")
    assert counts(app, me) == {"apt": (4, 1, 3, 0), "boot": (1, 0, 0, 0)}
    assert len(list(fetch_wanted(app.database, app.api, SITE))) == 1
    assert counts(app, me) == {"apt": (4, 1, 0, 1), "boot": (1, 0, 0, 0)}
    entries = on_list(app, me, SITE, "apt").rows
    assert [(one.id, bool(one.question)) for one in entries] == [(2, 1), (1, 1), (3, 1), (404, 0)]
    with app.database.read() as connection:
        assert lists.listings(connection, SITE, [1, 2, 9]) == {
            1: (Listing("apt"), Listing("boot")),
            2: (Listing("apt", ("Could not get lock",), ("snap",), NOTE),),
            9: (),
        }

    for format_ in ListFormat:
        exported = service.export_lists(app, me, SITE, format_=format_)
        assert all(one in exported for one in ("Locked", "Could not get lock", "snap", NOTE))
        assert service.remove_lists(app, me, SITE, ["mine.txt"], True).names == ["apt", "boot"]
        service.import_lists(app, me, SITE, exported.encode(), "mine.txt")
        assert service.export_lists(app, me, SITE, format_=format_) == exported

    assert service.import_lists(app, me, SITE, b"3", "apt.txt").replaced == ["apt"]
    assert counts(app, me) == {"apt": (1, 0, 0, 0), "boot": (1, 0, 0, 0)}
    with app.database.read() as connection:
        assert not lists.has_triggers(connection, SITE)
        assert to_fetch.count(connection, SITE) == 0


def test_a_name_puts_all_of_a_files_lists_into_one(app, me):
    service.import_lists(app, me, SITE, TWO_LISTS, "mine.txt", name=" All  of it ")
    assert counts(app, me) == {"All of it": (4, 1, 3, 0)}


def test_a_wrong_list_or_name_or_person_changes_nothing(app, me):
    service.import_lists(app, me, SITE, TWO_LISTS, "mine.txt")
    before = everything(app.database)
    with pytest.raises(UserError, match=r"mine\.txt, line 4"):
        service.import_lists(app, me, SITE, b"list: apt\n3\nlist: new\nnonsense", "mine.txt")
    with pytest.raises(NotFound, match="no list named “typo”"):
        service.remove_lists(app, me, SITE, ["apt", "typo"])
    assert service.remove_lists(app, me, SITE, []).names == []
    stranger = Reviewer("account 1", "Ann", ("superuser",))
    for act, *arguments in (
        (service.import_lists, b"1", "apt.txt"),
        (service.remove_lists, ["apt"]),
        (on_list, "apt"),
        (service.export_lists,),
        (service.former_lists,),
        (service.restore_lists, 1),
        (service.site_lists,),
        (service.lists_page,),
    ):
        with pytest.raises(NotFound, match="may not review"):
            act(app, stranger, SITE, *arguments)
    assert everything(app.database) == before


def test_a_removal_and_each_import_over_a_list_can_be_undone(database_url, app, me):
    def state():
        with app.database.read() as connection:
            filed = lists.filed_under(connection, SITE, [key_of("Could not get lock")])
        return service.export_lists(app, me, SITE), service.site_lists(app, me, SITE), filed

    service.import_lists(app, me, SITE, TWO_LISTS, "mine.txt")
    assert service.import_lists(app, me, SITE, TWO_LISTS, "mine.txt").former_id is None
    before = state()
    removed = service.remove_lists(app, me, SITE, ["apt", "boot"])
    service.restore_lists(app, me, SITE, removed.former_id)
    assert state() == before

    first, _ = (service.import_lists(app, me, SITE, id_, "apt.txt") for id_ in (b"1", b"3"))
    with pytest.raises(NotFound, match="may be back already"):
        service.restore_lists(app, me, SITE, removed.former_id)
    restored = service.restore_lists(app, me, SITE, first.former_id)
    assert state() == before and before[2]
    service.restore_lists(app, me, SITE, restored.former_id)
    assert [one.id for one in on_list(app, me, SITE, "apt").rows] == [3]


@pytest.mark.parametrize(
    ("titles", "said"),
    [
        ({1: "Baking bread"}, "calls question 1 “Baking bread”, but on askubuntu.com that is"),
        ({2: "Baking bread"}, "calls question 2 “Baking bread”, but .* “Locked”"),
        (dict.fromkeys(range(50, 55), "Baking bread"), "has none of its first 5 questions"),
    ],
)
def test_json_that_names_no_site_is_refused_if_its_titles_are_anothers(app, me, titles, said):
    def imported(titles):
        entries = [{"qid": str(id_), "title": title} for id_, title in titles.items()]
        return service.import_lists(app, me, SITE, json.dumps([["a", entries]]).encode(), "a.json")

    with pytest.raises(UserError, match=said):
        imported(titles)
    assert not counts(app, me)
    assert (
        imported({1: "Since reworded", 2: "It is locked", 404: "Deleted"}).lists[0].questions == 3
    )


def test_whatever_a_site_may_hold_can_be_exported_and_imported(app, me, monkeypatch):
    many = "\n".join(map(str, range(100, 5200)))
    triggers = "".join(f"1\ntrigger: phrase {n}\n" for n in range(25))
    for name in ("a", "b"):
        service.import_lists(app, me, SITE, f"{triggers}{many}".encode(), name)
    for format_ in ListFormat:
        exported = service.export_lists(app, me, SITE, format_=format_)
        assert service.import_lists(app, me, SITE, exported.encode(), "all").former_id is None

    exported = service.export_lists(app, me, SITE)
    with pytest.raises(UserError, match=r"from “askubuntu\.com”, not from superuser\.com"):
        list_files.read_lists("superuser", exported.encode(), "all", "all")
    monkeypatch.setattr(service, "LARGEST_FILE", len(exported) - 1)
    assert "Question 1" in exported and "Question 1" not in service.export_lists(app, me, SITE)
    with pytest.raises(UserError, match="Remove some first"):
        service.import_lists(app, me, SITE, b"1", "c")
