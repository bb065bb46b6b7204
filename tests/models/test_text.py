import pytest

from models.text import UnitText, plain_text

LINK = '<a href="/questions/1">The original</a>'


@pytest.mark.parametrize(
    "notice",
    [
        f"<blockquote>\n<p><strong>Possible Duplicate:</strong><br>\n{LINK}</p>\n</blockquote>",
        f"<blockquote><p><b>Possible Duplicates:</b></p><p>{LINK}</p></blockquote>",
        f"<p>Possible duplicate of {LINK}</p>",
        f"<blockquote><p>This question already has answers here: {LINK}</p></blockquote>",
    ],
)
def test_no_model_sees_a_duplicate_notice(notice):
    text = UnitText.from_html("Why? [duplicate] [closed]", f"{notice}\n<p>My own words.</p>")
    assert text.question == "Why? My own words."


def test_blocks_are_parted_and_words_are_not():
    body = "<p>un<b>mount</b> it</p><pre><code>a &lt; b</code></pre><blockquote>quoted</blockquote>"
    assert plain_text(f"{body}<!-- language: sh --><script>x</script>") == "unmount it a < b quoted"


@pytest.mark.parametrize(
    "body", ["", " ", "<!-- x -->", '<img src="x">', "\x00\x0e", "<?xml ?>", "&#0;"]
)
def test_a_body_without_words_is_no_error(body):
    assert not any(character.isalnum() for character in plain_text(body))
