"""Grouping, from stored matches to the topics that people see."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from bot.domain import Listing, Match, Opinion, Relation, Suggestion, Verdict
from bot.services.topics import regrouping
from bot.services.topics.chances import Chances
from bot.services.topics.grouping import CUT, Known, group
from bot.services.topics.placing import place, restore
from bot.services.topics.regrouping import regroup, regroup_newly_matched
from bot.services.topics.topic import Lack, MemberState, count_topics, list_topics, topic_of
from bot.store.content import lists, posts, vectors
from bot.store.review import matches, opinions, verdicts
from bot.store.topics.evidence import Standing, pair
from tests.helpers.sites import NOW, SITE, answer, closure, question


def asked(id_, **fields):
    """A higher id is newer."""
    return question(id_, 100 - id_, **{"title": "How do I mend it?", "tags": ("apt",)} | fields)


def judge(app, chances):
    """Stores matches with these chances of `duplicate`, by question and target."""
    with app.database.write() as connection:
        for id_, one in posts.by_id(connection, SITE, {id_ for id_, _ in chances}).items():
            own = [(target, chance) for (of, target), chance in chances.items() if of == id_]
            found = tuple(_suggestion(id_, rank, *both) for rank, both in enumerate(own, 1))
            matches.save(connection, SITE, [Match(one, NOW, "m", False, 1, found)], live=False)


def _suggestion(id_, rank, target_id, chance):
    chances = dict.fromkeys(Relation, (1 - chance) / 3) | {Relation.DUPLICATE: chance}
    return Suggestion(id_, target_id, rank, Relation.DUPLICATE, chances, chance, False, True, None)


def give(app, question_id, target_id, verdict):
    with app.database.write() as connection:
        verdicts.give_verdict(connection, SITE, question_id, target_id, verdict, "Ann", NOW)


def listed(app, **how):
    with app.database.read() as connection:
        return list_topics(connection, SITE, **how)


def shape(app, **how):
    return {one.id: sorted(member.id for member in one.members) for one in listed(app, **how)}


def regrouped(app, tag=None):
    regroup(app, SITE, tag)
    return shape(app)


@pytest.fixture
def three(app, load):
    """Three that ask one thing. The newest has the best answer."""
    load([asked(1), asked(2), asked(3, score=8, views=900), answer(50, 3, score=4), asked(4)])
    judge(app, {(2, 1): 0.6, (3, 1): 0.7, (3, 2): 0.8, (4, 3): 0.01})
    assert regrouped(app) == {3: [1, 2]}


def test_a_newer_question_can_be_the_canonical_and_the_reasons_say_why(database_url, app, three):
    (topic,) = listed(app)
    assert [(one.id, one.chance) for one in topic.members] == [(2, 0.8), (1, 0.7)]
    assert topic.reasons == [
        "Its answer has a score of 4.",
        "It has the highest score, 8.",
        "It is the most read, with 900 views.",
    ]
    assert topic.warning is None and not topic.lacks


def test_a_good_answer_outweighs_any_score(app, load):
    load([asked(1, score=500), asked(2, accepted_answer_id=50), answer(50, 2)])
    judge(app, {(2, 1): 0.6})
    assert regrouped(app) == {2: [1]}


def test_of_two_equals_the_general_one_is_the_canonical(app, load):
    particular, general = asked(1, title="Has the Nox 435 a torch?"), asked(2, score=1)
    load([replace(particular, score=1), replace(general, created_at=particular.created_at)])
    judge(app, {(2, 1): 0.6})
    assert regrouped(app) == {2: [1]}
    assert any("general" in reason for reason in listed(app)[0].reasons)


@pytest.mark.parametrize("by_the_site", [False, True])
def test_a_long_chain_never_becomes_one_topic(app, load, by_the_site):
    steps = [(id_ + 1, id_) for id_ in range(1, 12)]
    load(map(asked, range(1, 13)), [closure(*step) for step in steps if by_the_site])
    judge(app, dict.fromkeys(steps, 0.9))
    topics = regrouped(app)
    assert topics and all(len(members) <= 2 for members in topics.values())


@pytest.mark.parametrize("at_once", [1, regrouping._READ_AT_ONCE])
def test_vectors_stand_in_for_a_pair_that_the_judge_has_not_read(app, load, monkeypatch, at_once):
    monkeypatch.setattr(regrouping, "_READ_AT_ONCE", at_once)
    every = [asked(1, score=9), asked(2), asked(3), asked(4)]
    load(every)
    directions = np.array([[1, 0], [1, 0], [1, 0], [0, 1]], np.float32)
    with app.database.write() as connection:
        vectors.save(connection, SITE, app.encoding(SITE).key, every, directions, directions)
    judge(app, {(2, 1): 0.9, (3, 2): 0.9, (4, 3): 0.3})
    assert regrouped(app) == {1: [2, 3]}
    assert {one.id: one.is_estimate for one in listed(app)[0].members} == {2: False, 3: True}


def test_a_pair_keeps_its_lower_chance():
    last = 2**31 - 1
    chances = Chances([((3, last), 0.5), ((1, 2), 0.7), ((3, last), 0.25), ((1, 2), 0.9)])
    assert (dict(chances), dict(Chances([]))) == ({(1, 2): 0.7, (3, last): 0.25}, {})
    assert [chances.get(both) for both in ((1, 1), (2, 3), (4, 5))] == [None] * 3


def test_topics_come_in_order_of_gain_and_a_tag_shows_its_own(app, load):
    ids = range(1, 14)
    load([asked(id_, tags=("apt" if id_ < 9 else "grub",)) for id_ in ids], [closure(13, 12)])
    judge(app, {(10, 9): 0.9} | {(id_, 1): 0.5 for id_ in range(2, 9)})
    regroup(app, SITE)
    assert [*shape(app)] == [1, 9, 12]
    assert [*shape(app, tag="grub")] == [9, 12]
    (brief,) = listed(app, brief=True, limit=1)
    assert (len(brief.members), brief.size, brief.waiting_count) == (5, 8, 7)


def test_grouping_one_tag_leaves_the_others_topics_whole(app, load):
    load([asked(1, score=9), asked(2), asked(3, tags=("grub",)), asked(4), asked(5)])
    judge(app, {(2, 1): 0.6, (3, 1): 0.6, (5, 4): 0.6})
    assert regrouped(app, "grub") == {1: [3]}
    assert regrouped(app, "apt") == regrouped(app, "grub") == {1: [2, 3], 4: [5]}


def test_what_a_tag_lacks(app, load):
    unanswered = [asked(1), asked(2), asked(3)]
    rich = [asked(4, score=9), answer(50, 4, score=6), asked(5), answer(51, 5, score=7)]
    strong = [asked(6, score=90), answer(52, 6, score=9), asked(7), asked(8, closed_at=NOW - 9)]
    load([*unanswered, *rich, *strong], [closure(8, 7)])
    judge(app, {(2, 1): 0.6, (3, 1): 0.6, (5, 4): 0.6, (7, 6): 0.6, (8, 6): 0.6})
    regroup(app, SITE)
    assert [shape(app, lack=lack) for lack in Lack] == [{1: [2, 3]}, {4: [5]}, {6: [7, 8]}]
    assert "probably refuse" in listed(app, lack=Lack.ANSWER)[0].warning
    (topic,) = listed(app, lack=Lack.REDIRECT)
    assert [one.id for one in topic.members if one.has_weaker_original] == [8]


def test_a_closed_duplicate_stays_with_its_original(app, load):
    load([asked(1, score=50), asked(2), asked(3, score=99, closed_at=NOW - 9)], [closure(3, 2)])
    judge(app, {(3, 1): 0.9})
    assert regrouped(app) == {2: [3]}


def test_a_listed_question_is_the_canonical_but_not_for_its_phrases(app, load):
    load([asked(1, score=3), asked(2), asked(3, body="<p>It is a snap.</p>")])
    judge(app, {(2, 1): 0.6, (3, 2): 0.9})
    with app.database.write() as connection:
        lists.put(connection, SITE, 2, Listing("faq", not_for=("a snap",)), "Ann")
    assert regrouped(app) == {2: [1]}
    assert "It is on the list faq." in listed(app)[0].reasons


def test_a_blocked_question_is_proposed_as_nobodys_canonical(app, load):
    load(map(asked, range(1, 5)))
    judge(app, {(2, 1): 0.9, (3, 1): 0.9, (4, 1): 0.9})
    assert regrouped(app) == {1: [2, 3, 4]}
    with app.database.write() as connection:
        lists.put(connection, SITE, 1, Listing("blocked"), "Ann")
    assert regrouped(app) == {2: [1]}


def test_a_language_model_has_the_last_word_on_a_member(app, app_for, three):
    with app.database.write() as connection:
        texts = [one.text_hash for one in posts.by_id(connection, SITE, [3, 2]).values()]
        subject = opinions.Subject(SITE, 3, 2, *texts, "big", 1)
        opinions.note_try(connection, subject, Opinion(Relation.DIRECT, "Another cause.", "big"))
    assert regrouped(app) == {3: [1, 2]}
    advised = app_for(second_opinion={"url": "http://127.0.0.1:9/v1", "model": "big"})
    assert 2 not in regrouped(advised).get(3, ())


def test_a_rejection_shows_at_once_and_lasts(app, three):
    give(app, 3, 2, Verdict.RELATED)
    assert shape(app) == {3: [1]}
    assert 2 not in regrouped(app).get(3, ())


def test_a_member_that_is_given_another_original_leaves(app, three):
    give(app, 2, 4, Verdict.DUPLICATE)
    assert shape(app) == {3: [1]}
    assert regrouped(app) == {3: [1], 4: [2]}


def test_a_confirmed_canonical_stays_when_a_better_one_turns_up(app, three):
    give(app, 2, 1, Verdict.DUPLICATE)
    assert regrouped(app) == {1: [2, 3]}
    assert listed(app)[0].member(2).state is MemberState.CONFIRMED


def test_edits_survive_a_rematch_and_can_be_undone_after_it(database_url, app, three):
    with app.database.write() as connection:
        chosen = place(connection, SITE, {1: 1, 2: 1, 3: 1})
        taken = place(connection, SITE, {2: None})
    judge(app, {(3, 2): 0.9, (4, 1): 0.9})
    assert regrouped(app) == {1: [3, 4]}
    with app.database.write() as connection:
        restore(connection, SITE, json.loads(json.dumps(taken)))
        assert topic_of(connection, SITE, 2).id == 1
        restore(connection, SITE, json.loads(json.dumps(chosen)))
    assert shape(app) == {3: [1, 2, 4]}


def test_an_edit_made_while_grouping_runs_is_kept(app, three, monkeypatch):
    def meanwhile(known):
        with app.database.write() as connection:
            place(connection, SITE, {2: None})
        return group(known)

    monkeypatch.setattr(regrouping, "group", meanwhile)
    assert regrouped(app) == {3: [1]}


def test_a_deleted_canonical_gives_way_even_if_it_was_chosen(app, three):
    with app.database.write() as connection:
        place(connection, SITE, {1: 3, 2: 3})
        posts.mark_deleted(connection, SITE, [3], NOW + 9)
    assert regrouped(app) == {1: [2]}


def test_a_curators_topic_that_was_deleted_is_no_longer_counted(app, three):
    with app.database.write() as connection:
        place(connection, SITE, {1: 3, 2: 3})
        posts.mark_deleted(connection, SITE, [2, 3], NOW + 9)
    assert regrouped(app) == {}
    with app.database.read() as connection:
        assert count_topics(connection, SITE) == 0


def test_the_daemon_groups_what_was_matched_since(app, three):
    judge(app, {(4, 3): 0.9})
    regroup_newly_matched(app, SITE)
    assert shape(app) == {3: [1, 2, 4]}
    judge(app, {(4, 3): 0.01})
    regroup_newly_matched(app, SITE)
    assert shape(app) == {3: [1, 2]}


@pytest.mark.parametrize("seed", range(20))
def test_whatever_is_known_each_member_has_its_own_claim_on_its_one_canonical(seed):
    draw, ids = random.Random(seed), range(1, 41)

    def pairs(count):
        return [tuple(draw.sample(ids, 2)) for _ in range(count)]

    known = Known(
        {id_: Standing(asked(id_, score=draw.randrange(9))) for id_ in ids},
        {pair(*both): draw.random() for both in pairs(120)},
        lambda one, other: (one * other) % 5 / 10,
        pairs(8),
        {both: draw.choice(list(Verdict)) for both in pairs(20)},
    )
    ties = {*known.closures, *(b for b, one in known.verdicts.items() if one is Verdict.DUPLICATE)}
    topics = group(known)
    grouped = [id_ for places in topics.values() for id_ in places]
    assert grouped and len(grouped) == len(set(grouped))
    for head, places in topics.items():
        assert not any(id_ == head for id_, _ in ties)
        for id_ in places.keys() - {head}:
            is_tied = any({(id_, via), (via, head)} <= ties | {(head, head)} for via in places)
            is_judged = {(id_, head), (head, id_)} & known.verdicts.keys()
            assert is_tied or (places[id_].chance >= CUT and not is_judged)


def test_bot_topics(bot, app, three):
    (row,) = json.loads(bot("topics", "--site", SITE, "--tag", "[APT]", "--json").out)
    assert (row["canonical_id"], row["member_ids"], row["canonical"]["views"]) == (3, [2, 1], 900)
    shown = bot("topics", "--site", SITE)
    assert "80%  How do I mend it?" in shown.out and "Not matched yet: 1 question" in shown.err
    assert "No topics" in bot("topics", "--site", SITE, "--tag", "grub").out
    assert "one tag" in bot("topics", "--site", SITE, "--tag", "apt,grub").err
    assert bot("topics", "--site", "physics").code
