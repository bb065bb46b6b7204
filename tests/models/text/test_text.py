import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.text.preparation import UnitText, plain_text, what_matters

LINK = '<a href="/questions/1">The original</a>'


@pytest.mark.parametrize(
    "notice",
    [
        f"<blockquote>\n<p><strong>Possible Duplicate:</strong><br>\n{LINK}</p>\n</blockquote>",
        f"<blockquote><p><b>Possible Duplicates:</b></p><p>{LINK}</p></blockquote>",
        f"<p>Possible duplicate of {LINK}</p>",
        f"<blockquote><p>This question already has answers here: {LINK}</p></blockquote>",
        f"<blockquote><p><strong>Exact Duplicate:</strong> {LINK}</p></blockquote>",
        f"<blockquote><b>Duplicates:</b><br>{LINK}<br>{LINK}</blockquote>",
        f"<p>Duplicate of {LINK} and {LINK}.</p>",
        f"<h3>Duplicate</h3><blockquote><p>{LINK}</p></blockquote>",
        f"<p>Possible Duplicates:</p><ul><li>{LINK}</li><li>{LINK}</li></ul>",
        f"<p>Possible duplicate of my earlier {LINK}</p>",
        "<p>Possible duplicate of How do I mount a disk?</p>",
    ],
)
def test_no_model_sees_a_duplicate_notice(notice):
    text = UnitText.from_html("Why? [duplicate] [closed]", f"{notice}\n<p>My own words.</p>")
    assert text.question == "Why? My own words."


@pytest.mark.parametrize(
    "words",
    [
        "Possible duplicates of a file pile up in my backups.",
        "Duplicate: entry 7 for key PRIMARY",
        "Duplicates:",
        f"Duplicate of a row, although I followed {LINK}",
        'Duplicate: <a href="https://example.org/manual">the manual</a>',
    ],
)
def test_an_askers_own_words_on_duplicates_stay(words):
    assert plain_text(f"<p>{words}</p><p>Why?</p>") == f"{re.sub('<.*?>', '', words)} Why?"


def test_blocks_are_parted_and_words_are_not():
    body = "<p>un<b>mount</b> it</p><pre><code>a &lt; b</code></pre><blockquote>quoted</blockquote>"
    assert plain_text(f"{body}<!-- language: sh --><script>x</script>") == "unmount it a < b quoted"


@pytest.mark.parametrize(
    "body", ["", " ", "<!-- x -->", '<img src="x">', "\x00\x0e", "<?xml ?>", "&#0;"]
)
def test_a_body_without_words_is_no_error(body):
    assert not any(character.isalnum() for character in plain_text(body))


SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)
ANY_TEXT = st.text(st.characters(), max_size=30)
TAGS = ["p", "pre", "blockquote", "script", "textarea", "table", "html", "body", "svg", "title"]
MARKUP = st.sampled_from(
    [
        *(f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")),
        *("<!--", "-->", "<?", "<![CDATA[", "<!DOCTYPE x>", '<meta charset="utf-16">', "<a b='"),
        *("&#0;", "&#xD800;", "&#1;", "&amp", "\ud800", "\x00", "Possible duplicate:", "[closed]"),
    ]
)
SOUP = st.lists(MARKUP | ANY_TEXT, max_size=20).map("".join)


@SEEDED
@given(SOUP, SOUP, st.lists(SOUP, max_size=2))
def test_any_post_becomes_tidy_text_that_a_tokeniser_takes(title, body, answers):
    unit = UnitText.from_html(title, body, answers)
    for text in (unit.title, unit.body, unit.answers):
        assert text == " ".join(text.split())
        assert b"\0" not in text.encode()
    assert UnitText.from_html(unit.title, "").title == unit.title


@SEEDED
@given(st.lists(st.text(st.characters(categories="LNPS"), min_size=1), max_size=8))
def test_escaped_words_come_back_as_written(words):
    assert plain_text("".join(f"<li><b>{escape(w)}</b></li>" for w in words)) == " ".join(words)


@SEEDED
@given(SOUP, st.lists(st.sampled_from([" [Duplicate]", "[closed] ", "\n[on  hold]"]), max_size=4))
def test_a_titles_state_makes_no_difference(title, states):
    assert UnitText.from_html(title + "".join(states), "") == UnitText.from_html(title, "")


def test_an_unclosed_element_adds_no_words():
    assert plain_text("one <textarea>two") == "one two"


def test_endless_input_is_not_read_to_its_end():
    # Each of these would take hours if the work grew with the square of its length.
    title = "[closed] " * 300_000 + "?"
    body = "<p>Why?</p><a " + " ".join(f"x{number}=1" for number in range(1_000_000))
    unit = UnitText.from_html(title, body)
    assert (unit.title, unit.body) == (title, "Why?")


CHATTER = "\n".join(f"Get:{n} http://archive.example.com/ubuntu main [{n} kB]" for n in range(60))
ERROR = "E: Could not get lock /var/lib/dpkg/lock"


@pytest.mark.parametrize("block", ["<pre><code>{}</code></pre>", "<p>{}</p>"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "<br>"])
def test_a_long_log_gives_way_to_its_command_and_its_error(block, newline):
    log = block.format(f"$ sudo apt update\n{CHATTER}\n{ERROR}".replace("\n", newline))
    read = what_matters(f"<p>I get this:</p>{log}<p>What now?</p>")
    assert read == f"I get this: sudo apt update What now? {ERROR}"


def test_an_error_is_read_though_the_asker_writes_at_length():
    story = "It all began on a Monday, when I moved house. " * 40
    read = what_matters(f"<p>{story}</p><pre>{CHATTER}\n{ERROR}</pre>")
    assert read.startswith("It all began") and f"house. {ERROR} It all" in read[:400]
    assert read.count("Monday") == 40


def test_of_many_errors_the_first_and_the_last_are_read_once():
    errors = [f"{name} failed {n}" for name in "abcdefgh" for n in range(9)]
    read = what_matters("<pre>{}</pre>".format("\n".join(["RX errors:0", *errors])))
    assert read == "a failed 0 f failed 0 g failed 0 h failed 0"


def test_code_without_an_error_follows_the_askers_words():
    read = what_matters(f"<p>Mine is slow:</p><pre>{CHATTER}</pre><p>Why?</p>")
    assert read == " ".join(f"Mine is slow: Why? {CHATTER}".split())


def test_a_post_that_is_read_whole_keeps_its_order():
    body = f"<p>I get:</p><pre>{CHATTER[:200]}\n{ERROR}</pre><p>Why?</p>"
    assert what_matters(body) == plain_text(body)


@SEEDED
@given(SOUP, SOUP, SOUP)
def test_any_markup_around_a_log_becomes_tidy_text(before, within, after):
    read = what_matters(f"{before}<pre>{CHATTER}{within}\n{ERROR}</pre>{after}")
    assert read == " ".join(read.split()) and b"\0" not in read.encode()
