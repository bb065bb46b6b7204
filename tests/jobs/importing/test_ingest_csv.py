import csv
from contextlib import nullcontext
from dataclasses import replace

import pytest

from bot.domain import DAY, Answer, date_text
from bot.errors import UserError
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.named_questions import fetch_within_quota
from bot.jobs.importing.csv_import import store_csv, survey_csv
from bot.jobs.importing.data_explorer import QueryResults
from bot.reporting import Reporter
from bot.store.content import links, posts, to_fetch
from models.errors import BadInput
from tests.helpers.sites import NOW, SITE, answer, everything, question, rows

POSTS = "Id,ParentId,CreationDate,Title,Body,Tags,AnswerCount,ClosedDate,RelatedPostId"
CLOSURES = "PostId,RelatedPostId,CreationDate"


def when(seconds):
    return date_text(seconds, "%Y-%m-%d %H:%M:%S") if seconds else ""


def asked(id_, tag="apt", **fields):
    return question(id_, 9, body=f"<p>Body {id_}</p>", tags=(tag,), **fields)


def cells(post, answers="", original=""):
    if isinstance(post, Answer):
        return post.id, post.question_id, when(post.created_at), "", post.body, "", "", "", ""
    text = post.title, post.body, f"<{post.tags[0]}>"
    return post.id, "", when(post.created_at), *text, answers, when(post.closed_at), original


@pytest.fixture
def write(tmp_path):
    def write_(header, *listed):
        with (tmp_path / "QueryResults.csv").open("w", newline="") as file:
            file.write(f"{header}\r\n")
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(listed)
        return tmp_path / "QueryResults.csv"

    return write_


def store(database, path, tags=()):
    file = QueryResults(path, SITE)
    return store_csv(database, SITE, file, survey_csv(database, SITE, file, tags))


def test_text_is_stored_and_only_what_is_missing_is_wanted(database_url, database, load, write):
    load([newer := asked(1, title="Edited since")])
    path = write(
        POSTS,
        cells(answer(20, 2, 8)),
        cells(asked(1), 3),
        cells(asked(2), 1),
        cells(asked(3), 2),
        cells(asked(4, closed_at=NOW - DAY), 1, 5),
        cells(asked(4, closed_at=NOW - DAY), 1, 9),
        cells(asked(5, "boot"), 1),
        cells(asked(6, "boot"), 0, 8),
        cells(replace(asked(7), body="")),
    )
    done = store(database, path, ["apt"])
    assert (done.questions, done.answers, done.links) == (4, 1, 2)
    assert done.skipped == {"questions with other tags": 1}
    with database.read() as connection:
        stored = posts.by_id(connection, SITE, range(10))
        assert (sorted(stored), stored[1], stored[2]) == ([1, 2, 3, 4, 5], newer, asked(2))
        assert sorted(links.originals(connection, SITE, 4)) == [5, 9]
        assert to_fetch.first(connection, SITE, 100) == [9, 5, 7, 3]
    before = everything(database)
    store(database, path, ["apt"])
    assert everything(database) == before


def test_a_closure_is_believed_only_if_the_stored_question_was_closed_then(database, load, write):
    closed = [asked(2, closed_at=NOW - DAY), asked(3, closed_at=NOW - 5 * DAY)]
    load([asked(1), answer(10, 1, 8), *closed, asked(4)])
    store(database, write(CLOSURES, *((id_, 1, when(NOW - DAY)) for id_ in (2, 3, 4, 5))))
    assert rows(database, "select source_id, target_id from links") == [(2, 1)]
    with database.read() as connection:
        assert to_fetch.first(connection, SITE, 100) == [5, 4, 3]


def test_a_wrong_file_changes_nothing(database, load, write):
    load([asked(1), asked(2)])
    before, good = everything(database), [cells(asked(id_)) for id_ in range(10, 610)]
    for listed, tags, said in (
        ([*good, ("x", *good[0][1:])], (), "line 602: Id 'x' is not a post's id"),
        ([cells(replace(asked(1), created_at=NOW - 99 * DAY))], (), "from another site"),
        (good, ["boot"], "is tagged boot"),
        ([], (), "has no questions or closures"),
    ):
        with pytest.raises((UserError, BadInput), match=said):
            store(database, write(POSTS, *listed), tags)
    assert everything(database) == before


def test_fetching_leaves_quota_for_watching_and_resumes(app, live, write):
    live.add(*(question(id_, 9) for id_ in range(1, 451)))
    store(app.database, write(CLOSURES, *((id_, 1, when(NOW - DAY)) for id_ in range(2, 452))))
    api = connect(app.database, app.settings.api)

    class RunsLow(Reporter):
        def task(self, description, total):
            return nullcontext(lambda _: api.throttle.note_quota(10_000, 50))

    assert fetch_within_quota(app.database, api, app.settings, SITE, RunsLow()) == (99, 351)
    with app.database.read() as connection:
        assert posts.by_id(connection, SITE, [1]), "The original goes first."
    api.throttle.note_quota(10_000, 10_000)
    assert fetch_within_quota(app.database, api, app.settings, SITE, Reporter()) == (351, 0)


def test_the_command_fetches_and_indexes_a_file_of_closures(bot, live, write, database):
    live.add(asked(1), answer(10, 1, 8), asked(2))
    live.site.close(2, NOW - DAY, [1])
    path = write(CLOSURES, (2, 1, when(NOW - DAY)), (404, 1, when(NOW - DAY)))
    assert (
        "--until is for a dump" in bot("import", path, "--site", SITE, "--until", "2020-01-01").err
    )
    assert bot("import", path, "--site", SITE, "--offline").code == 0
    assert not live.sandbox.requests
    assert bot("import", path, "--site", SITE).out.splitlines() == [
        "QueryResults.csv names 2 questions and 2 closures.",
        "Fetched 2 questions.",
        "Indexed 2 new or changed questions.",
    ]
    assert rows(database, "select source_id, target_id from links") == [(2, 1)]


def test_a_site_in_another_language_is_told_what_the_encoder_reads(bot, write):
    path = write(POSTS, cells(asked(1), 0))
    assert "only English" in bot("import", path, "--site", "pt.stackoverflow", "--offline").out
