"""What each release stored still opens whole.

`scripts/record_release.py` made each folder of `tests/releases` by running that release.
"""

import json
import math
import shutil
import tarfile
import time

import pytest

from bot.daemon.daemon import Daemon
from bot.jobs.backup import restore
from bot.reporting import Reporter
from bot.sandbox import PlayedSite
from bot.stackexchange.dump import Dump
from bot.store.content import lists
from bot.web.app import create_app
from models.pairs import DUPLICATE, ISOLATED
from scripts.record_release import READINGS, SITE, parsed, predictions, rows_of
from tests.helpers.judging import ship_a_judgement
from tests.helpers.sites import DEMO_SITE, NEW, ROOT, asked_again
from tests.helpers.sites import rows as selected

RELEASES = sorted((ROOT / "tests" / "releases").iterdir())
FIRST, SECOND = RELEASES[:2]
# The upgrade has a question matched again if a recalibration may have shifted its chances.
REOPENED = ("questions.live_hash", "questions.matched_hash")
# They only summed up other tables, so the upgrade drops them.
SUMMARIES = "tallies closure_counts queue_places cleanup_groups flagging_days passed_over samples"
# Another processor, or another release of torch, rounds differently.
TOLERANCE = 2e-3


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def unpacked(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(release / "stored.tar.xz") as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # New in Python 3.11.4.
        packed.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def expected(unpacked):
    return json.loads((unpacked / "expected.json").read_text())


@pytest.fixture
def old_data(unpacked, data):
    return shutil.copytree(unpacked / "data", data)


@pytest.fixture
def read(bot, unpacked, expected, monkeypatch):
    """Runs one of the recorded commands, at the time when the release ran it."""
    monkeypatch.chdir(unpacked)
    monkeypatch.setattr(time, "time", lambda: expected["now"])

    def read_(name):
        outcome = bot(*READINGS[name], model={"int8": False})
        assert outcome.code == 0, outcome.err
        return parsed(outcome.out)

    return read_


@pytest.fixture
def played(live):
    """The release's site goes on, with a new duplicate."""
    live.sandbox.sites[SITE] = PlayedSite.from_dump(SITE, Dump.open(DEMO_SITE))
    live.sandbox.sites[SITE].add(asked_again())


def only(folder):
    return pytest.mark.parametrize("release", [folder], indirect=True, ids=[folder.name])


def assert_holds(found, recorded, where=""):
    """Later code may add fields."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            assert_holds(found[name], value, f"{where}/{name}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for place, pair in enumerate(zip(found, recorded, strict=True)):
            assert_holds(*pair, f"{where}/{place}")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, abs=TOLERANCE), where
    else:
        assert found == recorded, where


def assert_same_targets(found, recorded):
    """But for those that were duplicates themselves, which are now folded into their originals.

    The releases were recorded under a rule for likely duplicates that is gone.
    """
    kept = {row["target_id"]: row for row in recorded if not row["target_original_id"]}
    assert len(found) == len(recorded) < 2 * len(kept)
    assert not any(row["target_original_id"] for row in found)
    assert_holds(
        [row for row in found if row["target_id"] in kept],
        [
            {name: row[name] for name in row if name not in ("rank", "flagged")}
            for row in kept.values()
        ],
        "check",
    )


def unembedded_answers(app):
    lacking = "SELECT id FROM answers WHERE id NOT IN (SELECT answer_id FROM answer_vectors)"
    return selected(app.database, lacking)


def log_odds(predictions):
    """Chances near 0 and 1 would hide a change."""
    return [math.log(row[DUPLICATE] / row[ISOLATED]) for row in predictions]


def assert_whole(database, recorded, left_out=()):
    found, left_out = rows_of(database), (*left_out, "verdicts.on_old_question")
    assert all(recorded[name] for name in ("verdicts", "target_rules", "outbox", "vectors"))
    # Pins and blocks have become the entries of two lists.
    rules = {(row["site"], row["question_id"], row["rule"]) for row in recorded["target_rules"]}
    with database.read() as connection:
        assert {(SITE, *one) for one in lists.rules(connection, SITE).items()} == rules
    for table, name in (("canonical_lists", "name"), ("list_entries", "list_name")):
        found[table] = [row for row in found[table] if row[name] not in ("pinned", "blocked")]
    for table, rows in recorded.items():
        if rows and table not in (*left_out, *SUMMARIES.split(), "target_rules"):
            columns = [name for name in rows[0] if f"{table}.{name}" not in left_out]
            now, then = (
                sorted(json.dumps([row[name] for name in columns], sort_keys=True) for row in some)
                for some in (found[table], rows)
            )
            assert now == then, table


def test_its_data_folder_opens_whole_and_gives_the_same_results(old_data, database, expected, read):
    # The upgrade has the titles' words indexed again.
    memos = [one for one in expected["rows"]["memos"] if not one["key"].startswith("words indexed")]
    assert_whole(database, expected["rows"] | {"memos": memos}, left_out=REOPENED)
    for name in ("export", "export csv", "pair models"):
        assert_holds(read(name), expected["printed"][name], name)
    # The first is the shipped version, which a release may replace.
    assert_holds(read("models")[1:], expected["printed"]["models"][1:], "models")
    assert_same_targets(read("check"), expected["printed"]["check"])


def test_its_queue_is_ordered_by_the_chances_that_it_stored(old_data, database):
    found = selected(
        database,
        "SELECT chance, p_duplicate FROM queue_entries "
        "JOIN suggestions USING (site, question_id, rank)",
    )
    assert found
    assert all(shown == stored > 0 for shown, stored in found)


@only(FIRST)
def test_its_trained_version_goes_on_serving_and_is_told_how_to_move_on(
    old_data, app_for, bot, played, monkeypatch, tmp_path, caplog
):
    ship_a_judgement(monkeypatch, tmp_path, preparation=2)
    own = {"sites": [SITE], "history": {"fill": False}}
    app = app_for(**own)
    trained = app.models.serving(SITE)
    status = json.loads(bot("status", "--json", **own).out)["sites"][SITE]
    advice = status["model_advice"]
    assert status["model"] == trained
    for way in ("--use shipped`", "embeds the site again"):
        assert way in advice
    Daemon(app).run_once()
    assert caplog.text.count(advice) == 1
    assert unembedded_answers(app) == []
    matched = selected(app.database, f"SELECT model FROM matches WHERE question_id = {NEW}")
    assert matched == [(trained,)]
    assert advice in bot("status").out
    assert advice in bot("models").err
    assert advice in " ".join(bot("doctor", **own).out.split())
    assert "judgement" not in bot("models", "--site", SITE, "--use", "shipped").err


@only(SECOND)
@pytest.mark.parametrize("place", [0, 1], ids=["recalibrated", "trained"])
def test_each_of_its_versions_serves_and_what_was_shifted_is_matched_again(
    old_data, app_for, played, place
):
    app = app_for(sites=[SITE], history={"fill": False})
    names = app.models.trained(SITE)
    waiting = (
        "SELECT q.id, m.id FROM questions q JOIN matches m ON m.id = q.match_id "
        "JOIN queue_entries e ON e.question_id = q.id WHERE e.state = 'waiting' AND m.model = "
    )
    shifted = selected(app.database, f"{waiting} '{names[0]}'")
    app.models.use(SITE, names[place])
    Daemon(app).run_once()
    now = dict(selected(app.database, f"{waiting} '{names[place]}'"))
    assert shifted
    assert all(now[id_] > match_id for id_, match_id in shifted)
    ((best,),) = selected(
        app.database,
        "SELECT title FROM suggestions s JOIN questions ON id = target_id "
        f"WHERE s.question_id = {NEW} AND rank = 1",
    )
    assert NEW in now
    assert "lock" in best
    # A site that is about to leave its encoder waits for the next one.
    assert bool(unembedded_answers(app)) == (place == 0)


@only(SECOND)
def test_its_token_and_its_list_still_work(old_data, app, bot, expected):
    signed = {"Authorization": f"Bearer {expected['token']}"}
    reply = create_app(app).test_client().get(f"/api/v1/sites/{SITE}/lists", headers=signed)
    assert (reply.status_code, "café" in str(reply.json)) == (200, True)
    exported = bot("lists", "--site", SITE, "--export", "text").out
    assert "trigger: No space left on device" in exported


def test_its_backup_restores_whole(database_url, database, data, unpacked, expected, read):
    data.mkdir(exist_ok=True)
    restore(database, data, unpacked / "backup.zip", Reporter())
    # A restored site is another one to an index, and a backup leaves secrets behind.
    assert_whole(
        database, expected["rows"], left_out=(*REOPENED, "sites.uid", "memos", "personal_tokens")
    )
    assert not rows_of(database)["personal_tokens"]
    for file in (unpacked / "data").glob("*models/**/*.*"):
        assert (data / file.relative_to(unpacked / "data")).read_bytes() == file.read_bytes()
    assert_holds(exported := read("export"), expected["printed"]["export"], "export")
    assert all(bool(row["answer_id"]) == row["target_answered"] for row in exported)
    assert_same_targets(read("check"), expected["printed"]["check"])


def test_its_word_models_read_and_predict_as_they_did(old_data, expected, read):
    for kind, found in predictions(old_data).items():
        now, then = map(log_odds, (found, expected["predictions"][kind]))
        assert now == pytest.approx(then, rel=1e-3, abs=1e-4), kind
    for name in ("explain", "evaluate pairs"):
        assert_holds(read(name), expected["printed"][name], name)
