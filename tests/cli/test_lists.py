import json
import threading

import pytest
from flask import Flask, Response, redirect

from bot.daemon.steps import Steps
from bot.jobs.attempts import NoRetry
from bot.services.accounts.reviewers import operator
from bot.services.canonicals import list_sources
from bot.services.canonicals.lists import import_lists
from bot.serving import serve_on_loopback
from bot.store.content import posts
from tests.helpers.sites import SITE, answer, everything, question

LISTS = "lists", "--site", SITE


def link(id_):
    return f'<p><a href="https://askubuntu.com/q/{id_}">a link</a></p>'


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setattr(list_sources, "_SECONDS_BETWEEN_PAGES", 0)
    server, done = Flask(__name__), threading.Event()

    def dripping():
        while not done.wait(0.05):
            yield " " * 100

    for path, reply in {
        "/canon": lambda: redirect("/canon/"),
        "/canon/": lambda: '<p><a href="/canon/1/a">1</a><a href="/about">us</a>' + link(404),
        "/canon/1/a": lambda: link(405),
        "/about": lambda: link(406),
        "/huge": lambda: " " * 10_100_000,
        "/slow": lambda: Response(dripping()),
    }.items():
        server.add_url_rule(path, path, reply)
    with serve_on_loopback(server) as url:
        yield url
        done.set()


def test_a_list_comes_before_its_site_and_is_fetched_embedded_and_suggested(bot, live, tmp_path):
    live.add(question(1, 9, "Could not get the dpkg lock", tags=("apt",)), answer(2, 1, 8))
    file = tmp_path / "hammer.json"
    file.write_text(json.dumps([["apt lock", [{"qid": "1"}, {"qid": "404"}]]]))
    done = bot(*LISTS, "--import", file, tags=["boot"], history={"fill": False})
    assert "Imported the list “apt lock”." in done.err
    assert done.out.splitlines()[-1].split()[2:6] == ["2", "0", "0", "1"]
    checked = bot("check", "--site", SITE, "--title", "The dpkg lock is held")
    assert "askubuntu.com/q/1 (list: apt lock)" in checked.out

    assert "q/1  # Could not get the dpkg lock" in bot(*LISTS, "--export", "text").out
    assert "has no lists" in bot(*LISTS, "--remove", "hammer.json").out
    number = bot(*LISTS).out.splitlines()[-1].split()[0]
    assert "Restored the list “apt lock”." in bot(*LISTS, "--restore", number).err


def test_a_list_is_read_from_an_address_or_a_tags_wiki(bot, live, address):
    def imported(*arguments):
        (one,) = json.loads(bot(*LISTS, "--json", "--import", *arguments).out)
        ((_, entries),) = json.loads(bot(*LISTS, "--export", "json", "--name", one["name"]).out)
        return one["name"], one["source"], [entry["qid"] for entry in entries]

    live.add(question(1, 9))
    live.site.wikis["c#"] = link(407)
    wiki = "https://askubuntu.com/tags/c%23/info"
    assert imported(wiki) == ("c# wiki", wiki, ["407"])
    page = f"{address}/canon"
    name, secret = page.removeprefix("http://"), page.replace("//", "//me:secret@")
    assert imported(f"{page}?key=secret") == imported(f"{secret}#secret") == (name, page, ["404"])
    assert imported(secret, "--follow") == (name, page, ["404", "405"])
    assert imported(page, "--name", "canon") == ("canon", page, ["404"])


def test_a_place_that_gives_no_list_changes_nothing(bot, database, address, tmp_path, monkeypatch):
    (tmp_path / "bad.txt").write_text("1\n2\nthree")
    before = everything(database)
    for place, said in {
        tmp_path / "bad.txt": "bad.txt, line 3: “three” is not a question's address or id",
        tmp_path: "is not a file, or an address",
        f"{address}/gone": "it answered HTTP 404",
        f"{address}/huge": "past the limit of 10 MB",
        "https://superuser.com/tags/apt/info": "is not a tag's wiki on askubuntu.com",
    }.items():
        done = bot(*LISTS, "--import", place)
        assert done.code == 1 and said in done.err
    monkeypatch.setattr(list_sources, "_TIMEOUT_SECONDS", 0.2)
    assert "Can't read" in bot(*LISTS, "--import", f"{address}/slow").err
    assert everything(database) == before


def test_the_daemon_and_a_dump_bring_listed_questions_whatever_their_tags(app_for, live, load):
    tagged, *others = [question(1, 9, tags=("apt",)), *(question(i, 9) for i in (2, 3, 4, 5))]
    live.add(tagged, *others)
    load([tagged], tags=["apt"])
    app = app_for(tags=["apt"], history={"fill": False})
    steps = Steps(app, app.api, [], threading.Event())
    steps.poll(SITE)
    for id_, step in {
        2: lambda: steps.fetch_history(NoRetry(), [SITE]),
        3: lambda: steps.reread(SITE),
        4: lambda: load([tagged, *others], tags=["apt"]),
    }.items():
        import_lists(app, operator(app), SITE, str(id_).encode(), "mine.txt")
        step()
        with app.database.read() as connection:
            assert sorted(posts.by_id(connection, SITE, range(9))) == [*range(1, id_ + 1)]
