from playwright.sync_api import expect

from bot.store.content import links
from tests.helpers.browser import settle, watched_page
from tests.helpers.sites import NOW, OTHER, SITE, closure, question
from tests.helpers.visitor import HOSTILE_TITLE, Page

PASTED = "https://askubuntu.com/q/1\ntrigger: get <lock>\n77"


def test_a_list_is_imported_shown_everywhere_and_removed(operator, ask, database):
    with database.write() as connection:
        links.save(connection, SITE, [closure(2, 1, 49)], NOW)
    ask(10, targets=(1,), title="I can't get lock")
    page = operator.press(
        operator.get("/canonicals?tab=lists"), "Import", name=HOSTILE_TITLE, text=PASTED
    )
    assert "2 questions, 1 with triggers, 1 still to be fetched" in page.text

    for path in ("/", "/canonicals?tab=closures", f"/review/{SITE}/10"):
        page = operator.get(path)
        marks = page.all("//a[contains(@class, 'mark')][contains(@href, 'list=')]")
        assert marks and {mark.text for mark in marks} == {f"list: {HOSTILE_TITLE}"}
        assert not page.all("//main//img | //main//script")
    assert "trigger phrase “get <lock>”" in page.all("//*[@id='for']//li/text()")[0]

    page = operator.get(marks[0].get("href"))
    assert "Trigger: get <lock>" in page.text and "Question 77 not fetched" in page.text
    (download,) = page.all("//a[text()='text']/@href")
    assert "q/1  # Question 1\n" in operator.session.get(operator.address + download).text
    page = operator.press(page, "Remove this list")
    assert not page.all("//*[@id='lists'] | //main//img")
    assert "2 questions, 1 with triggers" in operator.press(page, "Restore").text
    assert "may be back already" in operator.press(page, "Restore").alert


def test_a_wrong_paste_comes_back_and_an_address_is_never_opened(operator, originals, live):
    form, before = operator.get("/canonicals?tab=lists"), len(live.sandbox.requests)
    address = f"{live.url}/2.3/sites"
    page = operator.press(form, "Import", text=f"1\n{address}")
    assert page.status == 400 and "line 2" in page.alert
    assert page.all("//textarea/text()") == [f"1\n{address}"]
    assert len(live.sandbox.requests) == before

    fields, files = dict(form.all("//form[@enctype]")[0].form_values()), {"file": ("a.txt", b"1")}
    sent = operator.session.post(f"{operator.address}/canonicals/{SITE}/lists", fields, files=files)
    assert "Imported the list “a”." in Page(sent).text


def test_a_list_draws_formulas_and_says_where_it_ends(operator, ask_on_other_site):
    ask_on_other_site(question(10, 1, r"Why is $\frac{1}{n}$ small?"), 0.6)
    lists = f"/canonicals?site={OTHER}"
    operator.press(operator.get(f"{lists}&tab=lists"), "Import", name="canon", text="10")
    assert operator.get(f"{lists}&list=canon").all("//a[@class='title']//mfrac")
    for path in (f"{lists}&tab=lists", f"{lists}&list=canon"):
        assert "This list ends before page 2" in operator.get(f"{path}&page=2").text


def test_a_list_may_be_larger_than_other_requests_and_one_too_large_is_told_so(operator, originals):
    def upload(path, megabytes):
        content = b"1\n#" + b" " * megabytes * 1_000_000
        return Page(operator.session.post(operator.address + path, fields, files={"file": content}))

    fields = dict(operator.get("/canonicals?tab=lists").all("//form[@enctype]")[0].form_values())
    assert "Imported the list" in upload(f"/canonicals/{SITE}/lists", 3).text
    assert "is over 10 MB" in upload(f"/canonicals/{SITE}/lists", 11).alert
    for page in (upload("/search", 3), upload(f"/canonicals/{SITE}/lists", 21)):
        assert page.status == 413 and page.all("//main") and "nothing was changed" in page.text


def test_a_browser_that_sends_far_too_much_is_shown_the_limit(
    browser, operator, originals, tmp_path
):
    (tmp_path / "Posts.xml").write_bytes(b" " * 40_000_000)
    with watched_page(browser, operator.address) as page:
        page.goto("/canonicals?tab=lists")
        page.set_input_files("[name=file]", tmp_path / "Posts.xml")
        settle(page)
        page.get_by_role("button", name="Import").click()
        expect(page.locator("main")).to_contain_text("nothing was changed")
