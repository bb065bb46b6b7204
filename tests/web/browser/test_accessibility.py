"""axe-core finds nothing serious on any page, on a laptop in light colours or a phone in dark."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from flask import template_rendered

from bot.domain import Proposal
from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.sandbox import MODERATOR
from bot.services.accounts.reviewers import operator
from bot.services.canonicals.lists import import_lists
from bot.store.content import links
from bot.store.review import audits, proposals
from bot.web.app import create_app
from tests.helpers.browser import settle, sign_in, watched_page
from tests.helpers.sites import NOW, ROOT, SITE, closure, question
from tests.helpers.visitor import path_of, sign_in_settings

SCREENS = {"laptop": (1280, 720, "light"), "phone": (360, 740, "dark")}
# For pages that need parameters, or show much else with them.
QUERIES = {
    "canonicals.page": [{}, {"list": "canon"}, {"edit": 2}, {"tab": "lists"}, {"tab": "closures"}],
    "queue.page": [{}, {"state": "all"}],
    "review.page": [{"target": 1}, {"target": 1, "tab": "topics", "topic": 1}],
    "search.for_target": [{"q": "question"}],
    "search.page": [{"q": "question"}, {"q": "askubuntu.com/q/10"}],
}
BODY = (
    '<p>See <a href="/q/1">this</a>, <kbd>Tab</kbd> and <code>ls</code>.</p><h2>Tried</h2>'
    f"<blockquote>An error</blockquote><pre><code>{'a long line of a log ' * 20}</code></pre>"
    '<a href="https://i.sstatic.net/a.png"><img src="https://i.sstatic.net/a.png"></a>'
    "<ul><li>One</li></ul><table><tr><th>Name</th></tr><tr><td>Value</td></tr></table>"
)


@pytest.fixture
def address(app, live, database, ask, ask_on_other_site, serve, signed_in):
    """Of two sites, with something on every page."""
    ask(10, 0.9, targets=(1, 2, 5), body=BODY, tags=("apt", "dpkg"), author="Ann", author_id=7)
    ask(11, 0.8)
    ask(12, closed_at=NOW)
    for id_ in (20, 21, 22):
        ask(id_, days_ago=50, match={"live": False})
    ask_on_other_site(question(10, 0.01), 0.7)
    with database.write() as connection:
        links.save(connection, SITE, [closure(12, 1)], NOW)
        proposals.save(connection, SITE, [10], [Proposal(10, 2, 1, NOW, "Bo")])
        pairs = [audits.AuditedPair(place, 10, place, 0.9, True) for place in (1, 2)]
        audits.add_pairs(connection, audits.add(connection, SITE, "m", "Bo"), pairs)
    import_lists(app, operator(app), SITE, b"https://askubuntu.com/q/1", "canon.txt")
    index_site(app, SITE, Reporter())
    person = signed_in(MODERATOR, serve(sign_in=sign_in_settings(live)))
    for path, button, typed in (
        (f"/review/{SITE}/11", "Post the comment", {}),
        (f"/review/{SITE}/20", "Duplicate", {}),
        (f"/review/{SITE}/21", "Skip", {}),
        ("/canonicals", "Pin", {"question": "2"}),
        ("/topics", "Group again", {}),
        ("/tokens", "Make a token", {"name": "My script"}),
    ):
        assert not person.press(person.get(path), button, **typed).alert
    return person.address


def every_path(app):
    routes = create_app(app).url_map
    for rule in routes.iter_rules():
        if "GET" in rule.methods:
            for query in QUERIES.get(rule.endpoint, [{}]):
                yield path_of(routes, rule, **query)
    yield "/nowhere"


def is_a_page(page, path):
    """A check leads on to the address of its result."""
    reply = page.request.get(path, max_redirects=int(path.startswith("/search")))
    return "text/html" in reply.headers["content-type"] and "location" not in reply.headers


def faults(page, where):
    for screen, (width, height, colours) in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=colours)
        found = page.evaluate(
            "axe.run({ resultTypes: ['violations'] }).then(all => all.violations)"
        )
        for one in found:
            if one["impact"] in ("serious", "critical") or one["id"] == "page-has-heading-one":
                places = [node["target"] for node in one["nodes"]]
                yield f"{where}, {screen}: {one['id']} at {places}"
        if page.evaluate("document.documentElement.scrollWidth") > width:
            yield f"{where}, {screen}: it is wider than the screen"
        if page.locator("nav").evaluate_all("all => all.some(n => n.scrollWidth > n.clientWidth)"):
            yield f"{where}, {screen}: a tab is cut off"


@pytest.mark.slow
def test_no_page_or_dialog_has_a_serious_fault(browser, app, address):
    found, drawn, dialogs = [], set(), 0
    with (
        watched_page(browser, address) as page,
        template_rendered.connected_to(lambda _, template, **more: drawn.add(template.name)),
    ):
        page.clock.resume()  # axe has timers of its own.
        sign_in(page, "/", MODERATOR)
        for path in [path for path in dict.fromkeys(every_path(app)) if is_a_page(page, path)]:
            page.goto(path)
            settle(page)  # axe passes over a button that is still dimmed.
            page.evaluate(Axe().axe_script)
            found += faults(page, path)
            for dialog in page.locator("dialog").all():
                dialog.evaluate("dialog => dialog.showModal()")
                found += faults(page, f"{path}, #{dialog.get_attribute('id')}")
                page.keyboard.press("Escape")
                dialogs += 1
    assert (found, dialogs > 0) == ([], True)
    folder = ROOT / "bot" / "web" / "templates"
    pages = [one for one in folder.rglob("*.html") if "{% extends" in one.read_text("utf-8")]
    assert drawn >= {one.relative_to(folder).as_posix() for one in pages}
