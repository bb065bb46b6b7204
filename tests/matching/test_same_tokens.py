from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sqlalchemy import delete

from bot.domain import DAY, Question
from bot.jobs.matching import older_rare_tokens
from bot.jobs.matching.embed import embed_history, index_site
from bot.jobs.matching.isolating import Isolator
from bot.matching import retrievers
from bot.matching.query import Query
from bot.matching.scoring import SHORTLIST, shortlists
from bot.reporting import Reporter
from bot.store.content import posts, rare_token_index
from bot.store.content.tables import question_tokens, token_holders
from bot.store.operating.tables import memos
from models.text.rare_tokens import rare_tokens
from tests.helpers.sites import NOW, SITE, closure, question

DRAFT = Question(0, NOW, "The store fails with error 80073cf9")
STORE = [
    question(1, 50, "Game won't install", body="<p>It ends with 0x80073CF9 in AppxManifest</p>"),
    question(2, 40, "The store fails with error 80073cf6"),
    question(3, 30, "Update stops", body="<p>Error code: 80073cf9</p>"),
    question(4, 20, "Changing the wallpaper"),
]


@pytest.fixture
def index(app, load):
    def index_(*site):
        load(*site)
        index_site(app, SITE, Reporter())
        return app.reader(SITE)

    return index_


def holders(database, token, before=NOW):
    with database.read() as connection:
        return sorted(rare_token_index.holders(connection, SITE, [(token, before, 0)])[0])


def forget_tokens(database):
    with database.write() as connection:
        for table in (question_tokens, token_holders, memos):
            connection.execute(delete(table))


def column(reader, query, name):
    found = reader.candidates([query])
    return dict(zip(found.target.tolist(), found.features[name].tolist(), strict=True))


def test_each_query_finds_and_weighs_only_the_holders_of_its_own_time(database_url, index):
    reader = replace(index(STORE), retrievers=[partial(retrievers.same_tokens, count=5)])
    queries = [Query(DRAFT, NOW - 35 * DAY), Query(DRAFT, NOW), Query(STORE[2], NOW, True)]
    found = reader.candidates(queries)
    assert list(zip(found.query, found.target, strict=True)) == [(0, 1), (1, 1), (1, 3), (2, 1)]
    early, late, _, without_itself = found.features["rare_shared"]
    assert early == without_itself > late > 0


def test_a_shared_code_and_a_different_one_are_told_apart(index):
    reader, query = index(STORE), Query(DRAFT, NOW)
    assert column(reader, query, "codes_shared") == {1: 1, 2: 0, 3: 1, 4: 0}
    assert column(reader, query, "codes_conflict") == {1: 0, 2: 1, 3: 0, 4: 0}
    named = Query(replace(DRAFT, body="<p>See AppxManifest</p>"), NOW)
    shares = column(reader, named, "rare_shared_share")
    assert 1 == shares[1] > 0.5 > shares[3] > shares[2] == 0
    plain = column(reader, Query(STORE[3], NOW), "rare_shared_share")
    assert np.isnan([plain[1], plain[2], plain[3]]).all()


def test_an_original_that_has_taken_another_code_conflicts_with_none(index):
    cards = [question(id_, 50 - id_, f"No wireless with BCM431{id_}") for id_ in (1, 2, 3)]
    reader = index(cards, [closure(2, 1, 10)])
    draft = Question(0, NOW, "No wireless with BCM4360")
    assert column(reader, Query(draft, NOW - 11 * DAY), "codes_conflict") == {1: 1, 2: 1, 3: 1}
    assert column(reader, Query(draft, NOW), "codes_conflict") == {1: 0, 3: 1}


class BySimilarity:
    def scores(self, features):
        return features["similarity"]


def test_the_holders_of_a_code_are_listed_whatever_the_ranker_says(index):
    rivals = [question(id_, 10, f"The store fails with an error, {id_}") for id_ in range(10, 22)]
    version = question(5, 60, "Ringtones on 8.1 with MediaPlayer")
    original = question(6, 70, "Moving apps to the memory card")
    reader = index([*STORE, *rivals, version, original], [closure(3, 6, 29)])
    draft = replace(DRAFT, body="<p>On 8.1, as in MediaPlayer</p>")
    queries = [Query(draft, NOW), Query(replace(draft, title="The store fails with an error"), NOW)]
    listed, scores = shortlists(reader, BySimilarity(), queries)
    coded, plain = (listed.target[rows].tolist() for rows in listed.rows_by_query(2))
    assert len(coded) == len(plain) == SHORTLIST
    assert {1, 3, 5, 6} & set(coded) == {1, 6}
    assert not {1, 3, 5, 6} & set(plain)
    assert (np.diff(scores[:SHORTLIST]) <= 0).all()


def test_an_edit_moves_a_question_to_its_new_tokens(database_url, index, app, database):
    index(STORE)
    edited = replace(STORE[2], body="<p>Sorry, it is error 80073cf6</p>", edited_at=NOW)
    with database.write() as connection:
        posts.save_questions(connection, SITE, [edited], NOW, imported=False)
    index_site(app, SITE, Reporter())
    with database.write() as connection:  # A slower process still has the old text.
        rare_token_index.save(
            connection, SITE, {STORE[2]: rare_tokens(STORE[2].title, STORE[2].body)}
        )
    assert (holders(database, "80073cf9"), holders(database, "80073cf6")) == ([1], [2, 3])


def test_only_the_latest_holders_of_a_common_token_are_read(database_url, load, database):
    many = [question(id_, 200 - id_, "Using apt-get") for id_ in range(1, 101)]
    load(many)
    with database.write() as connection:
        rare_token_index.save(connection, SITE, {one: rare_tokens(one.title, "") for one in many})
    latest = holders(database, "apt-get", many[89].created_at)
    assert latest == list(range(90 - rare_token_index.LATEST_HOLDERS, 90))


def test_what_an_earlier_release_embedded_gets_its_tokens_in_resumable_steps(
    database_url, index, app, database, monkeypatch
):
    index(STORE)
    forget_tokens(database)
    monkeypatch.setattr(older_rare_tokens, "_BATCH", 2)
    next(embed_history(app, Isolator(database), SITE, app.encoding(SITE), 0))
    assert holders(database, "80073cf9") == [3]
    assert index_site(app, SITE, Reporter()) == 0
    assert holders(database, "80073cf9") == [1, 3]


def test_check_alone_is_enough_after_an_upgrade(index, database, bot):
    index(STORE)
    forget_tokens(database)
    assert bot("check", "--site", SITE, "--title", DRAFT.title).code == 0
    assert holders(database, "80073cf9") == [1, 3]
