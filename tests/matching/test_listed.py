from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bot.domain import CanonicalList, ListEntry, Listing, TargetRule
from bot.jobs.matching.embed import index_site
from bot.matching import retrievers
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.store.content import lists, posts
from bot.triggers import QuestionWords, key_of
from tests.helpers.sites import NOW, SITE, asked_again, question, rows
from tests.helpers.stored_rows import set_rule

ASKED = asked_again()


@pytest.fixture
def matcher(app, indexed_history):
    return app.matcher(SITE)


@pytest.fixture
def put(database):
    def put_(*entries):
        listed = tuple(one if isinstance(one, ListEntry) else ListEntry(one) for one in entries)
        with database.write() as connection:
            lists.save(connection, SITE, [CanonicalList("mine", listed)], "mine.txt", "me")

    return put_


def by_likeness(matcher):
    """The open questions, the most like `ASKED` first."""
    matcher.reader.index.catch_up()
    ids = matcher.reader.index.nearest(matcher.reader.vectors([Query(ASKED, NOW)])[0][0], 500, NOW)
    with matcher.reader.database.read() as connection:
        stored = posts.by_id(connection, SITE, ids)
    return [id_ for id_ in ids if not stored[id_].closed_at]


def suggested(matcher, query=None):
    return {
        one.target_id: one for one in matcher.match([query or Query(ASKED, NOW)])[0].suggestions
    }


def test_a_listed_question_is_favoured_only_if_related_and_is_no_more_of_a_duplicate(
    app, matcher, put
):
    related = question(9000, 1, "Waiting for cache lock: another process is using dpkg")
    with app.database.write() as connection:
        posts.save_questions(connection, SITE, [related], NOW, imported=True)
    index_site(app, SITE, Reporter())
    before = suggested(matcher)
    found = matcher.reader.candidates([Query(ASKED, NOW)])
    unlike = found.target[found.features["best_similarity_in_group"] < 0.5].tolist()
    assert before.keys() & set(unlike)
    put(*unlike)
    assert suggested(matcher) == before

    put(related.id)
    now, then = suggested(matcher)[related.id], before[related.id]
    assert now.confidence > 1.5 * then.confidence
    assert now.probabilities == pytest.approx(then.probabilities)


def test_a_trigger_brings_its_entry_into_the_shortlist_but_not_to_the_top(matcher, put, database):
    before, far = suggested(matcher), by_likeness(matcher)[-1]
    put(ListEntry(far, ("could not get locked", "get lock /var/cache")))
    assert far not in suggested(matcher)
    put(ListEntry(far, ("no such words", "“Unable to ACQUIRE the dpkg frontend-lock”")))
    after = suggested(matcher)
    assert far in after and len(after) == 10
    assert next(iter(after)) == next(iter(before)) and not after[far].flagged

    others = [Query(question(9002, 0, "Unable to print"), NOW), Query(ASKED, NOW)]
    assert [far in one.shortlist.target for one in matcher.score(others)] == [False, True]
    with database.write() as connection:
        set_rule(connection, SITE, far, TargetRule.BLOCKED)
    assert far not in suggested(matcher)


def test_not_for_keeps_a_target_from_being_likely_but_not_in_a_replay(matcher, put):
    before = suggested(matcher)
    best = next(iter(before))
    assert before[best].flagged
    put(ListEntry(best, not_for=("snap", "frontend lo")))
    assert suggested(matcher)[best].flagged
    put(ListEntry(best, not_for=("snap", "DPKG")))
    after = suggested(matcher)[best]
    assert not after.flagged and after.chance == pytest.approx(before[best].chance)
    assert suggested(matcher, Query.replayed(ASKED))[best].flagged


def test_a_pin_is_favoured_only_as_a_pin_and_has_triggers_too(matcher, database):
    far = by_likeness(matcher)[-1]
    with database.write() as connection:
        lists.put(connection, SITE, far, Listing(TargetRule.PINNED, ("could not get lock",)), "me")
    found = matcher.reader.candidates([Query(ASKED, NOW)])
    assert found.target[found.pinned & found.triggered].tolist() == [far]
    assert not found.listed.any()


def test_the_replay_sees_no_list_and_no_trigger(matcher, put):
    queries = [Query.replayed(ASKED), Query(ASKED, NOW)]
    before = matcher.score(queries)
    put(*(ListEntry(id_, ("could not get lock",)) for id_ in by_likeness(matcher)[1:]))
    (replayed, live) = matcher.score(queries)
    np.testing.assert_equal(replayed.columns, before[0].columns)
    assert replayed.scores.tolist() == before[0].scores.tolist()
    assert live.scores.tolist() != before[1].scores.tolist()


def test_a_long_list_adds_few_candidates(matcher, put):
    ids = by_likeness(matcher)
    reader = replace(
        matcher.reader,
        retrievers=[partial(retrievers.nearest, count=1), partial(retrievers.listed, count=3)],
    )
    alone = set(reader.candidates([Query(ASKED, NOW)]).target)
    put(*ids[10:], *range(10_000, 13_000))
    assert set(reader.candidates([Query(ASKED, NOW)]).target) == alone | set(ids[10:13])


@pytest.mark.parametrize(
    ("phrase", "is_found"),
    [
        ("'NoneType' object has no attribute", True),
        ("ATTRIBUTEERROR: “nonetype”", True),
        ("in C++", True),
        ("in C", False),
        ("object has no attr", False),
        ("C++ AttributeError", False),  # The title's end and the body's start are apart.
        ("The original's title", False),
    ],
)
def test_a_phrase_is_compared_word_by_word(phrase, is_found):
    notice = '<blockquote><p><strong>Possible Duplicate:</strong><br><a href="/q/1">The original\'s title</a></p></blockquote>'  # noqa: E501
    body = "<pre><code>AttributeError: &#39;NoneType&#39; object\nhas no attribute</code></pre>"
    words = QuestionWords(question(1, 0, "An error in C++", body=notice + body))
    assert words.contains(phrase) is is_found
    assert key_of(phrase) in words.keys or not is_found


def test_the_keys_of_stored_triggers_stay_the_same():
    assert key_of("Could not get lock") == 1428953922


def test_a_phrase_is_found_in_text_without_spaces():
    words = QuestionWords(question(1, 0, "辞書でKeyErrorになる", body="<p>書き込む権限がない</p>"))
    for phrase in ("KeyError", "権限がない"):
        assert words.contains(phrase) and key_of(phrase) in words.keys
    assert not words.contains("権限がある")


def test_the_original_of_a_listed_duplicate_is_favoured_in_its_place(matcher, put, database):
    original = next(iter(suggested(matcher)))
    closed = f"SELECT source_id FROM links WHERE kind = 'duplicate' AND target_id = {original}"
    before = suggested(matcher)[original].confidence
    put(*(id_ for (id_,) in rows(database, closed)))
    assert suggested(matcher)[original].confidence > before
