import re
from dataclasses import replace

import pytest

from bot.domain import DAY
from bot.errors import UserError
from bot.jobs.importing.dump_import import ingest
from bot.reporting import Reporter
from bot.stackexchange.dump import Dump
from tests.helpers.sites import NOW, SITE, answer, closure, everything, question, rows, write_dump

on_both_databases = pytest.mark.usefixtures("database_url")

POSTS = [
    answer(2, 1, 29),
    question(1, 30, tags=("boot",)),
    question(3, 20, tags=("apt",), closed_at=NOW - 10 * DAY),
    question(4, 15, tags=("apt-get",)),
    question(5, 12, deleted_at=NOW - DAY),
]
LINKS = [closure(3, 1, 10), closure(3, 1, 9), closure(4, 99, 9)]
PRESENT = "SELECT id FROM questions WHERE deleted_at IS NULL ORDER BY id"


@on_both_databases
def test_a_dump_becomes_units_and_dated_links(load, database):
    done = load(POSTS, LINKS)
    assert rows(database, PRESENT) == [(1,), (3,), (4,)]
    assert rows(database, "SELECT id, question_id FROM answers") == [(2, 1)]
    assert rows(database, "SELECT source_id, target_id, created_at FROM links") == [
        (3, 1, NOW - 10 * DAY)
    ]
    assert done.skipped == {"deleted posts": 1, "links to missing posts": 1}


@on_both_databases
def test_the_order_of_rows_does_not_matter_and_invented_posts_move_no_cursor(load, database):
    load(POSTS, LINKS)
    load([question(1000000010), *reversed(POSTS)], LINKS[::-1], site="superuser")
    for table in ("questions", "answers", "links", "spans", "cursors"):
        found = everything(database)[table]
        one, other = ([row[1:] for row in found if row[0] == site] for site in (SITE, "superuser"))
        assert one == other != []


def test_what_is_skipped_is_in_the_summary(bot, tmp_path):
    file = write_dump(tmp_path, [*POSTS, answer(7, 5, 2), question(8, 2)], LINKS) / "Posts.xml"
    file.write_bytes(file.read_bytes().replace(b"Question 8", b'Question "8'))
    assert (
        "Skipped: answers to missing questions (1), damaged rows (1), deleted posts (1), "
        "links to missing posts (1)."
    ) in bot("import", tmp_path, "--site", SITE).out


@pytest.mark.parametrize(
    ("table", "sound", "damaged"),
    [
        ("Posts", rb"Question 1", b'Question "1'),
        ("Posts", rb'ParentId="1"', b'ParentId="one"'),
        ("Posts", rb"(?s)Try this.*Question 1", bytes(300)),
        ("Posts", rb"Question 3", "Café".encode("cp1252")),
        ("Posts", rb'(Id="4" CreationDate=)"2025', rb'\1"2099'),
        ("PostLinks", rb'PostId="3"', b'PostId="3'),
    ],
    ids=["question", "answer", "hole", "not UTF-8", "future", "link"],
)
def test_damage_in_a_newer_dump_deletes_nothing(load, database, tmp_path, table, sound, damaged):
    load(POSTS, LINKS)
    before = {name: len(found) for name, found in everything(database).items()}
    file = write_dump(tmp_path / "newer", [*POSTS, question(6, 1)], LINKS) / f"{table}.xml"
    file.write_bytes(re.sub(sound, damaged, file.read_bytes()))
    assert ingest(database, SITE, Dump.open(file), Reporter()).spared
    assert rows(database, PRESENT) == [(1,), (3,), (4,), (6,)]
    after = everything(database)
    assert (len(after["answers"]), len(after["links"])) == (before["answers"], before["links"])
    assert rows(database, "SELECT position FROM cursors") == [(NOW - DAY + 1,)]


@on_both_databases
def test_a_damaged_link_does_not_keep_a_deleted_question(load, database, tmp_path):
    load(POSTS, LINKS)
    file = write_dump(tmp_path / "newer", [*POSTS[:3], question(6, 1)], LINKS) / "PostLinks.xml"
    file.write_text(file.read_text().replace('PostId="3"', 'PostId="3'))
    assert ingest(database, SITE, Dump.open(file), Reporter()).deleted == 1


@on_both_databases
def test_importing_twice_changes_nothing(load, database):
    load(POSTS, LINKS)
    load(POSTS, LINKS, site="superuser")
    before = everything(database)
    load(POSTS, LINKS)
    assert everything(database) == before


@on_both_databases
def test_a_newer_dump_updates_and_an_older_one_does_not_undo_it(load, database):
    load(POSTS, LINKS)
    newer = [replace(POSTS[1], title="Edited"), replace(POSTS[2], closed_at=None), question(6, 1)]
    assert load(newer, []).deleted == 1
    assert rows(database, "SELECT * FROM links") == rows(database, "SELECT * FROM answers") == []
    load(POSTS, LINKS)
    assert rows(database, PRESENT) == [(1,), (3,), (6,)]
    assert rows(database, "SELECT title FROM questions WHERE id = 1") == [("Edited",)]


@on_both_databases
def test_a_tag_keeps_its_originals_from_outside_it(load, database):
    load(POSTS, LINKS, tags=["apt"])
    assert rows(database, PRESENT) == [(1,), (3,)]
    assert rows(database, "SELECT id FROM answers") == [(2,)]


@on_both_databases
def test_until_gives_the_site_as_it_then_was(load, database):
    load(POSTS, LINKS, until=NOW - 11 * DAY)
    assert rows(database, PRESENT) == [(1,), (3,), (4,), (5,)]
    assert rows(database, "SELECT closed_at FROM questions WHERE id = 3") == [(None,)]
    assert rows(database, "SELECT * FROM links") == []


@on_both_databases
def test_sites_with_the_same_ids_stay_apart(load, database):
    load(POSTS, LINKS)
    load([question(1, 3, "Another site's")], site="superuser")
    found = rows(database, "SELECT site, title FROM questions WHERE id = 1 ORDER BY site")
    assert found == [(SITE, "Question 1"), ("superuser", "Another site's")]


@pytest.mark.parametrize("table", ["Posts.xml", "PostLinks.xml"])
@on_both_databases
def test_a_dump_that_breaks_late_changes_nothing(load, database, tmp_path, table):
    load(POSTS, LINKS)
    before = everything(database)
    folder = write_dump(
        tmp_path / "cut", [*POSTS, *(question(id_, 1) for id_ in range(10, 5000))], LINKS
    )
    (folder / table).write_bytes((folder / table).read_bytes()[:-30])
    with pytest.raises(UserError, match="cut off"):
        ingest(database, SITE, Dump.open(folder), Reporter())
    assert everything(database) == before


@pytest.mark.parametrize(
    ("posts", "options", "complaint"),
    [
        ([question(1, 2), question(3, 1)], {}, "from another site"),
        ([question(70, 20), question(71, 1)], {}, "from another site"),
        ([], {}, "has no questions"),
        (POSTS, {"tags": ["atp"]}, "is tagged atp"),
    ],
)
def test_a_mistaken_import_changes_nothing(load, database, posts, options, complaint):
    load(POSTS, LINKS)
    before = everything(database)
    with pytest.raises(UserError, match=complaint):
        load(posts, **options)
    assert everything(database) == before


def test_a_dump_under_another_sites_published_name_is_refused(database, tmp_path):
    dump = Dump.open(write_dump(tmp_path / "beer.stackexchange.com", POSTS))
    with pytest.raises(UserError, match="is beer's dump"):
        ingest(database, SITE, dump, Reporter())
    assert ingest(database, "beer", dump, Reporter()).questions == 3
