"""A newcomer goes from the demo, through an audit, to a report."""

import re

import pytest
from playwright.sync_api import expect

from bot.stackexchange.dump import Dump
from tests.helpers.browser import press, settle, watched_page
from tests.helpers.sites import DEMO_SITE, read_all, wait_until


def click(page, role, name):
    settle(page)
    page.get_by_role(role, name=name).click()


@pytest.mark.slow
def test_from_the_demo_through_an_audit_to_a_report(browser, start):
    closures = read_all(Dump.open(DEMO_SITE))[1]
    duplicates = {(one.source_id, one.target_id) for one in closures if one.kind == "duplicate"}
    demo = start("demo")
    wait_until(lambda: demo.address or demo.exit_code is not None)
    assert f"Audit it at {demo.address}/report" in demo.output
    with watched_page(browser, demo.address) as page:
        page.goto("/")
        click(page, "link", "Report")
        expect(page.locator("#agreement")).to_contain_text("Agreement has not been measured")
        click(page, "button", "Start an audit")
        for place in range(1, 31):
            expect(page.locator("#place")).to_have_text(f"Pair {place} of 30")
            assert page.locator(".confidence").count() == 0
            notes = (page.locator(f"{card} > .note").inner_text() for card in ("#asked", "#target"))
            pair = tuple(int(re.search(r"#(\d+)", note)[1]) for note in notes)
            press(page, "d" if pair in duplicates else "w")

        sentence = page.locator(".lead").inner_text()
        assert re.fullmatch(
            r"Agreement is \d+%, and very likely between \d+% and \d+%: "
            r"at this setting you would get about \d+ a \w+, and agree with \d+ of ten\.",
            sentence,
        )
        click(page, "link", "Preview the room's messages")
        expect(page.locator("#messages li").first).to_contain_text("may be a duplicate of")
        click(page, "link", "Back to the report")
        click(page, "link", "As Markdown")
        expect(page.locator("body")).to_contain_text(f"**{sentence}**")
