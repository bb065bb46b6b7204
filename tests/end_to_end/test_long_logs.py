import json

import pytest

from tests.helpers.sites import SHARED

CASE = SHARED / "cases" / "long-logs"


@pytest.mark.skipif(not CASE.exists(), reason="needs the failing cases")
def test_questions_are_matched_by_their_errors_and_not_by_their_chatter(bot):
    on_site = "--site", "askubuntu"
    assert bot("import", str(CASE), *on_site).code == 0
    since = "--since", "2025-01-01"
    assert bot("backfill", "--offline", *since, *on_site, flagging={"agreement": 0.7}).code == 0
    rows = [json.loads(line) for line in bot("export", *on_site).out.splitlines()]
    first = {row["question_id"]: row["target_id"] for row in rows if row["rank"] == 1}
    assert [first[id_] for id_ in (101, 102, 103, 104)] == [1, 2, 3, 5]
    flagged = {row["question_id"] for row in rows if row["flagged"]}
    assert flagged and flagged.isdisjoint({105, 106})
