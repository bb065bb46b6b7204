"""A link to an answer counts as a link to its question, as it does in a dump."""

import pytest

from bot.jobs.fetching.fetch import connect, fetch_by_id
from tests.helpers.sites import NOW, SITE, answer, question, rows

LINKS = "SELECT source_id, target_id, kind, created_at FROM links"
ANSWERED = question(1, 9), answer(2, 1, 8)


def linking(url):
    return f'<p>I tried <a href="{url}">this</a>.</p>'


@pytest.fixture
def fetch(live, database):
    live.add(*ANSWERED)
    api = connect(database, live.settings().api)
    return lambda *ids: fetch_by_id(database, api, SITE, ids)


def test_each_form_of_address_counts_if_it_is_this_sites(live, fetch, database):
    ours = [
        "https://askubuntu.com/a/2/99",
        "/a/2",
        "//askubuntu.com/answers/2",
        "/posts/2",
        "/posts/1",
    ]
    others = ["https://superuser.com/a/2", "/a/22", "/users/2"]
    live.add(*(question(id_, body=linking(url)) for id_, url in enumerate(ours + others, 10)))
    live.add(answer(3, 1, body=linking("/a/2")))
    fetch(1, *range(10, 18))
    assert sorted(rows(database, LINKS)) == [(id_, 1, "linked", NOW) for id_ in range(10, 15)]


@pytest.mark.usefixtures("database_url")
@pytest.mark.parametrize("arrives", ["before", "later", "later in a dump"])
def test_the_answer_may_arrive_at_any_time(live, fetch, load, database, arrives):
    live.add(question(3, 5), answer(4, 3, body=linking("/a/2")))
    if arrives == "before":
        fetch(1)
    fetch(3)
    if arrives == "later":
        fetch(1)
    elif arrives == "later in a dump":
        load(ANSWERED)
    assert rows(database, LINKS) == [(3, 1, "linked", NOW)]
    assert rows(database, "SELECT * FROM answer_links") == []
