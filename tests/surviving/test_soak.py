"""A short soak, and proof that each of its checks can fail."""

from dataclasses import replace

import pytest

from benchmarks.soak.evidence import Evidence, Life
from benchmarks.soak.play import Soak
from bot.domain import Answer, Question, Verdict
from bot.sandbox import PlayedSite
from tests.support import SITE, demo_history, question


def test_a_short_soak(indexed_history, database, data):
    posts, links = demo_history()
    earlier = [post for post in posts if isinstance(post, Question)]
    answers = [post for post in posts if isinstance(post, Answer)]
    answered = [one for one in earlier if one.id in {answer.question_id for answer in answers}]
    asked = [
        question(9000 + day, -day, one.title, body=one.body) for day, one in enumerate(answered[:6])
    ]
    soak = Soak(PlayedSite(SITE, earlier + asked, answers, links), asked, database, data, seed=1)
    evidence = soak.play(kills=2)
    # Too short to judge memory, and faults may keep every write of one kind from arriving.
    inconclusive = {
        "memory grew",
        "threads or files piled up",
        *(f"{kind} never tried" for kind in ("flag", "comment", "webhook")),
    }
    assert evidence.failures().keys() <= inconclusive
    assert (soak.mischief.kills.total(), len(evidence.given) > 3) == (2, True)
    assert soak.mischief.faults.total() > 0


LIFE = Life([400, 500, 500, 505], [50, 60, 60, 62], [], 0, "")
SOUND = Evidence(
    *({1}, {1}, {(1, 2): Verdict.WRONG}, {(1, 2): Verdict.WRONG}, []),
    *({"flag": [1]}, {"flag": {1}}, set(), LIFE),
)


@pytest.mark.parametrize(
    ("change", "failure"),
    [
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
        ({"life": replace(LIFE, megabytes=[400, 500, 510, 520])}, "memory grew"),
        ({"life": replace(LIFE, handles=[50, 60, 70, 80])}, "threads or files piled up"),
        ({"life": replace(LIFE, log="Traceback (most recent call last):")}, "tracebacks"),
        ({"life": replace(LIFE, problems=["Polling has stalled"])}, "unwell"),
        ({"life": replace(LIFE, exit_code=None)}, "unclean exit"),
    ],
)
def test_each_check_can_fail(change, failure):
    assert SOUND.failures() == {}
    assert list(replace(SOUND, **change).failures()) == [failure]
