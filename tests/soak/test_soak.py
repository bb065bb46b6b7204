"""A short soak, and proof that each of its checks can fail."""

from dataclasses import replace

import pytest
from sqlalchemy import delete

from bot.daemon.daemon import Daemon
from bot.domain import Answer, LinkKind, Question, Verdict
from bot.sandbox import PlayedSite
from bot.store.content import posts, tables
from bot.store.review import entries
from tests.helpers.sites import NOW, SITE, demo_history, question
from tests.soak.evidence import Evidence, LastRun
from tests.soak.losses import Losses
from tests.soak.play import Soak


@pytest.mark.slow
def test_a_short_soak(indexed_history, database, data):
    history, links = demo_history()
    earlier = [post for post in history if isinstance(post, Question)]
    answers = [post for post in history if isinstance(post, Answer)]
    answered = [one for one in earlier if one.id in {answer.question_id for answer in answers}]
    asked = [
        question(9000 + day, -day, one.title, body=one.body) for day, one in enumerate(answered[:6])
    ]
    soak = Soak(PlayedSite(SITE, earlier + asked, answers, links), asked, database, data, seed=1)
    evidence = soak.play(kills=2, jumps=3)
    # Too short to judge memory, and faults may keep every write of one kind from arriving.
    inconclusive = {
        "memory grew",
        "threads or files piled up",
        *(f"{kind} never tried" for kind in ("flag", "comment", "webhook")),
    }
    assert evidence.failures().keys() <= inconclusive
    assert (soak.injector.kills.total(), len(evidence.given) > 3) == (2, True)
    assert soak.injector.faults.total() > 0
    assert soak.jumps.made.keys() == {"back", "forward", "suspended"}


def test_each_loss_is_found(live, app, database):
    live.add(*(asked := [question(id_, 1 / id_) for id_ in (1, 2, 3)]))
    live.site.close(3, NOW - 1, [1])
    losses = Losses(live.site, database, NOW)
    losses.note_shown(asked, NOW)
    Daemon(app).run_once()
    assert not any(losses.find([1, 2, 3], NOW).values())
    with database.write() as connection:
        posts.mark_deleted(connection, SITE, [2], NOW)
        entries.refresh(connection, SITE, [2])
        connection.execute(delete(tables.links))
    assert losses.find([1, 2, 3], NOW) == {
        "wrongly marked deleted": [2],
        "vectors lost": [2],
        "queue entries lost": [2],
        "links lost": [(3, 1, LinkKind.DUPLICATE)],
    }


LAST_RUN = LastRun([400, 500, 500, 505], [50, 60, 60, 62], [], 0, "")
SOUND = Evidence(
    asked={1},
    matched={1},
    given={(1, 2): Verdict.WRONG},
    stored={(1, 2): Verdict.WRONG},
    broken_backoffs=[],
    arrived={"flag": [1]},
    recorded={"flag": {1}},
    unannounced=set(),
    last_run=LAST_RUN,
)


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"last_run": replace(LAST_RUN, stall="It died")}, "stalled"),
        ({"losses": {"links lost": [(1, 2)], "vectors lost": []}}, "links lost"),
        ({"matched": set()}, "questions missed"),
        ({"stored": {(1, 2): Verdict.RELATED}}, "verdicts lost"),
        ({"broken_backoffs": ["chat"]}, "backoffs broken"),
        ({"arrived": {"flag": [1, 1]}}, "flag sent twice"),
        ({"arrived": {"flag": [2]}}, "flag recorded but never arrived"),
        ({"arrived": {"flag": []}, "recorded": {"flag": set()}}, "flag never tried"),
        (
            {"arrived": {"chat": [1]}, "recorded": {"chat": set()}},
            "chat arrived but never recorded",
        ),
        ({"unannounced": {1}}, "announcements lost"),
        ({"last_run": replace(LAST_RUN, megabytes=[400, 500, 510, 520])}, "memory grew"),
        ({"last_run": replace(LAST_RUN, handles=[50, 60, 70, 80])}, "threads or files piled up"),
        ({"last_run": replace(LAST_RUN, log="Traceback (most recent call last):")}, "tracebacks"),
        ({"last_run": replace(LAST_RUN, problems=["Polling has stalled"])}, "unwell"),
        ({"last_run": replace(LAST_RUN, exit_code=None)}, "unclean exit"),
    ],
)
def test_each_check_can_fail(change, failure):
    assert SOUND.failures() == {}
    assert list(replace(SOUND, **change).failures()) == [failure]
