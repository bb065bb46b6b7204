"""Nobody gets in, and nothing leaks."""

import os
import stat

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy.exc import OperationalError

from bot.app import open_app
from bot.config import Settings
from bot.domain import Key
from bot.errors import UserError
from bot.jobs.backup import restore
from bot.redacting import public_address, without_keys
from bot.reporting import Reporter
from bot.services.accounts.personal_tokens import make_token, token_owner
from bot.services.accounts.reviewers import operator
from bot.services.canonicals.list_sources import import_from
from bot.serving import serve_on_loopback
from bot.store.engine.database import open_database
from bot.store.operating import key_values
from bot.web.app import create_app
from tests.helpers.proxy import free_ports, https_proxy
from tests.helpers.sites import SITE, question


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_restore_brings_no_token_back(app, bot, load, tmp_path):
    load([question(1)])
    token = make_token(app, operator(app), "revoked since")
    assert bot("backup", tmp_path / "backup.zip").code == 0
    with open_app(app.settings, tmp_path / "restored") as restored:
        restore(restored.database, restored.data, tmp_path / "backup.zip", Reporter())
        assert token_owner(app, token)
        assert token_owner(restored, token) is None


@pytest.mark.parametrize(
    "header",
    ["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "CF-Connecting-IP"],
)
def test_without_sign_in_a_proxys_visitor_is_a_stranger(app, load, header):
    load([question(1)])
    with serve_on_loopback(create_app(app)) as address:
        direct, page, change, metrics, health = (
            requests.request(verb, address + path, headers=headers, timeout=60)
            for verb, path, headers in [
                ("GET", "/tokens", {}),
                ("GET", "/tokens", {header: "192.0.2.1"}),
                ("POST", "/tokens", {header: "192.0.2.1"}),
                ("GET", "/metrics", {header: "192.0.2.1"}),
                ("GET", "/healthz", {header: "192.0.2.1"}),
            ]
        )
    assert [one.status_code for one in (direct, page, change, metrics)] == [200, 403, 403, 401]
    assert "sign_in.client_id" in page.text
    assert SITE not in page.text + health.text


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_the_manuals_proxy_lets_nobody_in_without_sign_in(app, tmp_path):
    port, pages_port = free_ports(2)
    with serve_on_loopback(create_app(app), pages_port), https_proxy(tmp_path, port, pages_port):
        reply = requests.get(f"https://127.0.0.1:{port}/", verify=False, timeout=60)
    assert reply.status_code == 403


def test_a_proxy_that_adds_no_header_is_known_by_its_protocol(app):
    client = create_app(app).test_client()
    assert client.get("/", environ_overrides={"SERVER_PROTOCOL": "HTTP/1.0"}).status_code == 403


def test_only_its_owner_can_read_a_new_data_folder_or_a_backup(usual_umask, bot, load, tmp_path):
    with open_app(Settings(), tmp_path / "new") as app:
        create_app(app)
        assert mode(app.data) == 0o700
        assert [mode(file) for file in app.data.glob("askedbefore.db*[bml]")] == [0o600] * 2
        assert mode(app.data / "askedbefore.db") == 0o600
    load([question(1)])
    bot("backup", folder := tmp_path / "backups")
    assert [mode(one) for one in (folder, *folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o660, 0o660)])
def test_a_database_that_everyone_could_read_is_closed_to_them(tmp_path, before, after):
    url = f"sqlite:///{tmp_path}/old.db"
    with open_database(url):
        files = [tmp_path / f"old.db{ending}" for ending in ("", "-wal", "-shm")]
        for file in files:
            file.chmod(before)
        with open_database(url):
            assert [mode(file) for file in files] == [after] * 3


def test_a_failed_statement_quotes_no_value(database):
    with pytest.raises(OperationalError) as failed, database.write() as connection:
        connection.exec_driver_sql("DROP TABLE memos")
        key_values.put(connection, Key("web secret"), "hunter2")
    assert "hunter2" not in str(failed.value)


@pytest.mark.parametrize("name", ["api.url", "chat.url", "sign_in.url", "web.public_url"])
@pytest.mark.parametrize("address", ["http://me:hunter2@127.0.0.1", "http://127.0.0.1?key=hunter2"])
def test_an_address_that_is_shown_may_hold_no_secret(bot, name, address):
    section, setting = name.split(".")
    outcome = bot("status", **{section: {setting: address}})
    assert (outcome.code, name in outcome.err, "hunter2" in outcome.err) == (1, True, False)


@pytest.mark.parametrize("follow", [False, True])
def test_a_list_that_cannot_be_read_is_named_without_its_secrets(app, live, follow):
    (deaf,) = free_ports(1)
    for root in (live.url, f"http://127.0.0.1:{deaf}"):
        address = f"{root}/missing?token=hunter2".replace("//", "//me:hunter2@")
        with pytest.raises(UserError, match=f"Can't read {root}/missing: ") as failed:
            import_from(app, SITE, address, None, follow, Reporter())
        assert "hunter2" not in str(failed.value)


def test_an_address_given_for_a_file_is_named_without_its_password(bot, live):
    outcome = bot("restore", f"{live.url}/backup.zip".replace("//", "//me:hunter2@"))
    assert (outcome.code, "backup.zip" in outcome.err, "hunter2" in outcome.err) == (1, True, False)


@settings(derandomize=True, deadline=None)
@given(st.text("ab1:/?#@ %", max_size=8), st.sampled_from(["", "?key=hunter2", "#hunter2"]))
def test_no_password_is_left_in_an_address(rest, ending):
    address = f"https://me:hunter2{rest}@example.org:8443/lists/a.json{ending}"
    assert public_address(address) == "https://example.org:8443/lists/a.json"


def test_an_ordinary_text_keeps_its_words():
    for address in ("https://example.org/@me/a:b", "http://[::1]:80/@me", "http://a:80/@me"):
        assert public_address(address) == address
    assert without_keys("Both run ollama on x86.", ["ollama", "x"]) == "Both run ollama on x86."
