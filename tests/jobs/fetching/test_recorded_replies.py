"""Polls, re-reads, closures and the quota, on the real API's replies in place of the sandbox's."""

import gzip
import json
from dataclasses import replace
from email.utils import formatdate

import pytest
from werkzeug import Request, Response

from bot.domain import DAY, Answer, Link, LinkKind, Question
from bot.jobs.fetching.fetch import fetch_by_id
from bot.jobs.fetching.pacing import Pace
from bot.jobs.fetching.poll import poll, reread
from bot.services.accounts.reviewers import operator
from bot.services.operating.status import status
from bot.serving import serve_on_loopback
from bot.stackexchange.api.throttle import ApiError, ApiUnavailable, Quota
from bot.store.content import links, posts
from tests.helpers.recordings import needs_recordings, recording
from tests.helpers.sites import NOW, SITE, everything, rows
from tests.helpers.visitor import store_match

pytestmark = needs_recordings

MIGRATED_HERE = 13332  # in recording 03
WITH_ANSWER = 2919  # 04
ORIGINAL = 54987361  # 05
OFF_TOPIC = 25630159  # 06
DUPLICATE = 56951059  # 07
ENTRIES = "SELECT question_id, state, outcome FROM queue_entries ORDER BY 1"


class RecordedApi:
    """Gives the replies in `next` as they are. After those, a read by id finds what is `shown`."""

    def __init__(self):
        self.next, self.shown, self.reads, self.time = [], ["05"], 0, NOW

    @Request.application
    def __call__(self, request):
        if request.path == "/filters/create":
            body = recording("16")
        else:
            self.reads += 1
            body = self.next.pop(0) if self.next else self._found(request.path.split("/")[2:])
        headers = {"Content-Encoding": "gzip", "Date": formatdate(self.time, usegmt=True)}
        packed = gzip.compress(json.dumps(body).encode())
        return Response(packed, 400 if "error_id" in body else 200, headers)

    def _found(self, ids):
        items = [item for prefix in self.shown for item in recording(prefix)["items"]]
        wanted = [one for one in items if not ids or str(one["question_id"]) in ids[0].split(";")]
        return recording("11") | {"items": wanted}


@pytest.fixture
def api():
    return RecordedApi()


@pytest.fixture
def app(api, app_for):
    with serve_on_loopback(api) as url:
        yield app_for(api={"url": url})


@pytest.fixture
def watch(app):
    """Puts questions in the queue, open and with an answered target, as they were an hour ago."""

    def watch_(*ids):
        for id_ in (ORIGINAL, *ids):
            asked = Question(id_, 1000, "Old title", "<p>Old body.</p>", license="CC BY-SA 3.0")
            targets = () if id_ == ORIGINAL else (ORIGINAL,)
            store_match(app.database, replace(asked, author="Ann", author_id=7), targets)
        with app.database.write() as connection:
            posts.save_answers(connection, SITE, [Answer(1, ORIGINAL, 2000)], NOW - DAY)

    return watch_


def read_again(app):
    reread(app.database, app.api, app.settings.polling, SITE, (), requests=1)


def stored(app, id_):
    with app.database.read() as connection:
        return posts.units(connection, SITE, [id_])[id_]


def what_is_known(app):
    return {
        name: everything(app.database)[name] for name in ("questions", "links", "queue_entries")
    }


def test_a_poll_stores_a_recorded_page_with_its_closure_and_its_quota(app, api):
    api.time = 1382736900
    api.next = [recording(prefix) for prefix in ("17", "01", "11")]
    poll(app.database, app.api, app.settings.polling, SITE, ())
    assert rows(app.database, "SELECT id, closed_at FROM questions WHERE live ORDER BY id") == [
        *((18707102, None), (19551406, 1382592738), (19599495, None))
    ]
    assert rows(app.database, "SELECT size, polled_site_time FROM sites") == [(1713, api.time)]
    assert status(app, operator(app))[SITE]["quota"] == {"maximum": 10_000, "remaining": 9964}


@pytest.mark.usefixtures("database_url")
def test_a_reread_finds_closures_and_keeps_what_its_reply_leaves_out(app, api, watch):
    watch(MIGRATED_HERE, WITH_ANSWER, OFF_TOPIC, DUPLICATE)
    api.shown += ["03", "04", "06", "07"]
    read_again(app)
    assert [row[:2] for row in rows(app.database, ENTRIES)] == [
        *((WITH_ANSWER, "waiting"), (MIGRATED_HERE, "waiting"), (OFF_TOPIC, "closed")),
        *((ORIGINAL, "waiting"), (DUPLICATE, "closed")),
    ]
    assert ([answer.id for answer in stored(app, WITH_ANSWER).answers], api.reads) == ([2936], 1)
    # Its reply has no body and no licence.
    closed = stored(app, OFF_TOPIC).question
    assert (closed.title, closed.closed_at) == ("Connect to Stack Overflow API", 1409687590)
    assert (closed.body, closed.license) == ("<p>Old body.</p>", "CC BY-SA 3.0")
    # Its reply has no owner, and counts answers that it doesn't hold.
    original = stored(app, ORIGINAL)
    assert (original.question.author, original.question.author_id) == ("Ann", 7)
    assert (original.question.license, len(original.answers)) == ("CC BY-SA 4.0", 1)
    # Its owner has left the site.
    assert stored(app, MIGRATED_HERE).question.author_id is None


def test_a_duplicate_whose_reply_names_no_original_keeps_the_one_that_is_known(app, api, watch):
    watch(DUPLICATE)
    api.shown.append("07")
    read_again(app)
    with app.database.write() as connection:
        links.save(connection, SITE, [Link(DUPLICATE, ORIGINAL, LinkKind.DUPLICATE, 1)], NOW)
    fetch_by_id(app.database, app.api, SITE, [DUPLICATE])
    assert (DUPLICATE, "closed", "right") in rows(app.database, ENTRIES)


def test_an_empty_reply_deletes_nothing_but_a_sound_one_that_lacks_the_question_does(
    app, api, watch
):
    watch(OFF_TOPIC)
    before, api.shown = what_is_known(app), []
    with pytest.raises(ApiUnavailable, match="leaving out questions"):
        read_again(app)
    assert what_is_known(app) == before
    api.shown = ["05"]
    read_again(app)
    assert (OFF_TOPIC, "deleted", "deleted") in rows(app.database, ENTRIES)


@pytest.mark.parametrize(
    ("prefix", "cause"),
    [
        ("08", "lacks the field creation_date"),
        ("13", "no_method"),
        ("14", "key_required"),
        ("15", "Violation of backoff"),
    ],
)
def test_a_refusal_or_an_unreadable_reply_changes_nothing(app, api, watch, prefix, cause):
    watch(27014)
    before, api.next = what_is_known(app), [recording(prefix)]
    with pytest.raises(ApiError, match=cause):
        read_again(app)
    assert (what_is_known(app), api.reads) == (before, 1)


@pytest.mark.parametrize(
    ("wrapper", "cause"), [("02", "quota of 300 requests is used up"), ("12", "asked for a pause")]
)
def test_a_reply_that_ends_the_quota_or_asks_for_a_pause_is_stored_and_then_heeded(
    app, api, app_for, watch, wrapper, cause
):
    watch(OFF_TOPIC)
    api.next = [recording(wrapper) | {"items": recording("05")["items"] + recording("06")["items"]}]
    read_again(app)
    assert stored(app, OFF_TOPIC).question.closed_at
    restarted = app_for(api={"url": app.settings.api.url})
    with pytest.raises(ApiUnavailable, match=cause):
        restarted.api.by_id(SITE, [ORIGINAL])
    assert api.reads == 1


def test_the_pace_follows_the_quota_that_the_api_reports_whatever_the_key(app, api):
    def pace():
        return Pace.of(app.settings, app.api.throttle.quota(), [SITE])

    keyed, api.next = pace(), [recording("05")]
    app.api.by_id(SITE, [ORIGINAL])
    assert (keyed.quota.maximum, pace().quota) == (10_000, Quota(300, 299))
    assert DAY / pace().poll_seconds + DAY / pace().reread_seconds + pace().spare_requests < 299
