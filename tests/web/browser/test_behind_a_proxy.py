"""`bot serve` on PostgreSQL behind nginx, set up from the examples in docs/getting-started.md."""

import os
import sys

import pytest
import yaml
from playwright.sync_api import expect

from bot.sandbox import CLIENT_ID, CLIENT_SECRET, CURATOR
from bot.sandbox.people import KEY
from tests.helpers.browser import press, settle, sign_in, watched_page
from tests.helpers.proxy import example, free_ports, https_proxy, listening
from tests.helpers.sites import rows


@pytest.fixture
def address(live, database_url, data, tmp_path):
    port, pages_port = free_ports(2)
    settings = yaml.safe_load(example("yaml"))
    settings["web"] |= {"public_url": f"https://127.0.0.1:{port}", "port": pages_port}
    settings["sign_in"] |= {"url": live.url, "client_id": CLIENT_ID}
    settings["api"] = {"url": live.values()["api"]["url"]}
    (config := tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    secrets = {
        "ASKEDBEFORE_API__KEY": KEY,
        "ASKEDBEFORE_SIGN_IN__CLIENT_SECRET": CLIENT_SECRET,
        "ASKEDBEFORE_DATABASE_URL": database_url,
    }
    serve = [sys.executable, "-m", "bot", "--config", config, "--data", data, "serve"]
    with (
        https_proxy(tmp_path, port, pages_port),
        listening(serve, pages_port, env=os.environ | secrets),
    ):
        yield settings["web"]["public_url"]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_curator_signs_in_and_reviews(browser, live, database, ask, address):
    ask(10, 0.9)
    ask(11, 0.8)
    with watched_page(browser, address, ignore_https_errors=True) as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        sign_in(page, "/?age=7")
        assert page.url == f"{address}/?age=7"
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)

        assert press(page, "n") == ["Question 10"]
        assert press(page, "Shift+F") == ["Question 11"]
        press(page, "w")
        assert [(one.question_id, one.by) for one in live.sandbox.flags] == [(10, CURATOR)]
        verdicts = "SELECT question_id, verdict FROM verdicts ORDER BY 1"
        assert rows(database, verdicts) == [(10, "duplicate"), (11, "wrong")]

        # The link back from a refusal is made only if the proxy has passed the host on.
        page.locator("[name=decision]").evaluate("field => field.value = 999")
        press(page, "u")
        expect(page.get_by_role("alert")).to_contain_text("nothing was undone")
        page.get_by_role("link", name="Go back").click()
        settle(page)
        page.locator(".who summary").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in with Stack Exchange")).to_be_visible()
        assert all(url.startswith((f"{address}/", f"{live.url}/")) for url in requested)
