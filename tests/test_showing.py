"""Post text stays text, in chat and on the page."""

import pytest
from lxml import html

from bot.domain import Match, Relation, Suggestion
from bot.jobs.announcement import MAX_LENGTH, announcement_text
from bot.stackexchange.chat import Chat
from bot.store import posts, results
from bot.web.app import create_app
from tests.support import NOW, SITE, question

HOSTILE = "@mod <script>x</script> **a**](https://evil.example) `b` ---c--- \\\n[d"


def match_of(asked, **changes):
    chances = dict.fromkeys(Relation, 0.25)
    suggestions = tuple(
        Suggestion(asked.id, target, target, relation, chances, 0.64, target == 1, False, None)
        for target, relation in enumerate(
            [Relation.DUPLICATE, Relation.DIRECT, Relation.ISOLATED], 1
        )
    )
    fields = {"calibrated": False, "searched_share": 0.03} | changes
    return Match(asked, NOW, "model", suggestions=suggestions, **fields)


def test_a_title_cannot_ping_or_break_the_message(live, tmp_path):
    text = announcement_text(SITE, match_of(question(9, 0, HOSTILE)), {1: question(1, 1, HOSTILE)})
    Chat(live.settings().chat, tmp_path / "cookies").send(text)
    shown = html.fromstring(live.sandbox.chat.messages(1)[0].html)
    assert shown.xpath("//a/@href") == [f"https://askubuntu.com/q/{id_}" for id_ in (9, 1, 2)]
    assert not {"@", "\n"} & set(text)
    for remark in ("64%", "not yet calibrated", "unanswered", "searched 3%", "CC BY-SA"):
        assert remark in text


@pytest.mark.parametrize("filler", ["word ", "*", "😀"])
def test_a_message_fits_one_line_of_chat(filler):
    asked, target = (question(id_, 0, filler * 150, author=filler * 30) for id_ in (79_000_000, 1))
    text = announcement_text("softwareengineering.meta", match_of(asked), {1: target})
    assert len(text.encode("utf-16-le")) / 2 <= MAX_LENGTH


@pytest.fixture
def client(load, workspace_for):
    load([question(id_, 5, HOSTILE) for id_ in (1, 2, 3)])
    workspace = workspace_for()
    asked = [question(9, 0, HOSTILE, author="<b>Ann</b>"), question(10, 0, "Shut", closed_at=NOW)]
    with workspace.database.write() as connection:
        posts.save_questions(connection, SITE, asked, NOW, imported=False)
        results.enter_live_queue(connection, SITE, [9, 10])
        for one in asked:
            results.save(connection, SITE, match_of(one), live=True)
    return create_app(workspace.database, workspace.settings).test_client()


def test_the_page_shows_open_questions_as_text_with_their_credit(client):
    page = html.fromstring(client.get("/").text)
    assert page.xpath("//h3/a/text()") == [HOSTILE]
    assert not page.xpath("//script | //b")
    for remark in ("<b>Ann</b>", "CC BY-SA", "Stack Exchange", "Searched 3%", "not yet calibrated"):
        assert remark in page.text_content()
    assert "Shut" in client.get("/?show=all").text


def test_the_page_answers_only_to_loopback_names(client):
    assert client.get("/", headers={"Host": "rebound.example"}).status_code == 400
