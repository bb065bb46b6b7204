from dataclasses import replace

import pytest

from bot.domain import Opinion, Relation
from bot.jobs.matching.search_words import index_words
from bot.services.accounts.reviewers import operator
from bot.services.check import as_it_stands
from bot.services.reasons import reasons_for
from models.pairs import Difference
from models.text.differences.compare import KINDS
from tests.helpers.sites import SITE, answer, question
from tests.helpers.visitor import store_match

OLD = 5 * 365


def why(app, question_id, differences=(), **of_the_target):
    matched = as_it_stands(app, operator(app), SITE, question_id, offline=True)
    (target,) = matched.targets
    view = replace(target.suggestion, differences=differences)
    target = replace(target, suggestion=view, **of_the_target)
    return reasons_for(app, operator(app), matched, target)


def test_what_is_shared_speaks_for_a_pair_and_every_kind_of_difference_against(app, load):
    load([question(1, 9, "Store fails with error 80073cf9")])
    store_match(app.database, question(9, 1, "Error 80073cf9 in the Store"), (1,))
    assert (why(app, 9).reasons, why(app, 9).reasons_against) == (["Both name 80073cf9."], [])

    against = why(app, 9, [Difference(kind, "{mine}", "yours") for kind in KINDS]).reasons_against
    assert len(set(against)) == len(KINDS)
    assert "They name different releases: “{mine}” here, and “yours” there." in against
    doubted = why(app, 9, opinion=Opinion(Relation.DIRECT, "Another cause.", "m"))
    assert len(doubted.reasons) == 1 and "Another cause." in doubted.reasons_against[0]


@pytest.mark.parametrize(
    ("tag", "tagged_days_ago", "advice", "searched_share", "is_outdated"),
    [
        ("24.04", 400, "Edit menu.lst.", 1, True),
        ("windows-10-mobile", 400, "Wait 100 s.", 1, True),
        ("24.04", OLD - 400, "Edit menu.lst.", 1, False),
        ("24.04", 400, "From 24.04, edit grub.cfg.", 1, False),
        ("24.04", 400, "Edit menu.lst.", 0.5, False),
        ("lumia-950", 400, "Edit menu.lst.", 1, False),
    ],
)
def test_an_answer_is_outdated_only_by_a_release_that_the_site_met_much_later(
    app, load, tag, tagged_days_ago, advice, searched_share, is_outdated
):
    first = question(2, tagged_days_ago, tags=(tag,))
    load([question(1, OLD), answer(101, 1, OLD, f"<p>{advice}</p>"), first])
    store_match(app.database, question(9, 1, tags=(tag,)), (1,), searched_share=searched_share)
    said = f"The answer is from 2020, over two years before the site's first question in [{tag}]."
    assert why(app, 9).reasons_against == [said] * is_outdated
    assert sum(index_words(app.database, SITE)) == 3
    assert why(app, 9).reasons_against == [said] * is_outdated
