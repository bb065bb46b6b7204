"""Training, promotion and rollback, on a site whose closures the shipped model can't foresee."""

import json
import shutil
import sys
import time
from dataclasses import replace
from multiprocessing.util import Finalize

import pytest

from bot.daemon import retrain
from bot.daemon.retrain import Retrainer
from bot.domain import DAY, Link, LinkKind, Verdict, date_text
from bot.store.content import links, sites
from bot.store.operating.key_values import KeyValueStore
from bot.store.review import verdicts
from bot.training.site import fitting
from models.classifiers.baselines.jaccard import Jaccard
from models.classifiers.pair_model import Parts
from models.evaluation import metrics
from models.manifest import SHIPPED
from models.training.trainer import Trainer
from tests.helpers.indexed import copy_database, indexed_database
from tests.helpers.judging import version_with
from tests.helpers.pair_tasks import kill_at_a_checkpoint
from tests.helpers.sites import NOW, SITE, closure, question, wait_until

ON_SITE = ("--site", SITE)
TOPICS = ["printer", "bluetooth", "keyboard", "firewall", "battery", "webcam", "swap", "fonts"]
TROUBLES = ["stopped working", "is very slow", "fails at boot", "shows an error", "is missing"]


def site_database(folder, first):
    """Eight originals, and the questions from `first` to 320.

    Every other one is closed, always against the original on the next topic.
    """
    posts = [
        question(id_, 400 - id_, f"My {TOPICS[id_ % 8]} {TROUBLES[id_ % 5]}, case {id_}")
        for id_ in (*range(1, 9), *range(first, 321))
    ]
    closures = [closure(id_, id_ % 8 + 1, 399.5 - id_) for id_ in range(first + 1, 321, 2)]
    return indexed_database(folder, posts, closures)


@pytest.fixture(scope="module")
def _site_database(tmp_path_factory):
    return site_database(tmp_path_factory.mktemp("site"), 217)


@pytest.fixture
def site(_site_database, database):
    """It has just enough closures to train on and to hold a contest."""
    copy_database(_site_database, database)


@pytest.fixture
def large_site(tmp_path, database):
    """It has enough closures to calibrate on, too."""
    copy_database(site_database(tmp_path, 9), database)


@pytest.fixture
def quick(bot, monkeypatch):
    monkeypatch.setattr(fitting, "_FEWEST_PAIRS", 50)
    return lambda *arguments: bot(*arguments, training={"epochs": 1, "pairs_per_class": 100})


@pytest.fixture
def keep_asim(monkeypatch):
    """Saves the slowest step, in tests of the others."""
    monkeypatch.setattr(Trainer, "fit", lambda self, recipe, data, base: base)


def versions(bot):
    return json.loads(bot("models", *ON_SITE, "--json").out)


def serving(bot):
    return json.loads(bot("check", *ON_SITE, "320", "--json").out)[0]


def test_a_trained_version_serves_warns_of_its_own_period_and_rolls_back(large_site, quick, data):
    until = date_text(NOW - 120 * DAY)
    assert quick("train", *ON_SITE, "--until", until).code == 0
    shipped, trained = versions(quick)
    assert (shipped["active"], trained["active"]) == (False, True)
    assert trained["judges"] and trained["tuning"] == shipped["tuning"]
    assert trained["learned_from"][SITE] < trained["fitted_on"][SITE] <= NOW - 120 * DAY
    assert (serving(quick)["model"], serving(quick)["calibrated"]) == (trained["name"], True)

    def miscalibration(*options):
        figures = json.loads(quick("evaluate", *ON_SITE, "--json", *options).out)
        assert figures["warning"] is None
        return sum(
            b["questions"] * abs(b["mean_confidence"] - b["precision"]["value"])
            for b in figures["calibration"]
        )

    assert miscalibration("--since", until) < miscalibration("--since", until, "--model", "shipped")
    assert "WARNING" in quick("evaluate", *ON_SITE, "--since", date_text(NOW - 130 * DAY)).err

    weights = data / "models" / SITE / trained["name"] / "asim.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    assert "--rollback" in quick("check", *ON_SITE, "320").err
    quick("models", *ON_SITE, "--rollback")
    assert (serving(quick)["model"], serving(quick)["calibrated"]) == (shipped["name"], False)


@pytest.mark.usefixtures("keep_asim")
def test_verdicts_on_the_latest_questions_leave_the_confidence_alone(site, quick, database, data):
    quick("train", *ON_SITE)
    with database.write() as connection:
        for id_ in range(297, 321, 2):
            verdicts.give_verdict(connection, SITE, id_, id_ - 40, Verdict.DUPLICATE, "mod", NOW)
    quick("train", *ON_SITE)
    before, after = (file.read_text() for file in data.glob("models/*/*/calibration.json"))
    assert before == after


@pytest.mark.parametrize(("merits", "promoted"), [((0.5, 0.6), True), ((0.5, 0.5), False)])
@pytest.mark.usefixtures("keep_asim")
def test_a_challenger_serves_only_if_it_wins(site, quick, monkeypatch, merits, promoted):
    remaining = list(merits)
    monkeypatch.setattr(metrics, "merit", lambda outcomes: remaining.pop(0))
    quick("train", *ON_SITE, "--if-better")
    _, challenger = versions(quick)
    assert challenger["active"] is promoted
    assert date_text(challenger["fitted_on"][SITE]) <= challenger["figures"]["contest"]["since"]


@pytest.mark.usefixtures("keep_asim")
def test_no_contest_is_held_on_closures_that_the_incumbent_has_seen(site, quick):
    quick("train", *ON_SITE)
    assert "too few new closures" in quick("train", *ON_SITE, "--if-better").out
    assert len(versions(quick)) == 2


@pytest.mark.slow
def test_the_daemon_retrains_in_another_process_when_it_is_due(
    site, bot, app_for, data, caplog, monkeypatch, pytestconfig
):
    monkeypatch.chdir(pytestconfig.rootpath)
    monkeypatch.setenv("ASKEDBEFORE_TRAINING__EPOCHS", "1")
    monkeypatch.setenv("ASKEDBEFORE_TRAINING__PAIRS_PER_CLASS", "100")
    app = app_for()
    command = [sys.executable, "-m", "tests.helpers.speed.attached", "--data", str(data)]
    retrainer = Retrainer(app.database, app.settings, command)
    caplog.set_level("INFO")
    retrainer.tend()
    assert "Retraining" not in caplog.text
    KeyValueStore(app.database).put(f"last retraining {SITE}", time.time() - 31 * DAY)
    for _ in range(3000):
        retrainer.tend()
        if "Merit since" in caplog.text:
            break
        time.sleep(0.1)
    retrainer.tend()
    assert caplog.text.count("Retraining") == 1
    contest = (challenger := versions(bot)[1])["figures"]["contest"]
    assert challenger["active"] is (contest["merit"] > contest["incumbent_merit"])


@pytest.mark.parametrize("ending", ["sys.exit(1)", "time.sleep(600)"])
def test_a_retraining_that_fails_is_stopped_or_hangs_is_logged_and_tried_a_day_later(
    app_for, caplog, capfd, monkeypatch, tmp_path, ending
):
    app, started = app_for(), tmp_path / "started"
    child = f"import sys, time; print('Why', file=sys.stderr); open('{started}', 'w'); {ending}"
    retrainer = Retrainer(app.database, app.settings, [sys.executable, "-c", child])
    KeyValueStore(app.database).put(f"last retraining {SITE}", time.time() - 31 * DAY)
    caplog.set_level("INFO")
    retrainer.tend()
    wait_until(started.exists)
    if "sleep" in ending:
        monkeypatch.setattr(retrain, "_LONGEST_RUN_SECONDS", 0)
    wait_until(lambda: retrainer.tend() or "failed" in caplog.text)
    assert caplog.messages[-1].endswith("Why")
    assert "Why" not in capfd.readouterr().err.splitlines()
    for failed_hours_ago, starts in [(23, 1), (24, 2)]:
        failed_at = time.time() - failed_hours_ago * 3600
        KeyValueStore(app.database).put(f"failed retraining {SITE}", failed_at)
        retrainer.tend()
        assert caplog.messages.count(f"Retraining {SITE}.") == starts
    retrainer.stop()


def test_a_version_whose_manifest_has_other_fields_can_be_rolled_back(site, bot, database, data):
    file = shutil.copytree(SHIPPED, data / "models" / SITE / "odd") / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"unknown": 1}))
    with database.write() as connection:
        sites.change(connection, SITE, model="odd")
    assert bot("models", *ON_SITE, "--rollback").code == 0
    assert [one["active"] for one in versions(bot)] == [True, False]


def test_a_partly_fetched_period_is_not_calibrated_on(site, quick, database):
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE spans SET since = {NOW - 90 * DAY}")
    assert "some are not stored" in quick("train", *ON_SITE).err
    assert "only part" in quick("evaluate", *ON_SITE, "--since", date_text(NOW - 95 * DAY)).err


def list_modules_at_the_end():
    Finalize(None, lambda: print(*sys.modules), exitpriority=0)  # A fork ignores `atexit`.


@pytest.mark.usefixtures("keep_asim")
def test_a_stored_version_of_another_kind_serves_until_asim_replaces_it(site, quick, app, start):
    version, model = (
        version_with(app, None),
        Jaccard.from_parts(Parts({"at": 0.5, "slope": 2}, {}), None),
    )
    manifest = replace(version.manifest, recipe={"kind": "jaccard"})
    app.models.save(SITE, replace(version, manifest=manifest, model=model), serve=True)
    suggestions = json.loads(quick("check", *ON_SITE, "320", "--json").out)
    assert {one["relation"] for one in suggestions} <= {"duplicate", "isolated"}
    for chances in (one["probabilities"] for one in suggestions):
        assert chances["duplicate"] + chances["isolated"] == pytest.approx(1)
    assert "no attention" in quick("explain", *ON_SITE, "320", "1").err

    check = start("check", *ON_SITE, "320", first=list_modules_at_the_end)
    assert check.end() == 0
    imported = check.output.split()
    assert {
        name
        for name in imported
        if name.startswith(("models.classifiers.baselines.", "models.classifiers.asim_"))
    } == {
        "models.classifiers.baselines.jaccard",
        "models.classifiers.baselines.threshold",
    }

    assert "Merit since" in quick("train", *ON_SITE, "--if-better").out
    assert [one["kind"] for one in versions(quick)] == ["asim", "jaccard", "asim"]


@pytest.mark.parametrize("option", ["--model=jaccard", "--model=auto", "--classes=2"])
def test_a_site_trains_nothing_but_asim(load, bot, option):
    load([question(1)])
    assert "A site trains only asim" in bot("train", *ON_SITE, option).err


@pytest.mark.slow
def test_a_killed_site_training_resumes(site, quick, data):
    command = ("train", *ON_SITE, "--epochs", "2")
    before = versions(quick)
    kill_at_a_checkpoint(data, command)
    assert versions(quick) == before
    assert serving(quick)["model"].startswith("shipped")
    assert quick(*command).err.count("Resuming") == 1
    trained = versions(quick)[1]
    assert serving(quick)["model"] == trained["name"]


def test_word_vectors_come_from_the_sites_text_before_a_date(bot, load, tmp_path):
    titles = ["Printer batteries"] * 2 + ["Quantum printer"] * 2
    load([question(id_, 22 - 5 * id_, title) for id_, title in enumerate(titles, start=1)])
    out = tmp_path / "vectors.txt"
    assert bot("vectors", *ON_SITE, "--out", out, "--until", date_text(NOW - 9 * DAY)).code == 0
    words = {line.split()[0] for line in out.read_text().splitlines()}
    assert {"printer", "batteri"} <= words and "quantum" not in words


def test_a_contest_that_is_not_held_leaves_an_interrupted_runs_checkpoint(load, bot, data):
    load([question(1)])
    checkpoint = data / "training" / f"site-{SITE}" / "asim.checkpoint"
    checkpoint.parent.mkdir(parents=True)
    checkpoint.touch()
    assert bot("train", "--site", SITE, "--if-better").code == 0
    assert checkpoint.exists()


def test_a_sites_curve_gives_a_two_class_model_a_balanced_test(site, quick, database):
    linked = [
        Link(id_, id_ - 8, LinkKind.LINKED, NOW - (399 - id_) * DAY) for id_ in range(225, 321, 2)
    ]
    with database.write() as connection:
        links.save(connection, SITE, linked, NOW)
    (point,) = json.loads(
        quick("curve", "--site", SITE, "--model", "jaccard", "--size", "40", "--json").out
    )
    assert len({one["pairs"] for one in point["classes"].values()}) == 1
    assert list(point["classes"]) == ["duplicate", "non-duplicate"]
