import random

import pytest

from models.text.passages import passages, texts_to_embed
from models.text.preparation import plain_text

FIX = (
    "Open the settings, choose the date and time, and turn off the automatic clock. "
    "Then set today's date by hand and try the store again."
)
ASIDE = "By the way, a full memory card also stops the camera from saving any pictures at all."
CODE = "<pre><code>" + "total = total + next_value(rows)\n" * 8 + "</code></pre>"


def test_a_paragraph_is_a_passage_and_long_code_is_not_embedded():
    body = f"<p>Try <b>this</b>:</p><p>{FIX}</p><p>{ASIDE}</p>{CODE}"
    first, second, code = passages(body)
    assert (first.text, second.text, code.is_code) == (f"Try this: {FIX}", ASIDE, True)
    assert [text.split()[-1] for text in texts_to_embed(body, 2000)] == ["again.", "all."]
    assert len(texts_to_embed(CODE, 2000)) == 1


@pytest.mark.parametrize("seed", range(20))
def test_passages_hold_the_whole_text_in_order_and_keep_to_their_allowance(seed):
    pieces = [FIX, ASIDE, CODE, "<p>", "</p>", "<li>", "<br>", "<pre>", "Thanks!", "&lt;", " "]
    pieces += ["<code>x</code>", "<img src=a>", "時計を直す。" * 90, "https://example.com/a", "\0"]
    chance = random.Random(seed)
    body = "".join(chance.choices(pieces, k=chance.randrange(30)))
    said = "".join(one.text for one in passages(body))
    assert said.replace(" ", "") == plain_text(body).replace(" ", "")
    assert sum(map(len, texts_to_embed(body, 300))) <= 300
