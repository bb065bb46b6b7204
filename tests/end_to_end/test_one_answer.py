import json

import pytest

from bot.daemon.daemon import Daemon
from tests.helpers.sites import NEW, SITE, asked_again, demo_history, rows

DECISIONS = ("rank", "target_id", "relation", "flagged", "judged_by", "answer_id")


@pytest.fixture
def ray_address():
    from tests.jobs.matching.ray_nodes import two_nodes  # Slow to import.

    with two_nodes() as nodes:
        yield nodes.address


@pytest.mark.parametrize("where", ["here", pytest.param("on Ray", marks=pytest.mark.slow)])
def test_the_daemon_backfill_and_check_agree_on_a_question(
    live, app_for, indexed_history, bot, request, where
):
    def exported():
        found = map(json.loads, bot("export", "--site", SITE).out.splitlines())
        return [row for row in found if row["question_id"] == NEW]

    # Backfill matches as of when a question was asked, and the others as of now.
    live.add(*demo_history()[0], asked_again(days_ago=0))
    app = app_for(history={"fill": False})
    Daemon(app).run_once()
    by_daemon = exported()
    assert {row["judged_by"] for row in by_daemon} == {"screen", "classifier"}
    assert by_daemon[0]["answer_id"]
    checked = json.loads(bot("check", "--site", SITE, NEW, "--json").out)
    ray = ("--ray", request.getfixturevalue("ray_address")) if where == "on Ray" else ()
    bot("backfill", "--site", SITE, "--offline", "--rematch", "--since", "2025-05-01", *ray)
    assert rows(app.database, f"SELECT count(*) FROM matches WHERE question_id = {NEW}") == [(2,)]

    for other in (checked, exported()):
        for ours, theirs in zip(by_daemon, other, strict=True):
            assert [ours[name] for name in DECISIONS] == [theirs[name] for name in DECISIONS]
            for name in ("confidence", "probabilities"):
                assert ours[name] == pytest.approx(theirs[name], abs=1e-5)
