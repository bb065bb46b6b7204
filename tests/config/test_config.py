import pytest
import yaml

from bot.config import DestinationSettings, Section, Settings, load_settings
from bot.errors import UserError
from bot.sites import question_in_url, site_host, site_name
from tests.helpers.sites import ROOT

EXAMPLE = ROOT / "config.example.yaml"


@pytest.fixture
def settings_from(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "config.yaml")

    return load


def test_the_example_names_every_setting_with_its_default():
    written = yaml.safe_load(EXAMPLE.read_text())
    assert written.keys() == Settings.model_fields.keys()
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            assert written[name].keys() == type(field.default).model_fields.keys()
    assert load_settings(EXAMPLE).model_dump() == Settings().model_dump()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("poling: {}", "poling is not a setting. Did you mean polling?"),
        ("api:\n  kye: x", "api.kye is not a setting. Did you mean api.key?"),
        ("_env_file: x", "_env_file is not a setting"),
        ("web:\n  port: eighty", "web.port: "),
        ("flagging:\n  agreement: 40", "flagging.agreement: "),
        ("flagging:\n  precision: 0.4", "flagging.precision is no longer a setting"),
        ("sites: [{name: a, flagging.precision: 0.4}]", "sites.a.flagging.precision is no longer"),
        ("model:\n  device: gpu", "model.device: "),
        ("api: fast", "api: should be a section"),
        ("api:\n  url: http://api.example.org", "api.url: must begin with https"),
        ("chat:\n  room: 5", "a room needs chat.email and chat.password"),
        ("announce: {a: {room: 5}}", "announce.a: a room needs chat.email"),
        ("announce: {a: {tags: apt}}", "announce.a: needs either a room or a webhook"),
        ("announce: {a: {room: 5, treshold: 0.5}}", "Did you mean announce.a.threshold?"),
        ("announce: {a: {room: 5, threshold: 50}}", "announce.a.threshold: "),
        ("announce: {a: {room: 5, delay_minutes: 1440}}", "announce.a.delay_minutes: "),
        ("announce: {a: {room: 5, shape: slack}}", "shape is not for a room"),
        ("announce: {a: {room: 5, hourly_cap: 1, digest_hours: 1}}", "not both"),
        ("announce: {a: {room: 5, chat_url: 'https://a.example'}}", "needed together"),
        ("announce: {My-Room: {room: 5}}", "announce.My-Room: name it with lower-case"),
        ("announce: [{room: 5}]", "announce: should hold names"),
        ("chat: {room: 5, cookies: a=b}\nannounce: {a: {room: 5}}", "are the same room"),
        ("polling:\n  interval_seconds: 5", "polling.interval_seconds: "),
        ("sites: [ask ubuntu]", "sites: 'ask ubuntu' is not a site"),
        ("sites: Ask Ubuntu", "sites: 'Ask Ubuntu' is not a site"),
        ("sites: travel, stack overflow", "sites: 'stack overflow' is not a site"),
        ("sites: Graphic Design", "sites: 'Graphic Design' is not a site"),
        ("tags: [apt, python*]", "tags: 'python*' is not a tag"),
        ("web.port: 1\nweb: {port: 2}", "sets web twice (line 2)"),
        ("web: {port: 1}\nweb.port: 2", "sets web.port twice (line 2)"),
        ("api.kye: x", "api.kye is not a setting. Did you mean api.key?"),
        ("web: {port: 1}\nweb: {port: 2}", "sets web twice (line 2)"),
        ("- askubuntu", "should hold `name: value` lines"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(settings_from, text, complaint):
    with pytest.raises(UserError) as refusal:
        settings_from(text)
    assert complaint in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "announce: {a: {webhook: hooks.example/hunter2}}",
        "announce: {a: {webhook: 'http://hooks.example/hunter2'}}",
        "announce: {a: 'https://hooks.example/hunter2'}",
        "chat:\n  password: [hunter2]",
        "chat:\n  password: hunter2: x",
        "chat:\n  pw: hunter2",
    ],
)
def test_a_refusal_never_repeats_a_secret(settings_from, text):
    with pytest.raises(UserError) as refusal:
        settings_from(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_it_was_typed(settings_from, encoding):
    text = "sites: AskUbuntu.com\r\ntags: [18.10, no]\r\napi:\r\nchat:\r\n  password: 0123\r\n"
    settings = settings_from(text, encoding)
    assert (settings.sites, settings.tags) == (["askubuntu"], ["18.10", "no"])
    assert settings.chat.password.get_secret_value() == "0123"


def test_the_environment_overrides_one_setting_of_a_section(settings_from, monkeypatch):
    monkeypatch.setenv("ASKEDBEFORE_API__KEY", "1e3")
    api = settings_from("api:\n  key: old\n  timeout_seconds: 7").api
    assert (api.key.get_secret_value(), api.timeout_seconds) == ("1e3", 7)


@pytest.mark.parametrize(
    ("given", "name", "host"),
    [
        ("askubuntu", "askubuntu", "askubuntu.com"),
        (" https://www.AskUbuntu.com/questions/1/x ", "askubuntu", "askubuntu.com"),
        ("travel.stackexchange.com", "travel", "travel.stackexchange.com"),
        ("apple.meta", "apple.meta", "apple.meta.stackexchange.com"),
        ("ru.stackoverflow.com/", "ru.stackoverflow", "ru.stackoverflow.com"),
        ("meta.stackexchange.com", "meta", "meta.stackexchange.com"),
        ("mathoverflow", "mathoverflow.net", "mathoverflow.net"),
    ],
)
def test_a_site_has_one_name_however_it_is_given(given, name, host):
    assert (site_name(given), site_host(name)) == (name, host)


@pytest.mark.parametrize(
    ("url", "id_"),
    [
        ("https://askubuntu.com/questions/12/a-title?x=1#3", 12),
        ("askubuntu.com/q/12/345", 12),
        ("/questions/12", 12),
        ("https://superuser.com/questions/12", None),
        ("https://askubuntu.com/a/12", None),
        ("https://askubuntu.com/questions/tagged/apt", None),
    ],
)
def test_only_this_sites_question_urls_give_an_id(url, id_):
    assert question_in_url("askubuntu", url) == id_


def test_a_removed_setting_is_told_what_became_of_it(settings_from):
    with pytest.raises(UserError, match=r"recalibrate is no longer a setting\. .* Remove it\.$"):
        settings_from("training:\n  recalibrate: false")


def test_a_misspelt_environment_variable_is_refused(monkeypatch):
    monkeypatch.setenv("ASKEDBEFORE_API_KEY", "x")
    with pytest.raises(UserError, match="ASKEDBEFORE_API_KEY is not a setting"):
        load_settings(None)


def test_the_examples_destinations_work_once_uncommented(settings_from):
    section = EXAMPLE.read_text().split("\nannounce:")[1].split("\n\n")[0].replace("\n  # ", "\n  ")
    announce = settings_from(f"chat: {{email: a, password: b}}\nannounce:{section}").announce
    named = announce["apt_room"].model_fields_set | announce["team"].model_fields_set
    assert named == DestinationSettings.model_fields.keys()


def test_a_webhooks_address_can_come_from_the_environment(settings_from, monkeypatch):
    monkeypatch.setenv("ASKEDBEFORE_ANNOUNCE__THE_TEAM__WEBHOOK", "https://a.example/Hunter2/")
    settings = settings_from("announce:\n  the_team:\n    shape: slack")
    team = settings.announce["the_team"]
    assert (team.webhook.get_secret_value(), team.shape) == ("https://a.example/Hunter2/", "slack")
    assert "Hunter2" not in repr(settings)


def test_cookies_and_reviewers_stay_on_their_own_chat_server(settings_from):
    settings = settings_from(
        "chat: {email: a, password: b, cookies: c=d, reviewers: 1}\nannounce:\n"
        "  here: {room: 5, reviewers: 2}\n"
        "  there: {room: 5, reviewers: 3,"
        " chat_url: 'https://a.example', login_url: 'https://a.example'}"
    )
    here, there = (one.chat(settings.chat) for one in settings.announce.values())
    assert (here.reviewers, bool(here.cookies)) == ([1, 2], True)
    assert (there.reviewers, there.cookies, there.url) == ([3], None, "https://a.example")


@pytest.mark.parametrize("form", ["{} {}", "{},{}", '["{}", "{}"]'])
def test_a_list_in_the_environment_is_read_as_people_type_it(monkeypatch, form):
    monkeypatch.setenv("ASKEDBEFORE_SITES", form.format("askubuntu", "superuser.com"))
    monkeypatch.setenv("ASKEDBEFORE_CHAT__REVIEWERS", form.format(12, 34))
    settings = load_settings(None)
    assert (settings.sites, settings.chat.reviewers) == (["askubuntu", "superuser"], [12, 34])


def test_a_site_that_is_named_twice_is_watched_once(settings_from, monkeypatch):
    assert settings_from("sites: [askubuntu, beer, askubuntu.com]").sites == ["askubuntu", "beer"]
    monkeypatch.setenv("ASKEDBEFORE_SITES", "superuser superuser")
    assert load_settings(None).sites == ["superuser"]


def test_a_choice_may_be_typed_in_any_case(settings_from):
    logging = settings_from("logging: {level: DEBUG, format: JSON}").logging
    assert (logging.level, logging.format) == ("debug", "json")


def test_a_setting_may_be_written_with_dots(settings_from):
    dotted = "web.port: 1\nweb: {daily_writes: 2}\nannounce:\n  a.webhook: https://a.example"
    nested = "web: {port: 1, daily_writes: 2}\nannounce: {a: {webhook: 'https://a.example'}}"
    assert settings_from(dotted) == settings_from(nested) != Settings()


def test_one_item_of_a_list_may_hold_several_tags(settings_from):
    assert settings_from("tags:\n- apt, dpkg\n- '[grub]'").tags == ["apt", "dpkg", "grub"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("api: &own {key: *own}", "inside its own anchor"),
        pytest.param("sites: " + "[" * 600 + "]" * 600, "too many brackets", id="deep"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "over 100,000 values",
            id="doubling",
        ),
        ("api: {{key}}", "no setting's name at line 1"),
    ],
)
def test_a_file_that_never_ends_or_has_no_name_for_a_value_is_refused(tmp_path, text, said):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UserError, match=said):
        load_settings(tmp_path / "config.yaml")


def test_an_address_on_stack_overflows_beta_is_that_sites():
    address = "https://beta.stackoverflow.com/questions/12/a-title"
    assert (site_name(address), question_in_url("stackoverflow", address)) == ("stackoverflow", 12)
    assert question_in_url("askubuntu", address) is None
