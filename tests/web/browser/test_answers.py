from playwright.sync_api import expect

from bot.store.content import posts
from tests.helpers.browser import press, watched_page
from tests.helpers.sites import NOW, SITE, answer

FIX = "If the fan is loud, clean the fan and its vents, which fill with dust over the years of use."


def test_the_passage_is_in_sight_and_keys_bring_the_other_answers_and_the_next_target(
    live, ask, database, serve, browser
):
    filler = "<p>Some history of computers, which goes on for long and matters to nobody.</p>" * 20
    long = answer(110, 1, 98, f"{filler}<p>{FIX}</p>{filler}")
    live.add(long)
    with database.write() as connection:
        posts.save_answers(connection, SITE, [long], NOW)
    ask(10, title="How do I clean a loud fan?")
    with watched_page(browser, serve()) as page:
        page.goto("/review")
        expect(page.locator("mark", has_text=FIX)).to_be_in_viewport(ratio=0.99)
        expect(page.get_by_text("Answer to 1.")).to_be_hidden()
        page.keyboard.press("m")
        expect(page.get_by_text("Answer to 1.")).to_be_in_viewport()
        assert press(page, "Shift+W") == ["How do I clean a loud fan?"]
        expect(page.locator("#target h1")).to_have_text("Question 2")
