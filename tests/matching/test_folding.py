from dataclasses import replace
from functools import partial

import pytest

from bot.domain import DAY, Span, TargetRule, Verdict
from bot.jobs.matching.embed import index_site
from bot.matching import retrievers
from bot.matching.closures import NO_ORIGINAL
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.store.content import links, posts
from bot.store.review import verdicts
from bot.training.site.labels import Labels
from tests.helpers.sites import NOW, SITE, closure, question
from tests.helpers.stored_rows import set_rule

ASKED = question(100, 1, "My laptop's screen stays black after I log in")
ORIGINAL = question(1, 90, "How do I install the proprietary NVIDIA driver?")
MIDDLE = question(2, 70, "Which graphics driver do I need?")
NEAREST = question(3, 50, "Laptop screen is black after logging in")
CHAIN = [closure(3, 2, 49), closure(2, 1, 30)]
QUERY = Query.when_asked(ASKED)


@pytest.fixture
def reader(app, load):
    """It proposes only the nearest question, and those that are pinned or asked about."""

    def reader_(closures=CHAIN):
        load([ORIGINAL, MIDDLE, NEAREST, ASKED], closures)
        index_site(app, SITE, Reporter())
        return replace(
            app.reader(SITE), retrievers=(partial(retrievers.nearest, count=1), retrievers.pinned)
        )

    return reader_


def offered(reader, query=QUERY):
    found = reader.candidates([query])
    return dict(zip(found.target.tolist(), found.original.tolist(), strict=True))


def test_a_duplicate_gives_way_to_the_end_of_its_chain_as_it_was_at_the_time(reader):
    found = reader().candidates([Query(ASKED, NOW - days * DAY) for days in (49.5, 40, 1)])
    assert found.target.tolist() == [3, 2, 1]
    own, group = found.features["similarity"], found.features["best_similarity_in_group"]
    assert group == pytest.approx([own[0]] * 3, abs=1e-3)
    assert own[0] > max(own[1:]) + 0.2


def test_a_pinned_or_asked_about_duplicate_stays_beside_its_original(reader, database):
    reader = reader()
    assert offered(reader, replace(QUERY, asked_about=(3,))) == {1: NO_ORIGINAL, 3: 1}
    with database.write() as connection:
        set_rule(connection, SITE, 2, TargetRule.PINNED)
    assert offered(reader) == {1: NO_ORIGINAL, 2: 1}


def test_a_blocked_or_rejected_original_is_not_offered_through_its_duplicate(reader, database):
    reader = reader()
    with database.write() as connection:
        set_rule(connection, SITE, 1, TargetRule.BLOCKED)
    assert offered(reader) == {}
    with database.write() as connection:
        set_rule(connection, SITE, 1, None)
        verdicts.give_verdict(connection, SITE, ASKED.id, 1, Verdict.WRONG, "mod", NOW)
    assert offered(reader) == {}
    assert offered(reader, Query.replayed(ASKED)) == {1: NO_ORIGINAL}


def test_a_duplicate_stays_if_its_original_has_no_vector_or_is_deleted(reader, database):
    reader = reader([])
    with database.write() as connection:
        posts.save_questions(connection, SITE, [question(7, 80)], NOW, imported=False)
        links.save(connection, SITE, [closure(3, 7, 49)], NOW)
    assert offered(reader) == {3: 7}
    with database.write() as connection:
        posts.mark_deleted(connection, SITE, [7], NOW)
    assert offered(reader) == {3: NO_ORIGINAL}


def test_questions_that_were_closed_against_each_other_do_not_both_vanish(reader):
    reader = reader([closure(3, 2, 49), closure(2, 3, 48)])
    assert offered(replace(reader, retrievers=[partial(retrievers.nearest, count=3)])) == {
        1: NO_ORIGINAL,
        2: 3,
        3: 2,
    }


def test_the_original_that_a_closures_target_is_folded_into_counts_as_right(load, database):
    load([ORIGINAL, MIDDLE, NEAREST, ASKED], [*CHAIN, closure(100, 3, 0.5)])
    (batch,) = Labels(database, SITE, NOW).cases(Span(), 0, seed=0).batches()
    assert {case.question.id: case.originals for case in batch} == {2: {1}, 3: {2}, 100: {1, 2, 3}}
