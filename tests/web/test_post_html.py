import random

from lxml import html

from bot.web.post_html import post_html
from tests.helpers.sites import OTHER, SITE
from tests.helpers.visitor import HOSTILE_BODY

BODY = (
    '<p>Open <a href="/q/1?a=1&amp;b=>">Settings &gt; About</a>,&nbsp;then <b>re<i>set</i></b>.</p>'
    '<ul><li><mark>One</mark> 😀</li>\n<li>Two<img alt="a > b"></li></ul>' + HOSTILE_BODY
)


def letters(texts):
    return "".join("".join(texts).split())


def test_any_run_of_a_posts_words_is_marked_and_nothing_else_changes():
    plain, chance = post_html(BODY, SITE), random.Random(0)
    assert "<mark>" not in plain and post_html(BODY, SITE, "Not in it") == plain
    whole = letters(html.fromstring(plain).itertext())
    for _ in range(200):
        start = chance.randrange(len(whole))
        passage = whole[start : start + chance.randint(1, 60)]
        marked = post_html(BODY, SITE, " ".join(passage))
        assert letters(html.fromstring(marked).xpath("//mark//text()")) == passage
        assert str(marked).replace("<mark>", "").replace("</mark>", "") == plain


def test_a_formula_is_drawn_inside_a_passage():
    marked = post_html(
        r"<p>No. It is $\frac{1}{n} &lt; 1$.</p>", OTHER, r"It is $\frac{1}{n} < 1$."
    )
    assert html.fromstring(marked).xpath("//mark//mfrac")


def test_a_passage_that_ends_or_begins_inside_a_formula_leaves_it_whole():
    body = r"<p>It has $n! \cdot k &lt; 9$ steps. So $x$ is small.</p>"
    for passage in ("It has $n!", r"\cdot k < 9$ steps."):
        marked = html.fromstring(post_html(body, OTHER, passage))
        assert (len(marked.xpath("//math")), len(marked.xpath("//mark/math"))) == (2, 1)
