"""The search page, and searching for a review's target."""

from playwright.sync_api import expect

from bot.sandbox import CURATOR, MODERATOR
from tests.helpers.browser import press, watched_page
from tests.helpers.sites import SITE, question, rows
from tests.helpers.visitor import HOSTILE_TITLE, store_match

SWAP = "Make the swap file bigger"
ASKED = question(9001, 0.01, "I need more swap", tags=("swap",))


def test_a_result_becomes_the_target_with_one_key(indexed_history, database, serve, browser):
    store_match(database, ASKED, targets=(1, 4, 6))
    with watched_page(browser, serve()) as page:
        page.goto(f"/review/{SITE}/9001?target=1&tag=swap")
        assert press(page, "/") == [ASKED.title]
        box = page.get_by_label("Words to search for")
        expect(box).to_be_focused()
        page.keyboard.type("grow the swap file to 16 GB")
        press(page, "Enter")
        expect(page.locator(".results li").first).to_contain_text(SWAP)
        page.keyboard.press("1")  # Too soon to have read it.
        page.keyboard.press("/")
        expect(box).to_be_focused()
        box.blur()
        assert rows(database, "SELECT * FROM verdicts") == []
        press(page, "1")
        expect(page.locator("#target")).to_contain_text(SWAP)
        assert "tag=swap" in page.url
        assert rows(database, "SELECT target_id, verdict FROM verdicts") == [(25, "duplicate")]

        page.get_by_role("navigation", name="Pages").get_by_role("link", name="Search").click()
        box.fill(f"{HOSTILE_TITLE} swap")
        press(page, "Enter")
        expect(box).to_have_value(f"{HOSTILE_TITLE} swap")
        expect(page.get_by_role("link", name=SWAP)).to_be_visible()


def test_a_search_says_why_it_is_empty_and_minds_other_reviewers(
    indexed_history, database, signed_in
):
    store_match(database, ASKED, targets=(1, 4, 6))
    one = signed_in(CURATOR)
    assert "square brackets" in one.get("/search?q=[nothing]+swap").text
    exact, nonsense = (one.get(f"/search?q={words}") for words in ("swap+bigger", "asdkjhqwe"))
    assert ["No result holds" in page.text for page in (exact, nonsense)] == [False, True]
    assert [bool(page.all("//*[text()='exact words']")) for page in (exact, nonsense)] == [1, 0]
    refused = one.get("/search?q=???")
    assert refused.status == 400 and "Give some words" in refused.alert
    assert one.get("/search?site=superuser&q=swap").status == 404

    address = one.get(f"/review/{SITE}/9001?target=1").all("//a[@data-key='/']/@href")[0]
    other = signed_in(MODERATOR, one.address)
    other.press(other.get(f"/review/{SITE}/9001?target=1"), "Duplicate")
    assert "confirmed another original" in one.press(one.get(f"{address}&q=swap"), "1").alert
