"""What polls and re-reads keep of the comments that propose a duplicate. No model is needed."""

import pytest

from bot.domain import Key, Match
from bot.jobs.fetching.fetch import connect
from bot.jobs.fetching.poll import poll, reread
from bot.sandbox import CURATOR, Fault
from bot.sandbox.api.filters import Filter
from bot.sandbox.people import Grant
from bot.services.accounts.reviewers import Reviewer
from bot.services.reviewing.flags_and_comments import flag
from bot.services.reviewing.seen import SeenPair
from bot.stackexchange.api.site_api import _UNIT_FILTER
from bot.store.content import posts
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import matches, proposals
from tests.helpers.sites import NOW, SITE, answer, question
from tests.helpers.visitor import store_match


class Watcher:
    def __init__(self, live, app):
        self.live, self.app, self._api = live, app, connect(app.database, app.settings.api)

    def poll(self):
        self.live.sandbox.clock.advance(60)
        poll(self.app.database, self._api, self.app.settings.polling, SITE, ())

    def reread(self):
        """Returns how many requests that took."""
        self.live.sandbox.clock.advance(60)
        before = len(self.live.sandbox.requests)
        reread(self.app.database, self._api, self.app.settings.polling, SITE, (), requests=5)
        return len(self.live.sandbox.requests) - before

    def match(self, id_):
        with self.app.database.write() as connection:
            asked = posts.by_id(connection, SITE, [id_])[id_]
            matches.save(connection, SITE, [Match(asked, NOW, "model", True, 1)], live=True)

    def proposed(self):
        with self.app.database.read() as connection:
            found = proposals.on(connection, SITE)
        return {id_: [(one.target_id, one.author) for one in some] for id_, some in found.items()}

    def has(self, id_):
        with self.app.database.read() as connection:
            return bool(posts.by_id(connection, SITE, [id_]))


@pytest.fixture
def watcher(live, app):
    live.add(*(question(id_, 100) for id_ in range(1, 6)), answer(101, 1, 99), question(10, 0.01))
    return Watcher(live, app)


def test_proposals_follow_the_comments_of_open_polled_questions(live, watcher, database_url):
    first = live.site.propose(10, NOW, 1, "Ann")
    live.site.propose(10, NOW + 1, 1, "Bea")
    live.site.propose(10, NOW, 10)
    live.site.propose(2, NOW, 1)
    watcher.poll()
    assert watcher.proposed() == {10: [(1, "Ann")]}
    live.site.delete_comment(10, first)
    late = live.site.propose(10, NOW + 2, 2, "Cal")
    watcher.match(10)
    watcher.reread()
    assert watcher.proposed() == {10: [(1, "Bea"), (2, "Cal")]}
    live.site.delete_comment(10, late)
    watcher.reread()
    assert watcher.proposed() == {10: [(1, "Bea")]}
    live.site.close(10, NOW, [1])
    watcher.reread()
    assert watcher.proposed() == {}


def test_a_target_is_fetched_after_the_match_and_adds_no_request(live, watcher, database_url):
    live.add(*(question(id_, 0.02) for id_ in range(200, 299)))
    live.site.propose(10, NOW, 1)
    live.site.comment(10, NOW, 'Duplicate of <a href="https://askubuntu.com/q/7777">this</a>')
    watcher.poll()
    assert (watcher.reread(), watcher.has(1)) == (1, False)
    watcher.match(10)
    assert (watcher.reread(), watcher.has(1)) == (1, True)
    assert [target for target, _ in watcher.proposed()[10]] == [1, 7777]
    assert [watcher.reread() for _ in range(3)] == [1, 1, 1]
    assert [target for target, _ in watcher.proposed()[10]] == [1]


def test_a_target_that_a_faulty_reply_left_out_is_asked_for_again(live, watcher):
    live.site.propose(10, NOW, 1)
    watcher.poll()
    watcher.match(10)
    live.sandbox.fail_next(Fault.EMPTY_BY_ID)
    watcher.reread()
    assert not watcher.has(1)
    watcher.reread()
    assert watcher.has(1)


def test_a_link_to_a_stored_answer_proposes_its_question(live, watcher, load):
    load([question(1, 100), answer(101, 1, 99)])
    live.site.comment(10, NOW, 'dupe of <a href="https://askubuntu.com/a/101/5">this</a>', "Ann")
    watcher.poll()
    assert watcher.proposed() == {10: [(1, "Ann")]}


def test_a_filter_from_before_comments_were_read_is_not_used(live, watcher, app):
    include = _UNIT_FILTER["include"].replace(";question.comments;comment.body", "")
    older = Filter.parse("withbody").changed(include.split(";"), [], unsafe=False)
    key = Key[str](f"filter {app.settings.api.url} withbody {include}")
    KeyValueStore(app.database).put(key, str(older))
    live.site.propose(10, NOW, 1, "Ann")
    watcher.poll()
    assert watcher.proposed() == {10: [(1, "Ann")]}


def test_a_flag_sent_from_here_proposes_nothing_and_hides_no_earlier_comment(live, watcher, load):
    load([question(1, 100), answer(101, 1, 99)])
    live.add(question(11, 0.01))
    live.site.propose(11, NOW, 1, "Ann")
    watcher.poll()
    token = live.sandbox.people.issue_token(Grant(CURATOR, may_write=True))
    for id_ in (10, 11):
        store_match(watcher.app.database, live.site.questions[id_], targets=[1])
        flag(
            watcher.app,
            Reviewer("account 2", "Cur", (SITE,), access_token=token),
            SeenPair(SITE, id_, 1, live.site.questions[id_].text_hash),
        )
    watcher.reread()
    assert [one.author for one in live.site.visible_comments(10, NOW + 999)] == [CURATOR.name]
    assert watcher.proposed() == {11: [(1, "Ann")]}
