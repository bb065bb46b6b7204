"""Settings for each site, from the file to the commands that use them."""

import json
import pickle

import pytest
import yaml

from bot.config import Settings, load_settings
from bot.config.sites import SiteEntry
from bot.errors import UserError
from bot.services.accounts.reviewers import admit
from bot.stackexchange.api.personal import Profile
from tests.helpers.sites import ROOT, SITE, closure, question, rows, write_dump

SIGN_IN = "sign_in: {client_id: 1, client_secret: a, accounts: [1]}\n"


@pytest.fixture
def settings_from(tmp_path):
    def load(text):
        (tmp_path / "settings.yaml").write_text(text)
        return load_settings(tmp_path / "settings.yaml")

    return load


def test_an_entry_applies_to_its_site_alone(settings_from):
    settings = settings_from(
        "tags: [apt]\nflagging: {daily_budget: 5}\nhistory: {limit: 7}\nsites:\n"
        "- {name: StackOverflow.com, tags: Python, flagging.agreement: 0.6, history.fill: no}\n"
        "- askubuntu\n- {name: beer, tags: []}"
    )
    assert settings.sites == ["stackoverflow", "askubuntu", "beer"]
    own, plain, whole = map(settings.for_site, ["stackoverflow", "askubuntu", "alcohol"])
    assert (own.tags, plain.tags, whole.tags) == (["python"], ["apt"], [])
    assert (own.flagging.agreement, own.flagging.daily_budget) == (0.6, None)
    assert (whole.flagging.agreement, whole.flagging.daily_budget) == (0.7, 5)
    assert (own.history.fill, own.history.limit, plain.history.fill) == (False, 7, True)
    assert pickle.loads(pickle.dumps(settings)).for_site("stackoverflow") == own


def test_options_and_the_environment_keep_an_entry_but_tag_replaces_its_tags(
    settings_from, monkeypatch
):
    monkeypatch.setenv("ASKEDBEFORE_SITES", "superuser stackoverflow")
    settings = settings_from("sites: [{name: stackoverflow, tags: [c], history.limit: 7}]")
    assert settings.sites == ["superuser", "stackoverflow"]
    tagged = settings.with_options(tags=["r"]).for_site("stackoverflow")
    assert (tagged.tags, tagged.history.limit) == (["r"], 7)
    assert settings.with_options(["stackoverflow"]).for_site("stackoverflow").tags == ["c"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[{tags: [c]}]", "sites: give each entry one name"),
        ("[{stackoverflow: {tags: [c]}}]", "sites: give each entry one name"),
        ("{stackoverflow: {tags: [c]}}", "sites: give each entry one name"),
        ("[{name: Stack Overflow}]", "sites: 'Stack Overflow' is not a site"),
        ("[{name: beer, tags: [c]}, alcohol]", "sites: alcohol is listed twice"),
        ("[{name: a, tag: [c]}]", "tag is not a setting of the entry for a. Did you mean tags?"),
        ("[{name: a, polling: {}}]", "polling is not a setting of the entry for a."),
        ("[{name: a, history.limt: 1}]", "Did you mean history.limit?"),
        ("[{name: a, history.months: 1}]", "history.months is no longer a setting."),
        ("[{name: a, flagging: {agreement: 70}}]", "sites.a.flagging.agreement: "),
        ("[{name: a, tags: [c*]}]", "sites.a.tags: 'c*' is not a tag"),
        ("[{name: a, sign_in: {reputation: 5}}]", "sites.a.sign_in: a rule on who may enter"),
    ],
)
def test_a_wrong_entry_is_refused_by_name(settings_from, text, complaint):
    with pytest.raises(UserError) as refusal:
        settings_from(f"sites: {text}")
    assert complaint in str(refusal.value)


def test_the_examples_entry_names_every_setting_and_works_once_uncommented(settings_from):
    example = (ROOT / "config.example.yaml").read_text().split("#   sites:")[1]
    entry = example.split("\nsites: []")[0].replace("\n#  ", "\n")
    settings = settings_from(f"{SIGN_IN}sites:{entry}")
    assert settings.entries["stackoverflow"].model_fields_set == SiteEntry.model_fields.keys()


def test_chat_reviewers_count_only_on_the_sites_own_server():
    settings = Settings(sites=[{"name": "stackoverflow", "reviewers": [5]}])
    rooms = ["https://chat.stackoverflow.com/rooms/6", "https://chat.stackexchange.com/rooms/6"]
    assert [settings.site_reviewers("stackoverflow", room) for room in rooms] == [[5], []]


def test_each_site_admits_by_its_own_rules(settings_from):
    entry = "{name: a, sign_in: {reputation: 3000, accounts: [2], moderators: no}}"
    settings = settings_from(f"{SIGN_IN}sites: [{entry}, b]")

    def sites_of(account_id, reputation=1, is_moderator=False):
        profile = Profile(
            account_id=account_id, name="Ann", reputation=reputation, is_moderator=is_moderator
        )
        reviewer = admit(settings, ["a", "b"], {"a": profile, "b": profile}, None)
        return reviewer and reviewer.sites

    assert (sites_of(1), sites_of(2), sites_of(3)) == (("a", "b"), ("a",), None)
    assert (sites_of(3, 3000), sites_of(3, is_moderator=True)) == (("a",), ("b",))


def test_import_and_status_follow_the_entry(bot, database, tmp_path):
    asked = [question(1, 9, tags=("dpkg",)), question(2, 8, tags=("apt",)), question(3, 7)]
    dump = write_dump(tmp_path / "dump", asked, [closure(2, 1, 7)])
    entry = f"{{name: {SITE}, tags: [apt], flagging: {{daily_budget: 3}}, reviewers: [5]}}"
    settings = {"sites": [yaml.safe_load(entry)], "tags": ["boot"]}
    assert bot("import", dump, "--site", SITE, **settings).code == 0
    assert rows(database, "SELECT id FROM questions ORDER BY id") == [(1,), (2,)]
    report = json.loads(bot("status", "--json", **settings).out)["sites"][SITE]
    assert (report["tags"], report["flagging"]["daily_budget"]) == (["apt"], 3)
    text = bot("status", **settings).out
    assert "tags     apt" in text
    assert "in chat: moderators, room owners, user 5" in text


def test_status_names_a_site_that_is_not_stored_yet(bot, load):
    settings = {"sites": [SITE, "superuser"]}
    load([question(1, 9)])
    report = json.loads(bot("status", "--json", **settings).out)
    assert (list(report["sites"]), report["not_stored"]) == ([SITE], ["superuser"])
    assert "\nsuperuser\n  stored   nothing yet" in bot("status", **settings).out
