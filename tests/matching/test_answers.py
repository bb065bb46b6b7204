"""Answers are chosen and searched, and followed as they change."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import update

from bot.daemon.daemon import Daemon
from bot.domain import DAY, END_OF_TIME, Relation, Stage
from bot.jobs.matching import embed_answers
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.isolating import Isolator
from bot.matching.answers.standing import with_answers, with_places
from bot.matching.index.site_index import AnswerIndex
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.services.accounts.reviewers import operator
from bot.services.check import check
from bot.services.search import inexact_notice, search
from bot.services.targets import load_one
from bot.store.content import answer_vectors, posts, sites
from bot.store.content.tables import answers
from bot.store.review import matches
from bot.store.review.tables import suggestions
from tests.helpers.indexed import copy_database, indexed_database
from tests.helpers.sites import NOW, SITE, answer, question

PROXY = "Behind a company proxy, put its address in apt.conf, or every download will time out."
ASIDE = (
    "By the way, if the fan is loud all the time, blow the dust out of the laptop's vents with "
    "compressed air, and it will be quiet again."
)
SWAP = (
    "Make a file with fallocate, run mkswap on it, and add it to fstab so that it is used as swap "
    "space after each start."
)
THREADS = [
    question(1, 90, "Updates will not download"),
    answer(2, 1, 89, "<p>Choose another mirror in the software sources.</p>", score=50),
    answer(3, 1, 30, f"<p>{PROXY}</p>"),
    question(4, 80, "How do I add swap space?"),
    answer(5, 4, 79, f"<p>{SWAP}</p><p>{ASIDE}</p>"),
    question(6, 70, "Which editor is best for notes?"),
    answer(7, 6, 69, "<p>I like a plain one.</p>"),
    answer(8, 6, 68, "<p>Mine stopped with 0x85012349 until I cleared its cache.</p>"),
]
# They are nearer to the drafts than those threads' questions are, and fill a shortlist.
CROWD = [question(20 + n, 60, f"My laptop shows error {n} and is slow") for n in range(12)]
BEHIND_A_PROXY = question(50, 10, "Updates time out behind my company's proxy")
LOUD_FAN = "My laptop's fan is loud all the time. Could it be dust in the vents?"


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    every = [*THREADS, *CROWD, BEHIND_A_PROXY]
    return indexed_database(tmp_path_factory.mktemp("answers"), every, [])


@pytest.fixture
def site(_site, app):
    copy_database(_site, app.database)


def checked(app, title):
    return check(app, operator(app, SITE), SITE, title=title).targets


def test_an_aside_makes_its_thread_related(site, app):
    (target,) = (one for one in checked(app, LOUD_FAN)[:5] if one.question.id == 4)
    assert (target.answer.id, target.passage) == (5, ASIDE)
    assert (target.relation, target.suggestion.judged_by) == (Relation.DIRECT, Stage.ANSWER)
    assert sum(target.suggestion.probabilities.values()) == pytest.approx(1)
    assert [one.passage for one in search(app, SITE, LOUD_FAN, 5) if one.id == 4] == [ASIDE]


def test_a_code_in_an_answer_is_found_and_search_says_what_is_exact(site, app):
    first, *rest = found = search(app, SITE, "85012349")
    assert (first.id, first.answer.id, first.marks) == (6, 8, ["exact words"])
    assert rest and not any(one.exact for one in rest) and not inexact_notice(found)
    assert "No result holds" in inexact_notice(search(app, SITE, "qzjxkw"))
    targets = checked(app, "My laptop shows error 0x85012349")
    assert 8 in [one.suggestion.answer_id for one in targets[:5]]


def test_a_replay_sees_only_older_answers(site, app):
    def named(title, days_ago):
        asked = question(0, days_ago, title)
        (match,) = app.matcher(SITE).match([Query.replayed(asked)])
        return {one.target_id: one.answer_id for one in match.suggestions}

    assert [named(BEHIND_A_PROXY.title, days)[1] for days in (10, 40, 89.5)] == [3, 2, None]
    assert named("Error 0x85012349", 68.5)[6] == 7


def test_an_answer_that_was_voted_down_is_not_shown_but_a_replay_knows_no_scores(site, app):
    with app.database.write() as connection:
        posts.save_answers(connection, SITE, [replace(THREADS[2], score=-2)], NOW + DAY)
    shown = checked(app, BEHIND_A_PROXY.title)
    assert [one.answer.id for one in shown if one.question.id == 1] == [2]
    (match,) = app.matcher(SITE).match([Query.replayed(BEHIND_A_PROXY)])
    assert [one.answer_id for one in match.suggestions if one.target_id == 1] == [3]


def test_edits_and_deletions_are_followed(database_url, site, app, bot):
    def named():
        with app.database.read() as connection:
            shown = load_one(connection, SITE, 50).find(1).answer.id
        rows = map(json.loads, bot("export", "--site", SITE).out.splitlines())
        return shown, next(row["answer_id"] for row in rows if row["target_id"] == 1)

    def nearest(text):
        (index := app.answer_index(SITE)).catch_up()
        return index.nearest(app.encoder(SITE).vectors([text])[0], 20, END_OF_TIME)

    found = app.matcher(SITE).match([Query.when_asked(BEHIND_A_PROXY)])
    with app.database.write() as connection:
        matches.save(connection, SITE, found, live=False)
    assert named() == (3, 3)
    with app.database.write() as connection:  # As an earlier release left them.
        connection.execute(update(suggestions).values(answer_id=None))
    assert named() == (3, 3)

    with app.database.write() as connection:
        matches.save(connection, SITE, found, live=False)
        posts.drop_answers(connection, SITE, answers.c.id == 3)
        edited = replace(THREADS[4], body=f"<p>{PROXY}</p>")
        posts.save_answers(connection, SITE, [edited, THREADS[1]], NOW + DAY)
        assert answer_vectors.count_unembedded(connection, SITE, app.encoding(SITE).key) == 1
    assert named() == (2, 2)
    index_site(app, SITE, Reporter())
    assert nearest(PROXY)[0] == 5 and sorted(nearest(PROXY)) == [2, 5, 7, 8]


def test_questions_come_first_and_stopped_work_resumes(load, app, live, monkeypatch):
    def left():
        with app.database.read() as connection:
            return answer_vectors.count_unembedded(connection, SITE, app.encoding(SITE).key)

    class Stopping(Reporter):
        def task(self, description, total):
            if "answers" in description:
                raise KeyboardInterrupt
            return super().task(description, total)

    load(THREADS)
    live.add(*THREADS)
    with pytest.raises(KeyboardInterrupt):
        index_site(app, SITE, Stopping())
    # Meanwhile, an answer is chosen by its words.
    assert (left(), checked(app, BEHIND_A_PROXY.title)[0].answer.id) == (5, 3)
    monkeypatch.setattr(embed_answers, "_DAEMON_BATCH", 2)
    next(embed_answers.embed_answers_gently(app, Isolator(None), SITE, app.encoding(SITE)))
    assert left() == 3
    Daemon(app).run_once()
    assert left() == 0


def test_many_long_answers_are_cut_to_cost_what_the_questions_do(database_url, load, app):
    asked = [question(id_, 9, body=f"<p>{SWAP * 5}</p>") for id_ in range(1, 11)]
    said = [answer(id_, 1, 8, f"<p>{ASIDE}</p>" * 30) for id_ in range(11, 31)]
    load(asked + said[:2])
    few = embed_answers.allowance(app, SITE, app.encoding(SITE))
    load(asked + said)
    assert (few, embed_answers.allowance(app, SITE, app.encoding(SITE))) == (2000, 250)


def test_a_compact_index_holds_each_passage_and_drops_an_answer_whole(database, tmp_path):
    drawn = np.random.default_rng(0).normal(size=(600, 2, 48)).astype(np.float32)
    drawn /= np.linalg.norm(drawn, axis=2, keepdims=True)
    with database.write() as connection:
        sites.add(connection, SITE)
        posts.save_answers(connection, SITE, [answer(id_, 0, id_) for id_ in range(1, 601)], NOW)
        places = answer_vectors.unembedded(connection, SITE, "encoder", 600)
        answer_vectors.save(connection, SITE, "encoder", dict(zip(places, drawn, strict=True)))
    AnswerIndex(database, SITE, "encoder", tmp_path, exact_limit=1000).save()
    index = AnswerIndex(database, SITE, "encoder", tmp_path, exact_limit=1000)
    assert len(index) == 1200
    assert [index.nearest(one, 1, NOW) for one in drawn[6]] == [[7], [7]]
    assert 7 not in index.nearest(drawn[6, 1], 5, NOW - 7 * DAY)
    with database.write() as connection:
        posts.drop_answers(connection, SITE, answers.c.id == 7)
    index.catch_up()
    assert len(index) == 1198


def test_an_answer_takes_few_places_and_makes_no_duplicate():
    assert with_places(range(10), [9, 3, 7]) == [0, 1, 3, 7, 9, 2, 4, 5, 6, 8]
    assert with_places(range(10), [9, 8, 7])[:5] == [0, 1, 2, 8, 9]
    chances = np.array([[0.1, 0.1, 0.2, 0.6]] * 2)
    raised, left = with_answers(chances, np.array([1.0, 0]))
    assert raised == pytest.approx([0.1, 0.9, 0, 0]) and left == pytest.approx(chances[1])
