from bot.domain import CanonicalList, ListEntry, Listing
from bot.store.content import lists
from tests.helpers.sites import SITE


def test_an_announcement_names_its_targets_list(announcer, live):
    announcer.to().flag(10)
    found = [CanonicalList(name, (ListEntry(id_),)) for name, id_ in (("a", 2), ("b", 1), ("c", 1))]
    with announcer.database.write() as connection:
        lists.save(connection, SITE, found, "mine.txt", "me")
    announcer.deliver()
    (payload,) = live.sandbox.webhooks.received["team"]
    assert "on the list “b”" in payload["text"]
    assert payload["duplicates"][0]["lists"] == ["b", "c"]


def test_not_for_holds_even_for_a_destination_with_its_own_threshold(announcer):
    announcer.to(threshold=0.5)
    with announcer.database.write() as connection:
        lists.put(connection, SITE, 1, Listing("mine", not_for=("question 10",)), "me")
    for id_ in (10, 11):
        announcer.flag(id_, chance=0.9)
    announcer.deliver()
    assert announcer.received() == [[11]]
