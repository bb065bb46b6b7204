"""A site that an earlier shipped version serves moves to today's, and is matched all the while."""

import threading

import pytest

from bot.daemon import moving
from bot.daemon.daemon import Daemon
from bot.jobs.matching.embed import index_site
from bot.matching.query import Query
from bot.reporting import Reporter
from bot.services.operating.version_advice import version_advice
from bot.store.content import sites
from models.encoder.published import EARLIER_ENCODER
from models.manifest import EARLIER_NAME
from tests.helpers.sites import LOCK_AGAIN, LOCK_BODY, SITE, asked_again, question

POSTS = [question(1, 90, LOCK_AGAIN, body=LOCK_BODY), *(question(n, 90 - n) for n in range(2, 7))]


@pytest.fixture
def upgraded(app, load, monkeypatch):
    monkeypatch.setattr("bot.jobs.matching.embed.DAEMON_BATCH", 2)
    monkeypatch.setattr(moving, "_BATCHES_AT_ONCE", 1)
    load(POSTS)
    with app.database.write() as connection:
        sites.change(connection, SITE, model=EARLIER_NAME)
    index_site(app, SITE, Reporter())


def test_the_earlier_version_serves_until_the_whole_site_is_embedded(app, upgraded, load):
    mover, served = moving.Mover(app, SITE, threading.Event()), []
    for turn in range(6):
        mover.advance()
        if turn == 0:
            assert "2 of 6 questions so far" in version_advice(app, SITE)
            load([*POSTS, question(7, 1)])
        (match,) = app.matcher(SITE).match([Query.when_asked(asked_again())])
        assert match.suggestions[0].target_id == 1
        served.append(match.model)
    assert served[:3] == [EARLIER_NAME] * 3
    assert served[-1] == app.models.manifest(SITE, None).name != EARLIER_NAME
    assert app.coverage(SITE).indexed == 7
    assert version_advice(app, SITE) is None


def test_single_cycles_move_a_site_too(app_for, upgraded, live):
    live.add(*POSTS)
    app = app_for(history={"fill": False})
    for _ in range(4):
        Daemon(app).run_once()
    assert app.models.serving(SITE) is None


def test_a_site_that_has_chosen_the_earlier_encoder_keeps_its_version(app_for, upgraded):
    app = app_for(model={"encoder": EARLIER_ENCODER})
    mover = moving.Mover(app, SITE, threading.Event())
    for _ in range(6):
        mover.advance()
    assert app.active_version(SITE) == EARLIER_NAME
    assert app.models.check("another", None).name == EARLIER_NAME
