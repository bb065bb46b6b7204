import shutil
from contextlib import ExitStack

import pytest
from jinja2 import FileSystemBytecodeCache
from playwright.sync_api import sync_playwright

from bot.sandbox import PlayedSite
from bot.serving import serve_on_loopback
from bot.store.content import posts
from bot.web.app import create_app
from tests.helpers.programs import missing
from tests.helpers.sites import NOW, OTHER, answer, question
from tests.helpers.visitor import Visitor, sign_in_settings, store_match

_FEATURES_OFF = (
    # These build an address bar for each test, and a frame for each page, which doubles the cost.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "RenderDocument"),
    *("SpareRendererForSitePerProcess", "ProactivelySwapBrowsingInstance"),
    # From Playwright's own list, which this one replaces.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "ThirdPartyStoragePartitioning"),
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch"),
    *("LensOverlay", "AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect"),
)


@pytest.fixture(scope="session")
def browser():
    # The shell is Chromium without its windows and toolbars, and takes less time.
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        missing("Chromium")
    # No name resolves, so a link to the real site leads nowhere.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    lean = ["--disable-gpu", "--disable-smooth-scrolling", "--num-raster-threads=1"]
    lean.append(f"--disable-features={','.join(_FEATURES_OFF)}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline + lean)


@pytest.fixture(scope="session")
def _compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def serve(app_for, _compiled_templates):
    """Each call starts the pages anew, on the same data, and returns their address."""
    with ExitStack() as stack:

        def serve_(**sections):
            app = app_for(**sections)
            pages = create_app(app)
            pages.jinja_env.bytecode_cache = _compiled_templates
            return stack.enter_context(serve_on_loopback(pages))

        yield serve_


@pytest.fixture
def originals(live, load):
    """Questions 1 to 5, on the site and stored. The last has no answer."""
    stored = [question(id_, 100) for id_ in range(1, 6)]
    stored += [answer(100 + id_, id_, 99, f"<p>Answer to {id_}.</p>") for id_ in range(1, 5)]
    live.add(*stored)
    load(stored)


@pytest.fixture
def ask(live, database, originals):
    """Puts a question on the site, and stores it as matched."""

    def ask_(id_, confidence=0.6, targets=(1, 2, 3), days_ago=0.01, title=None, match=(), **fields):
        asked = question(id_, days_ago, title, **fields)
        live.add(asked)
        store_match(database, asked, targets, confidence, **dict(match))

    return ask_


@pytest.fixture
def ask_on_other_site(live, database):
    """A second site, whose answered questions 1 to 3 have other titles than the first site's."""
    older = [question(id_, 100, f"Older {id_}") for id_ in (1, 2, 3)]
    answers = [answer(100 + one.id, one.id, 99) for one in older]
    site = live.sandbox.sites[OTHER] = PlayedSite(OTHER, older, answers)
    store_match(database, older[0], (), site=OTHER, live=False)
    with database.write() as connection:
        posts.save_questions(connection, OTHER, older, NOW, imported=True)
        posts.save_answers(connection, OTHER, answers, NOW)

    def ask_(asked, confidence, targets=(1, 2), **match):
        site.add(asked)
        store_match(database, asked, targets, confidence, site=OTHER, **match)

    return ask_


@pytest.fixture
def operator(serve):
    return Visitor(serve())


@pytest.fixture
def signed_in(live, serve):
    def visitor(person, address=None, **sections):
        rules = sign_in_settings(live, **sections.pop("sign_in", {"reputation": 3000}))
        one = Visitor(address or serve(sign_in=rules, **sections))
        assert one.sign_in(person).status == 200
        return one

    return visitor
