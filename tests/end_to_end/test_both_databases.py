"""The whole path from a dump to an export, on SQLite and on PostgreSQL."""

import json

from tests.helpers.sites import LOCK_AGAIN, LOCK_BODY, SITE, demo_history, question, write_dump


def test_import_watch_backfill_and_export(database_url, bot, live, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts, links = demo_history()
    live.add(*posts, question(9001, 0.01, LOCK_AGAIN, body=f"{LOCK_BODY}\0", tags=("apt",)))
    for command in (
        ("import", write_dump(tmp_path / "dump", posts, links), "--site", SITE),
        ("run", "--once"),
        ("run", "--once"),
        ("backfill", "--site", SITE, "--offline", "--since", "2025-04-01", "--hindsight"),
    ):
        outcome = bot(*command)
        assert outcome.code == 0, outcome.err
    exported = [json.loads(line) for line in bot("export", "--site", SITE).out.splitlines()]
    assert len({row["question_id"] for row in exported}) > 1
    (best,) = (row for row in exported if (row["question_id"], row["rank"]) == (9001, 1))
    assert best["flagged"]
    assert "lock" in live.site.questions[best["target_id"]].title
    assert len(live.room()) == 1
    status = json.loads(bot("status", "--json").out)["sites"][SITE]
    assert (status["unmatched"], status["queue"], status["announced"]) == (0, 1, 1)
