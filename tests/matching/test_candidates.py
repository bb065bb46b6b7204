import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bot.domain import DAY, Answer, Link, LinkKind, Question, TargetRule, Verdict
from bot.jobs.matching.embed import index_site
from bot.matching import retrievers, rows
from bot.matching.query import Query
from bot.matching.rows import Pairs
from bot.reporting import Reporter
from bot.store.content import links
from bot.store.content.history import LATEST_LINKS
from bot.store.review import verdicts
from tests.helpers.sites import NOW, SITE, answer, closure, demo_history, question
from tests.helpers.stored_rows import set_rule


def test_a_querys_candidates_and_features_do_not_depend_on_its_batch(
    database_url, indexed_history, app
):
    chance = random.Random(0)
    asked = [post for post in demo_history()[0] if not isinstance(post, Answer)]
    ids = [one.id for one in asked]
    with app.database.write() as connection:
        extra = [
            Link(*chance.sample(ids, 2), chance.choice(list(LinkKind)), one.created_at + DAY)
            for one in chance.choices(asked, k=200)
        ]
        links.save(connection, SITE, extra, NOW)
        set_rule(connection, SITE, ids[3], TargetRule.PINNED)
        set_rule(connection, SITE, ids[4], TargetRule.BLOCKED)
        verdicts.give_verdict(connection, SITE, ids[-1], ids[0], Verdict.WRONG, "mod", NOW)
    queries = [
        *map(Query.replayed, [asked[0], *chance.sample(asked, 8)]),
        *map(Query.when_asked, chance.sample(asked, 8)),
        Query(asked[-1], NOW),
        Query(asked[5], NOW, hindsight=True),
        Query(Question(0, NOW, "Wireless drops after suspend"), NOW),
        Query(Question(0, NOW, "The printer is not found"), NOW),
    ]
    chance.shuffle(queries)
    reader = replace(
        app.reader(SITE),
        retrievers=(
            partial(retrievers.nearest, count=10),
            partial(retrievers.most_voted, count=8),
            retrievers.pinned,
        ),
    )
    together = reader.candidates(queries)
    assert len(together) > 8 * len(queries)
    for query, its_rows in zip(queries, together.rows_by_query(len(queries)), strict=True):
        alone, among = reader.candidates([query]), together[its_rows]
        for name in ("target", "answered", "pinned", "original"):
            assert getattr(among, name).tolist() == getattr(alone, name).tolist()
        for name, column in alone.features.items():
            assert among.features[name] == pytest.approx(column, abs=1e-3, nan_ok=True), name


def test_each_query_counts_the_latest_links_and_the_answers_of_its_own_time(load, app):
    duplicates = [question(id_, 200 - id_, "Black screen") for id_ in range(2, 120)]
    closures = [closure(one.id, 1, 199.5 - one.id) for one in duplicates]
    load([question(1, 300, "No picture"), answer(500, 1, 150), *duplicates], closures)
    index_site(app, SITE, Reporter())
    draft = Question(0, NOW, "Dark display")
    queries = [Query(draft, NOW - days * DAY) for days in (190, 130, 60)]
    reader = replace(app.reader(SITE), retrievers=[only_the_first])
    reader.index.catch_up()
    # Beside the latest links, the one neighbour's own counts too.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bot.matching.batch.NEIGHBOURS", 1)
        found = reader.candidates(queries)
    assert found.features["closures"].tolist() == [8, LATEST_LINKS + 1, LATEST_LINKS + 1]
    assert found.answered.tolist() == [False, True, True]


def only_the_first(batch):
    """A retriever needs no more than this."""
    return Pairs.of([(row, 1) for row in range(len(batch))])


def test_no_queries_and_an_empty_site_give_no_matches(load, app):
    load([question(1, 5)])
    matcher = app.matcher(SITE)
    assert matcher.match([]) == []
    assert matcher.match([Query(Question(0, NOW, "Anything"), NOW)])[0].suggestions == ()


@pytest.mark.parametrize("seed", range(20))
def test_the_joins_and_groups_agree_with_plain_python(seed):
    chance = np.random.default_rng(seed)
    ordered, wanted = np.sort(chance.integers(9, size=seed)), chance.integers(11, size=12)
    scores = chance.integers(4, size=seed).astype(float)
    matches = [(w, o) for w in range(12) for o in range(seed) if wanted[w] == ordered[o]]
    assert list(zip(*rows.join(ordered, wanted), strict=True)) == matches
    assert rows.distinct(wanted).tolist() == sorted(set(wanted))
    firsts = [next((o for w, o in matches if w == row), -1) for row in range(12)]
    assert rows.places(ordered, wanted).tolist() == firsts
    groups = [[row for row in range(seed) if ordered[row] == group] for group in range(9)]
    assert [list(range(seed))[some] for some in rows.slices(ordered, 9)] == groups
    two_best = [row for group in groups for row in sorted(group, key=lambda r: -scores[r])[:2]]
    assert rows.best(ordered, scores, 2).tolist() == two_best
    greatest = [max(scores[group], default=np.nan) for group in groups]
    assert rows.maxima(ordered, scores, 9) == pytest.approx(greatest, nan_ok=True)
