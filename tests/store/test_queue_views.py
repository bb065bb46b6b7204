"""Whatever happens, the queue's entries stay current, and each view lists and counts its own."""

import random
from collections import Counter
from dataclasses import replace
from itertools import chain, product

import pytest
from sqlalchemy import select

from bot.domain import DAY, HOUR, KnowledgeUnit, Relation, ReviewState, TargetRule, Verdict
from bot.jobs.fetching.storing import store_page
from bot.jobs.refreshing import refresh_after_import, refresh_all, refresh_some
from bot.stackexchange.api.site_api import Page
from bot.store.content import links, posts, rechecks, removed_posts
from bot.store.engine.database import open_database
from bot.store.review import changed_targets, entries, originals, outbox, queue, verdicts
from bot.store.review.queue import View
from bot.store.review.tables import queue_entries
from tests.helpers.sites import NOW, SITE, answer, closure, question, rows
from tests.helpers.stored_rows import set_rule
from tests.helpers.visitor import store_match

SITES, IDS, TAGS = (SITE, "travel"), range(1, 13), ("apt", 'odd"\\%', "grub")


@pytest.fixture
def database(database_url):
    with open_database(database_url) as opened:
        yield opened


class Life:
    """Each method is something that happens to a question, at random."""

    def __init__(self, database):
        self.database, self.chance = database, random.Random(3)
        self.now = NOW - HOUR  # When `store_match` says that it saw its question.

    def asked(self, id_, **fields):
        tags = tuple(self.chance.sample(TAGS, self.chance.randrange(3)))
        return question(id_, id_ % 3 + id_ / 100, tags=tags, **fields)

    def match(self, site, id_):
        chance, asked = self.chance, self.asked(id_)
        targets = chance.sample(range(1, 5), chance.randrange(4))
        how = {"live": id_ % 3 > 0, "as_of": asked.created_at + chance.choice([60, 90, 2 * DAY])}
        confidence = chance.choice([0.2, 0.6, 0.7, 0.9])
        store_match(self.database, asked, targets, confidence, site, **how)

    def read(self, connection, site, id_):
        targets = self.chance.sample([1, 2, 98, 99], self.chance.choice([0, 0, 1, 2]))
        asked = self.asked(id_, closed_at=NOW if targets else None)
        answers = tuple(answer(100 * id_ + n, id_) for n in range(self.chance.randrange(3)))
        closures = [closure(id_, one) for one in targets]
        store_page(connection, site, Page([KnowledgeUnit(asked, answers)], closures, self.now))

    def vanish(self, connection, site, id_):
        ids = [id_, self.chance.choice([99, 97])]
        posts.mark_deleted(connection, site, ids, self.now)
        rechecks.note_missing(connection, site, ids, self.now, confirmed=True)
        changed_targets.refresh(connection, site, ids)

    def judge(self, connection, site, id_):
        pair = site, id_, self.chance.randrange(1, 5)
        if verdict := self.chance.choice([*Verdict, None]):
            verdicts.give_verdict(connection, *pair, verdict, "someone", NOW)
        else:
            verdicts.put_verdict(connection, *pair, None)

    def rule(self, connection, site, id_):
        set_rule(connection, site, id_ % 4 + 1, self.chance.choice([*TargetRule, None]))

    def announce(self, connection, site, id_):
        outbox.add(connection, site, id_, room := self.chance.choice(["a room", "another"]))
        state = self.chance.choice(list(outbox.State))
        outbox.move(connection, outbox.unfinished(connection, room)[:1], state)
        if id_ == 1:
            outbox.drop_unconfigured(connection, [room], 2e10)

    def go_on(self):
        site, id_ = self.chance.choice([SITE, *SITES]), self.chance.choice(IDS)
        steps = self.read, self.read, self.vanish, self.judge, self.rule, self.announce
        if step := self.chance.choice([*steps, None, None]):
            with self.database.write() as connection:
                step(connection, site, id_)
        else:
            self.match(site, id_)


def is_in(view, row):
    def has(tag):
        return not tag or f"|{tag}|" in row.tags

    return (
        (row.live, row.flagged) == (True, view.flagged)
        and view.state in (None, row.state)
        and view.relation in (None, row.relation)
        and row.site in view.sites
        and row.asked_at >= (view.asked_since or 0)
        and has(view.tag)
        and (view.within is None or any(row.site == site and has(t) for site, t in view.within))
    )


def assert_views_agree(connection):
    stored = connection.execute(select(queue_entries)).all()
    narrowings = [
        *({}, {"sites": (SITE,)}, {"state": ReviewState.WAITING}, {"tag": TAGS[1]}),
        *(
            {"relation": Relation.DIRECT},
            {"asked_since": NOW - 2 * DAY},
        ),
        {"within": ((SITE, "apt"), (SITE, "grub"), ("travel", None))},
        {"within": ((SITE, "apt"),), "tag": "grub"},
    ]
    for flagged, narrowing in product((True, False), narrowings):
        view = replace(View(SITES, flagged, None), **narrowing)
        found = [row for row in stored if is_in(view, row)]
        expected = sorted(((row.chance, row.question_id) for row in found), reverse=True)
        listed = queue.page(connection, view, 4, 1)
        assert [(one.chance, one.question_id) for one in listed] == expected[1:5]
        if len(listed) > 1:
            assert queue.page(connection, view, 1, after=listed[0].place) == listed[1:2]
        assert queue.count(connection, view, 5) == min(5, len(expected))


def assert_originals_agree(connection):
    for site in SITES:
        closed = Counter(chain(*links.originals_among(connection, site, IDS).values()))
        present = [one.id for one in posts.latest(connection, site, (), 99)]
        most = sorted(
            ((id_, closed[id_]) for id_ in present if id_ in closed),
            key=lambda one: (-one[1], one[0]),
        )
        for offset in (0, 1):
            found = originals.ranked(connection, site, originals.Ranking.CLOSURES, 1, offset)
            assert (
                list(originals.count_closures(connection, site, found).items())
                == most[offset : offset + 1]
            )


def test_the_queue_follows_whatever_happens(database, monkeypatch):
    monkeypatch.setattr(changed_targets, "AT_ONCE", 2)
    life = Life(database)
    for site, id_ in product(SITES, IDS):
        life.match(site, id_)
    for round_ in range(7):
        for _ in range(20):
            life.go_on()
        if round_ == 6:  # A dump that lacks everything.
            removed_posts.drop_posts(database, SITE, NOW)
            removed_posts.drop_links(database, SITE, NOW)
            refresh_after_import(database, SITE)
        refresh_all(database)
        with database.read() as connection:
            assert not entries.outdated_among(connection, "travel", IDS)
            if round_ % 3 == 0:
                assert_views_agree(connection)
            assert_originals_agree(connection)
    assert rows(database, f"SELECT DISTINCT state FROM queue_entries WHERE site = '{SITE}'") == [
        ("deleted",)
    ]


def test_a_block_takes_the_live_queue_first_and_the_rest_in_steps(database, monkeypatch):
    def still_on_it():
        return sorted(
            id_ for (id_,) in rows(database, "SELECT question_id FROM queue_entries WHERE rank = 1")
        )

    monkeypatch.setattr(changed_targets, "AT_ONCE", 2)
    for id_ in range(10, 15):
        store_match(database, question(id_), confidence=id_ / 20, live=id_ < 12)
    with database.write() as connection:
        set_rule(connection, SITE, 1, TargetRule.BLOCKED)
    assert still_on_it() == [12, 13, 14]
    assert refresh_some(database)
    assert still_on_it() == [12]
    with database.write() as connection:
        set_rule(connection, SITE, 1, None)
    refresh_all(database)
    assert still_on_it() == [10, 11, 12, 13, 14]
    assert not refresh_some(database)
