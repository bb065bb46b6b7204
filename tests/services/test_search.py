import json
from dataclasses import replace

import pytest
from sqlalchemy import delete, select

from bot.domain import DAY, TargetRule
from bot.errors import UserError
from bot.jobs.matching import search_words
from bot.matching.search import sources
from bot.services.accounts.reviewers import operator
from bot.services.canonicals.entries import Change, change_entries
from bot.services.canonicals.lists import import_lists
from bot.services.search import search
from bot.store.content import posts
from bot.store.content.tables import token_holders
from bot.store.operating.tables import memos
from tests.helpers.indexed import copy_database, indexed_database
from tests.helpers.sites import NOW, SITE, closure, question

LOCK = "Could not get the lock file when running apt"
CANONICAL = question(1, 300, "Unable to lock the administration directory", tags=("apt",))
LOOKALIKE = question(2, 290, "Get apt to lock a version of a file", tags=("apt",))
DUPLICATES = [
    question(3, 280, "Could not get lock when running apt", tags=("apt", "lxd")),
    question(4, 270, "apt: could not get the lock file", tags=("apt",)),
    question(5, 260, "Why can apt not get its lock?", tags=("apt",)),
]
RARE_TAG = question(6, 250, "Baking bread in a cold kitchen", tags=("bread",))
RARE_WORD = question(7, 240, "Growing tomatoes on a balcony with zorblax")
CODED = [
    question(8, 230, "Wallpaper is blank", body="<p>The log ends with 0x80073CF9</p>"),
    question(9, 220, "Ringtone is silent", body="<p>Error code: 80073cf9</p>"),
    question(10, 210, "The store fails with error 80073cf6"),
]
ORIGINAL_OF_CODED = question(11, 400, "Sounds have stopped")
# More than the matcher's own retrievers would look past.
CROWD = [
    question(id_, 200 - id_, f"The store fails with an error, try {id_}", tags=("store",))
    for id_ in range(20, 80)
]


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    asked = [CANONICAL, LOOKALIKE, *DUPLICATES, RARE_TAG, RARE_WORD, *CODED, ORIGINAL_OF_CODED]
    links = [closure(one.id, 1, 100) for one in DUPLICATES] + [closure(9, 11, 100)]
    return indexed_database(tmp_path_factory.mktemp("search"), asked + CROWD, links)


@pytest.fixture
def found(_site, app, monkeypatch):
    copy_database(_site, app.database)
    monkeypatch.setattr(sources, "_NEAREST", 5)
    monkeypatch.setattr(sources, "_HOLDERS", 5)
    return lambda words, **options: [one.id for one in search(app, SITE, words, **options)]


def test_a_well_used_original_stands_for_its_duplicates(found, app):
    first, second, *rest = search(app, SITE, LOCK)
    assert (first.id, first.closures, second.id) == (1, 3, 2)
    assert not app._matchers  # No classifier was loaded.
    assert first.via in DUPLICATES and not {3, 4, 5} & {one.id for one in rest}
    (quoted,) = search(app, SITE, 'a version of a file "get its lock"', limit=1)
    assert (quoted.id, quoted.via.id) == (1, 5)
    before_the_closures = found(LOCK, as_of=NOW - 275 * DAY)
    assert set(before_the_closures[:2]) == {2, 3} and 4 not in before_the_closures


def test_an_address_finds_its_question_and_no_other(found, app):
    def at(address):
        return [(one.id, one.target_id) for one in search(app, SITE, address, offline=True)]

    assert at(" https://askubuntu.com/questions/6/could-not-get-the-lock?r=1 ") == [(6, 6)]
    assert at("askubuntu.com/q/4") == [(4, 1)]
    with pytest.raises(UserError, match=r"its URL on askubuntu\.com"):
        at("https://superuser.com/q/6")
    assert len(found("api/posts/6")) > 1


def test_a_code_a_rare_word_and_a_rare_tag_reach_past_nearer_questions(database_url, found, app):
    coded = search(app, SITE, "The store fails with error 80073cf9")
    assert [(one.id, one.target_id) for one in coded[:3]] in (
        [(8, 8), (9, 11), (11, 11)],
        [(9, 11), (8, 8), (11, 11)],
    )
    assert 7 not in found("The store fails with an error", limit=50)
    assert found('The store fails with an error "zorblax"')[0] == 7
    assert found("[bread] The store fails with an error") == [6]
    assert found("[nothing] The store fails with an error") == []


def test_tags_combine_and_a_duplicate_stands_in_for_an_original_outside_them(found, app):
    assert set(found("[bread] or [apt] -[lxd] lock")) == {1, 2, 6}
    # Older than the latest of its tag that are read.
    assert found("[store] The store fails with an error, try 21")[0] == 21
    (only,) = search(app, SITE, "[apt] [lxd] lock")
    assert (only.id, only.target_id) == (3, 1)


def test_a_pin_raises_a_question_and_a_block_hides_it_with_its_duplicates(found, app):
    words = "The store fails with an error"
    lowly = found(words)[5]
    rules = {lowly: TargetRule.PINNED, CANONICAL.id: TargetRule.BLOCKED}
    change_entries(app, operator(app), SITE, [Change(*one) for one in rules.items()], offline=True)
    assert found(words).index(lowly) < found(words, as_of=NOW).index(lowly) == 5
    assert found("[apt] could not get lock") == [2]


def test_a_list_raises_a_question(found, app):
    words = "The store fails with an error"
    lowly = found(words)[5]
    import_lists(app, operator(app), SITE, f"{lowly}\n6\ntrigger: flat loaf".encode(), "mine.txt")
    (triggered,) = search(app, SITE, "flat loaf error", limit=1)
    assert (triggered.id, triggered.marks[0]) == (6, "list: mine")
    assert found(words).index(lowly) < found(words, as_of=NOW).index(lowly) == 5


def test_a_new_tag_counts_at_once_and_a_deleted_question_goes(found, app):
    with app.database.write() as connection:
        posts.save_questions(connection, SITE, [replace(RARE_TAG, tags=("oven",))], NOW, False)
        posts.mark_deleted(connection, SITE, [8], NOW)
    assert found("[oven] The store fails with an error") == [6]
    assert found("[bread] baking") == []
    assert found("80073cf9")[:2] == [9, 11]
    with pytest.raises(UserError, match="1 to 50"):
        found("lock", limit=51)


def test_words_that_are_stored_in_parts_are_all_there_after_a_stop(found, database, monkeypatch):
    def held():
        with database.read() as connection:
            return set(connection.execute(select(token_holders)))

    def forget():
        with database.write() as connection:
            connection.execute(delete(token_holders))
            connection.execute(delete(memos))

    forget()
    (count,) = search_words.index_words(database, SITE)
    in_one_write = held()
    forget()
    monkeypatch.setattr(search_words, "_BATCH", 7)
    next(search_words.index_words(database, SITE, at_once=30))
    assert set() < held() < in_one_write
    assert sum(search_words.index_words(database, SITE, at_once=30)) == count
    assert held() == in_one_write


def test_the_command_indexes_what_an_earlier_release_stored(found, database, bot, monkeypatch):
    with database.write() as connection:
        connection.execute(delete(token_holders))
        connection.execute(delete(memos))
    monkeypatch.setattr(search_words, "_BATCH", 2)
    listed = bot("search", "--site", SITE, "[bread]", "The store fails with an error", "--json")
    assert [(row["id"], row["title"]) for row in json.loads(listed.out)] == [(6, RARE_TAG.title)]
    lines = bot("search", "--site", SITE, LOCK, "--limit", 1).out.splitlines()
    assert (
        lines[0] == f" 1. {CANONICAL.title}  https://askubuntu.com/q/1 (3 duplicates; unanswered)"
    )
    assert lines[1].startswith("    also asked as: ") and len(lines) == 3
    assert "square brackets" in bot("search", "--site", SITE, "[drm] failed").out
    assert "Nothing is stored" in bot("search", "--site", "travel", "visa").err
