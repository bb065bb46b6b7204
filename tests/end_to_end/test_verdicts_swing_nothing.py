"""Everyday verdicts are no fair sample, so they must not move what is said of other questions."""

import json
from dataclasses import asdict, replace

import pytest

from bot.daemon.ages import LastRuns
from bot.daemon.daemon import Daemon
from bot.domain import Verdict
from bot.jobs.attempts import NoRetry
from bot.matching.query import Query
from bot.store.content import posts
from bot.store.review import matches, verdicts
from tests.helpers.judging import BY_SIMILARITY, serve
from tests.helpers.sites import NOW, SITE


def matched(app, questions):
    return app.matcher(SITE).match([Query.replayed(one) for one in questions])


def latest(app, count):
    with app.database.read() as connection:
        return posts.latest(connection, SITE, (), count)


@pytest.mark.parametrize("verdict", [Verdict.WRONG, Verdict.DUPLICATE])
def test_twenty_one_sided_verdicts_leave_the_other_likely_duplicates(
    app_for, indexed_history, monkeypatch, verdict
):
    app = app_for(history={"fill": False})
    Daemon(app).run_once()
    found = [one for one in matched(app, latest(app, 70)) if one.suggestions]
    found.sort(key=lambda one: -one.suggestions[0].chance)
    judged, others = found[:40:2], found[1:40:2] + found[40:]
    with app.database.write() as connection:
        matches.save(connection, SITE, judged, live=False)
        for one in judged:
            pair = one.question.id, one.suggestions[0].target_id
            verdicts.give_verdict(connection, SITE, *pair, verdict, "mod", NOW)

    monkeypatch.setattr(LastRuns, "is_due", lambda *_, **__: True)  # As on any later day.
    for job in Daemon(app).jobs(NoRetry()):
        job.run()

    after = matched(app, [one.question for one in others])
    before, now = (sum(one.flagged for one in some) for some in (others, after))
    assert len(judged) == 20
    assert 0 < before / 2 <= now <= before * 1.5
    assert app.models.serving(SITE) is None


def test_a_version_that_was_recalibrated_serves_without_its_shift(app_for, indexed_history):
    app = app_for()
    judgement, questions = replace(BY_SIMILARITY, quantiles=[0.9, 0.6, 0.4]), latest(app, 8)
    origin = serve(app, judgement).manifest
    before = matched(app, questions)

    record = {"origin": origin.name, "number": 3, "verdicts": 20, "set_aside": [[1, 2]]}
    figures = origin.figures | {"recalibration": record}
    copy = serve(app, judgement, figures=figures, replaces="deleted-after-a-week").manifest
    shifts = {"duplicate_shifts": [-3.0] * 4, "isolated_shifts": [2.0] * 4}
    file = app.models.folder(SITE, copy.name) / "judgement.json"
    file.write_text(json.dumps(asdict(judgement) | shifts))

    after = matched(app, questions)
    assert {one.model for one in after} == {copy.name}
    assert any(one.flagged for one in before)
    assert [one.suggestions for one in after] == [one.suggestions for one in before]
    assert app.models.resolve(SITE, "asim") == origin.name
    app.models.roll_back(SITE)
    assert app.models.serving(SITE) == origin.name
