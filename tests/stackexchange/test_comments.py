import random

import pytest

from bot.stackexchange.api.items import proposed_post, to_proposals
from tests.helpers.sites import SITE

LINK = '<a href="https://askubuntu.com/questions/15433/unable-to-lock">Unable to lock</a>'
PROPOSING = [
    f"This question is similar to: {LINK}. If you believe it&#39;s different, please edit it.",
    f"Does this answer your question? {LINK}",
    f"Possible duplicate of {LINK}",
    f"possible dupe: {LINK}",
    f"I think it&#39;s a duplicate of {LINK}, see the second answer",
    'Duplicate of <a href="//askubuntu.com/a/15433/99">askubuntu.com/a/15433/99</a>',
]


@pytest.mark.parametrize(
    "comment",
    [
        f"This is not a duplicate of {LINK}",
        f"Related: {LINK}",
        f"@Ann why is this a duplicate of {LINK}?",
        f"Duplicate entries in sources.list are covered by {LINK}",
        f"This may have been asked before: {LINK}.",
        f"Possible duplicate of {LINK.replace('askubuntu', 'superuser')}",
        "Possible duplicate of &lt;a href=&quot;https://askubuntu.com/q/1&quot;&gt;",
        'Possible duplicate of <a href="https://askubuntu.com/questions/tagged/apt">apt</a>',
    ],
)
def test_other_comments_propose_nothing(comment):
    assert proposed_post(SITE, comment) is None


def test_the_sites_wordings_and_peoples_own_are_read():
    assert [proposed_post(SITE, comment) for comment in PROPOSING] == [15433] * len(PROPOSING)


def test_a_damaged_comment_gives_at_most_an_id_that_can_be_stored():
    dice = random.Random(0)
    for _ in range(2000):
        text = dice.choice(PROPOSING)
        cut = dice.randrange(len(text))
        body = text[:cut] + dice.choice(["", "\0", "9" * 30, '"', "a " * 50]) + text[cut + 1 :]
        comment = {"body": body, "comment_id": 1, "creation_date": 1}
        comment["owner"] = {"display_name": "A&amp;\0\ud800B"}
        for one in to_proposals(SITE, {"question_id": 9, "comments": [comment]}):
            assert (0 < one.target_id < 2**31, one.author) == (True, "A&B")
