"""Tags, sites and questions, as people name them."""

import threading

import pytest

from bot.announcing.destinations import destinations
from bot.config import load_settings
from bot.errors import UserError
from bot.jobs.fetching.fetch import connect
from bot.sandbox import PlayedSite
from bot.services.accounts.reviewers import operator
from bot.services.questions import stored_or_fetched
from bot.sites import current_name, question_id, site_host, site_name
from bot.tags import tag_names
from tests.helpers.sites import SITE, answer, pack, question, rows, write_dump


@pytest.mark.parametrize(
    "text",
    [
        "c#,.net",
        " C#, .NET, c#, ",
        "c# .net",
        "c#;.net",
        "[c#][.net]",
        "[c#] or [.net]",
        "[tag:c#] [tag:.net]",
        "<c#><.net>",
        "|c#|.net|",
        "['c#', '.net']",
        "#c# #.net",
        "https://stackoverflow.com/questions/tagged/c%23+.net?tab=Newest",
    ],
)
def test_tags_are_read_however_they_are_listed(text, monkeypatch):
    monkeypatch.setenv("ASKEDBEFORE_TAGS", text)
    assert tag_names(text) == load_settings(None).tags == ["c#", ".net"]


@pytest.mark.parametrize("tag", ["c++", "or", "18.04", "база-данных", "हिन्दी"])
def test_an_odd_tag_stays_whole(tag):
    assert tag_names(tag) == tag_names(f"[{tag}]") == [tag]


def test_one_flag_may_name_several_tags(bot, live, database):
    live.add(*(question(id_, 1, tags=(tag,)) for id_, tag in enumerate(["apt", "grub", "vim"], 1)))
    assert bot("run", "--once", "--tag", "APT, grub").code == 0
    assert rows(database, "select id from questions where live order by id") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("apt*", "'apt*' is not a tag"), ("apt -grub", "'-grub' is not a tag"), (",", "names no tag")],
)
def test_what_can_match_no_tag_is_refused(bot, text, complaint):
    assert complaint in bot("run", "--once", "--tag", text).err


@pytest.mark.parametrize(
    ("given", "today"),
    [
        ("writers.stackexchange.com", "writing"),
        ("beer.meta", "alcohol.meta"),
        ("meta.cogsci.stackexchange.com", "psychology.meta"),
        ("meta.travel", "travel.meta"),
        ("meta.pt.stackoverflow.com", "pt.meta.stackoverflow"),
        ("meta.askubuntu.com", "meta.askubuntu"),
        ("meta.mathoverflow.net", "meta.mathoverflow.net"),
        ("meta.stackexchange.com", "meta"),
    ],
)
def test_a_sites_names_all_lead_to_todays(given, today):
    assert current_name(site_name(given)) == current_name(today) == today
    assert site_host(site_name(given)) == site_host(today)


@pytest.mark.parametrize(("first", "later"), [("cogsci", "psychology"), ("psychology", "cogsci")])
def test_a_renamed_site_is_one_site(bot, load, app_for, database, tmp_path, first, later):
    load([question(1, 9)], site=first)
    folder = write_dump(tmp_path / "newer", [question(1, 9), question(2, 8)])
    archive = pack(tmp_path / "cogsci.stackexchange.com.7z", *folder.iterdir())
    assert bot("import", archive, "--site", later).code == 0
    assert rows(database, "select site, id from questions order by id") == [(first, 1), (first, 2)]
    old_link = "https://cogsci.stackexchange.com/q/2"
    pinned = bot("targets", "--site", later, "--pin", old_link)
    assert "https://psychology.stackexchange.com/q/2" in pinned.out
    assert app_for(sites=[later, first]).settings.sites == [first]


def test_the_api_is_asked_under_todays_name(app_for, live):
    live.sandbox.sites["alcohol"] = PlayedSite("alcohol", [question(1, 9)])
    app = app_for()
    assert connect(app.database, app.settings.api).count("beer")[0] == 1


def test_a_destination_takes_a_site_under_either_name(live, data):
    rules = {"webhook": "https://hooks.example/a", "sites": "writing"}
    hook = destinations(live.settings(announce={"hook": rules}), data, threading.Event())[-1]
    assert [hook.wants(site, (), 1, True) for site in ("writers", "travel")] == [True, False]


def test_data_under_both_names_of_a_site_still_opens(bot, load):
    for name in ("avp", "video"):
        load([question(1, 9, f"Stored as {name}")], site=name)
    for name in ("avp", "video"):
        assert f"Stored as {name}" in bot("targets", "--site", name, "--pin", 1).out


@pytest.mark.parametrize(
    "text",
    [
        " #3",
        "https://askubuntu.com/posts/3/edit",
        "askubuntu.com/posts/4/revisions",
        "https://askubuntu.com/a/4/99",
        "/a/4",
        "https://askubuntu.com/questions/3/a-title/4#4",
    ],
)
def test_any_address_of_a_question_or_its_answer_names_it(bot, load, live, text):
    load([question(1, 9), question(3, 8), answer(4, 3, 7)])
    assert "for 3 and 1" in bot("verdict", "--site", SITE, text, "#1", "related").out
    assert not live.sandbox.requests


@pytest.mark.parametrize("path", ["a/4", "posts/4/timeline", "posts/3/edit"])
def test_a_post_that_is_not_stored_is_looked_up(app_for, live, load, path):
    load([question(1, 9)])
    live.add(question(3, 8), answer(4, 3, 7))
    app = app_for()
    assert stored_or_fetched(app, operator(app), SITE, f"https://askubuntu.com/{path}").id == 3


@pytest.mark.parametrize(
    "text", ["superuser.com/a/4", "travel.com/q/4", "travel/q/4", "#", "##3", "/posts/new"]
)
def test_what_names_no_post_of_the_site_is_refused(text):
    with pytest.raises(UserError, match="is not a question's id"):
        question_id("travel", text)
