"""Post text stays text, in every shape."""

import json
import re

import pytest
from lxml import html
from markdown_it import MarkdownIt
from pydantic import SecretStr

from bot.announcing.announcement import Announcement, announcement_text, chat_message
from bot.announcing.markup import MAX_LENGTH
from bot.announcing.payloads import PAYLOAD_FORMATS
from bot.domain import Listing, Match, Relation, Suggestion
from bot.sandbox.markdown import render_links
from bot.services.targets import MatchedQuestion, Target
from bot.stackexchange.chat.account import ChatAccount
from bot.stackexchange.chat.room import Chat
from bot.stackexchange.webhook import Webhook
from tests.helpers.sites import NOW, SITE, answer, question

HOSTILE = "@mod <script>x</script> **a**](https://evil.example) `b` ---c--- \\\n[d"
PINGS = [
    HOSTILE,
    "@everyone @here <!channel> <@U1> <#C1>",
    "<https://evil.example|x> www.evil.example",
    "evil.example/x ||a|| ~~b~~ _c_ [tag:d]\\",
]
PUBLIC_URL = "https://duplicates.example.org"
LINKS = [f"https://askubuntu.com/q/{id_}" for id_ in (9, 1)]
LINKS += ["https://askubuntu.com/a/5", f"{PUBLIC_URL}/review/{SITE}/9"]


def match_of(asked):
    chances = dict(zip(Relation, (0.81, 0.1, 0.05, 0.04), strict=True))
    relations = [Relation.DUPLICATE, Relation.DIRECT, Relation.ISOLATED]
    suggestions = tuple(
        Suggestion(asked.id, target, target, relation, chances, 0.64, target == 1, False, None)
        for target, relation in enumerate(relations, 1)
    )
    return Match(asked, NOW, "model", False, 0.03, suggestions)


def about(match, questions, site=SITE, public_url=None, **of_targets):
    views = zip(questions, match.suggestions, strict=False)
    targets = [Target(*pair, **of_targets) for pair in views]
    return Announcement(MatchedQuestion(site, match, targets), targets[0], public_url)


def announcement(text, site=SITE, id_=9):
    asked, target = (question(one, 0, text, author=text, tags=(text,)) for one in (id_, 1))
    of_the_target = {"listings": (Listing(text),), "answer": answer(5, 1), "passage": text}
    return about(match_of(asked), [target], site, PUBLIC_URL, **of_the_target)


def is_harmless(text):
    ours = "|".join(map(re.escape, LINKS))
    return not re.search(r"@|<[!#]|://|www\.|evil\.example/", re.sub(ours, "", text))


def test_a_title_cannot_ping_or_break_the_message(live, tmp_path):
    targets = [question(id_, 1, HOSTILE) for id_ in (1, 2, 3)]
    text = announcement_text(about(match_of(question(9, 0, HOSTILE)), targets))
    settings = live.settings().chat
    Chat(settings, ChatAccount(settings, tmp_path / "cookies")).send(text)
    shown = html.fromstring(live.sandbox.chat.messages(1)[0].html)
    assert shown.xpath("//a/@href") == [f"https://askubuntu.com/q/{id_}" for id_ in (9, 1, 2)]
    assert not {"@", "\n"} & set(text)
    for remark in ("(81%", "unanswered", "searched 3%", "CC BY-SA"):
        assert remark in text


@pytest.mark.parametrize(
    "title",
    ["apt --fix-broken", "a ---b--- ----", "cd C:\\", r"\\host\share \* \(a\)", "[su] [ask]"],
)
def test_chat_shows_a_title_as_it_was_written(title):
    shown = html.fromstring(f"<p>{render_links(chat_message([announcement(title)]))}</p>")
    assert shown.xpath("//a/@href") == LINKS
    assert shown.find("a").text_content().replace("\u200b", "") == title
    assert not shown.xpath("//strike")


@pytest.mark.parametrize("text", PINGS)
def test_chat_gets_only_our_links_alone_or_in_a_digest(text):
    alone, digest = (chat_message([announcement(text)] * count) for count in (1, 3))
    assert is_harmless(alone + digest)
    assert html.fromstring(MarkdownIt().render(alone)).xpath("//a/@href") == LINKS
    assert len(digest.splitlines()) == 4


@pytest.mark.parametrize("text", PINGS)
def test_slack_gets_posts_only_where_it_parses_nothing(text):
    payload = PAYLOAD_FORMATS["slack"].payload([announcement(text)])
    assert payload["text"] == f"{LINKS[0]} may be a duplicate of {LINKS[1]} (81%)"
    (section,) = payload["blocks"][0]["elements"]
    assert {one["type"] for one in section["elements"]} == {"text", "link"}
    assert [one["url"] for one in section["elements"] if "url" in one] == LINKS
    assert is_harmless(json.dumps(payload, ensure_ascii=False))
    assert "mrkdwn" not in json.dumps(payload)


@pytest.mark.parametrize("text", PINGS)
def test_discord_shows_a_title_as_it_was_written_and_mentions_nobody(text):
    payload = PAYLOAD_FORMATS["discord"].payload([announcement(text)])
    assert payload["allowed_mentions"] == {"parse": []}
    description = payload["embeds"][0]["description"]
    shown = html.fromstring(MarkdownIt().enable("strikethrough").render(description))
    assert shown.xpath("//a/@href") == LINKS
    assert {element.tag for element in shown} == {"a", "strong"}
    title = shown.findtext("strong").replace("\u200b", "").replace("\uff20", "@")
    assert title == text.replace("\n", " ")
    assert is_harmless(description)
    assert "||" not in description


@pytest.mark.parametrize("text", PINGS)
def test_plain_json_has_a_safe_sentence_and_the_exact_data(text):
    payload = PAYLOAD_FORMATS["json"].payload([announcement(text)])
    (pair,) = payload["duplicates"]
    assert is_harmless(payload["text"])
    assert (pair["question"]["title"], pair["confidence"]) == (text, 0.64)
    assert pair["probabilities"]["duplicate"] == 0.81
    urls = [pair[post]["url"] for post in ("question", "target", "answer")]
    assert ([*urls, pair["review_url"]], pair["answer"]["passage"]) == (LINKS, text)


@pytest.mark.parametrize("filler", ["word ", "*", "😀", "<!"])
def test_the_longest_messages_fit(filler, live):
    longest = announcement(filler * 150, "softwareengineering.meta", 79_000_000)
    assert len(chat_message([longest]).encode("utf-16-le")) / 2 <= MAX_LENGTH
    for name, shape in PAYLOAD_FORMATS.items():
        hook = Webhook(name, SecretStr(f"{live.url}/hooks/{name}"), 30, None)
        hook.send(shape.payload([longest] * shape.capacity))
    assert live.sandbox.webhooks.received.keys() == PAYLOAD_FORMATS.keys()
