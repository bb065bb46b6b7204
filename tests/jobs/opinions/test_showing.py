"""An opinion is labelled, and its reason stays text, wherever it is shown."""

import csv
import json
import re
from dataclasses import replace

import pytest
from lxml import html
from markdown_it import MarkdownIt
from pydantic import SecretStr

from bot.announcing.announcement import Announcement, chat_message
from bot.announcing.markup import MAX_LENGTH
from bot.announcing.payloads import PAYLOAD_FORMATS
from bot.domain import Opinion, Relation
from bot.services.targets import MatchedQuestion, Target
from bot.serving import serve_on_loopback
from bot.stackexchange.webhook import Webhook
from bot.store.review import matches
from bot.web.app import create_app
from tests.helpers.sites import SITE, question
from tests.helpers.visitor import HOSTILE_TITLE, Visitor
from tests.jobs.opinions.language_model import error, says


@pytest.fixture
def announcement(database, match):
    def announcement_(reason, title="Question", site=SITE, id_=10):
        match(id_, title=title, author=title)
        with database.read() as connection:
            stored = matches.load(connection, SITE, [id_])[id_].match
        stored = replace(stored, calibrated=False, searched_share=0.03)
        opinion = Opinion(Relation.DUPLICATE, reason, "reader-1")
        older = question(1, 100, title, author=title)
        target = Target(older, stored.suggestions[0], opinion=opinion)
        matched = MatchedQuestion(site, stored, [target])
        return Announcement(matched, target, "https://duplicates.example.org")

    return announcement_


def test_the_pages_show_it_as_text_beside_its_own_pair(app, match, asker, model):
    match(10)
    model.reply = says("duplicate", HOSTILE_TITLE)
    asker().ask()
    with serve_on_loopback(create_app(app)) as address:
        paths = ["/", *(f"/review/{SITE}/10?target={id_}" for id_ in (1, 2))]
        queue, review, other = map(Visitor(address).get, paths)
    mark, *_ = queue.all("//*[@class='mark opinion']")
    assert (mark.text, mark.get("title")) == ("language model: duplicate", HOSTILE_TITLE)
    assert f"A language model says duplicate: {HOSTILE_TITLE}" in review.all(
        "//*[@id='for']//li/text()"
    )
    assert "The language model is reader-1" in review.text
    assert not review.all("//main//img | //main//script")
    assert "A language model says unrelated" in other.all("//*[@id='against']//li/text()")[0]


@pytest.mark.parametrize(
    ("reason", "cell"),
    [('=HYPERLINK("x")', '\'=HYPERLINK("x")'), ("\t-1, a;+b", "'-1, a;'+b"), ("a-b", "a-b")],
)
def test_export_has_it_and_no_cell_is_a_formula(bot, match, asker, model, reason, cell):
    match(10)
    model.reply = says("direct", reason)
    asker().ask()
    names = ("opinion_relation", "opinion_reason", "opinion_model")
    first, second, _ = map(json.loads, bot("export", "--site", SITE).out.splitlines())
    assert [first[name] for name in names] == ["direct", reason.strip(), "reader-1"]
    assert second["opinion_relation"] == "isolated"
    table = csv.DictReader(bot("export", "--site", SITE, "--format", "csv").out.splitlines())
    assert [row["opinion_reason"] for row in table] == [cell] * 3


def test_status_and_the_doctor_say_how_it_goes(bot, match, asker, model):
    assert "opinion" not in bot("status").out
    assert json.loads(bot("status", "--json").out)["second_opinion"] is None
    match(10)
    model.reply = error(401)
    asker().ask()
    on = {"second_opinion": model.settings(daily_cap=7)}
    report = json.loads(bot("status", "--json", **on).out)["second_opinion"]
    assert (report["asked_today"], report["daily_cap"], report["failing"]) == (1, 7, True)
    assert re.search(r"fail +opinion .*second_opinion\.key", bot("doctor", **on).out)
    model.reply = says()
    assert re.search(r"ok +opinion .*tells a plain duplicate", bot("doctor", **on).out)
    assert "Question" not in str(model.pairs()[1:])
    assert re.search(r"3 of today's 7 .*\n.*answered since.*HTTP 401", bot("status", **on).out)


def test_a_reason_pings_nobody_and_links_nowhere(announcement):
    one = announcement("@all <!here> **b** [x](https://evil.example) www.evil.example `c`\\")
    chat, digest = chat_message([one]), chat_message([one, one])
    discord = PAYLOAD_FORMATS["discord"].payload([one])["embeds"][0]["description"]
    slack = json.dumps(PAYLOAD_FORMATS["slack"].payload([one]), ensure_ascii=False)
    for text in (chat, digest, discord, slack, PAYLOAD_FORMATS["json"].payload([one])["text"]):
        assert "evil" in text
        assert not re.search(r"@|<!|://evil|www\.", text)
    for markdown in (chat, discord):
        shown = html.fromstring(MarkdownIt().render(markdown))
        assert "**b** [x](" in shown.text_content()
        assert len(shown.xpath("//a")) == 3


@pytest.mark.parametrize("filler", ["word ", "*", "😀", "<!"])
def test_the_longest_messages_still_fit(announcement, live, filler):
    longest = announcement((filler * 200)[:200], filler * 150, "softwareengineering.meta", 79**4)
    message = chat_message([longest])
    assert "language model says duplicate" in message
    assert len(message.encode("utf-16-le")) / 2 <= MAX_LENGTH
    for name, shape in PAYLOAD_FORMATS.items():
        hook = Webhook(name, SecretStr(f"{live.url}/hooks/{name}"), 30, None)
        hook.send(shape.payload([longest] * shape.capacity))
    assert live.sandbox.webhooks.received.keys() == PAYLOAD_FORMATS.keys()
