"""The sandbox's room page, in which a newcomer tries the chat commands."""

from playwright.sync_api import expect

from tests.helpers.announcer import Announcer
from tests.helpers.browser import watched_page
from tests.helpers.sites import rows
from tests.helpers.visitor import HOSTILE_TITLE


def test_a_visitor_asks_and_gives_a_verdict(browser, live, app_for):
    announcer = Announcer(live, app_for).to(room=1)
    announcer.flag(10, title=HOSTILE_TITLE)
    announcer.deliver()
    with watched_page(browser, live.url) as page:
        page.goto("/rooms/1")
        messages = page.get_by_role("listitem")

        def send(answer):
            count = messages.count()
            page.keyboard.press("Enter")
            expect(messages).to_have_count(count + 1)
            announcer.listen()
            page.clock.run_for(1000)
            expect(messages.nth(count + 1)).to_contain_text(answer)

        page.get_by_role("button", name="dupes").click()
        send("1 likely duplicate is waiting")
        messages.first.get_by_role("button", name="Reply").click()
        page.keyboard.type("tp, <img src=x onerror=alert(1)>")
        send("@Visitor Recorded as a duplicate")
    assert rows(announcer.database, "SELECT verdict FROM verdicts") == [("duplicate",)]
