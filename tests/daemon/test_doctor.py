import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from bot.daemon.daemon import Daemon
from models.encoder.published import DEFAULT_ENCODER
from tests.helpers.sites import SITE, demo_history


@pytest.fixture
def doctor(bot):
    """The exit code, and what was said of each subject that isn't well."""

    def examine(**sections):
        outcome = bot("doctor", "--json", **sections)
        said = {}
        for result in json.loads(outcome.out):
            said.setdefault((result["subject"], result["grade"]), []).append(result["text"])
        return outcome.code, {key: " ".join(texts) for key, texts in said.items()}

    return examine


def failures(said):
    return {subject: text for (subject, grade), text in said.items() if grade == "fail"}


@pytest.mark.usefixtures("database_url")
def test_a_sound_set_up_passes_and_nothing_is_posted(live, indexed_history, app, doctor):
    live.add(*demo_history()[0])
    Daemon(app).run_once()
    code, said = doctor()
    assert (code, failures(said), live.room()) == (0, {}, [])
    assert {subject for subject, _ in said} == {
        *("settings", "database", "disk", "device", "model", "index", "api", "chat", "daemon")
    }
    assert "loads" in said["model", "ok"]


def test_each_fault_is_named_with_its_cure_in_one_run(indexed_history, app, data, doctor):
    app.index(SITE).save()
    (snapshot,) = (data / "indexes").glob("*.index")
    snapshot.write_bytes(snapshot.read_bytes()[:500])
    with app.database.write() as connection:
        connection.exec_driver_sql("UPDATE sites SET model = 'vanished'")
    code, said = doctor(
        api={"key": "mistyped"},
        chat={"password": "mistyped"},
        model={"device": "cuda:63"},
        web={"host": "0.0.0.0"},
    )
    cures = {
        "settings": "sign_in.client_id",
        "device": "Use auto",
        "model": "--rollback",
        "api": "api.key",
        "chat": "chat.password",
    }
    assert (code, failures(said).keys()) == (1, cures.keys())
    for subject, cure in cures.items():
        assert cure in failures(said)[subject]
    assert "damaged" in said["index", "note"]
    assert "mistyped" not in str(said)


def test_the_report_outlines_the_replies_and_holds_no_secret_or_post(live, data, doctor):
    live.add(*demo_history()[0])
    hook = {"team": {"webhook": f"{live.url}/hooks/hunter2hunter2"}}
    assert doctor(announce=hook)[0] == 0
    report, settings = (data / "doctor-report.json").read_text(), live.settings()
    secrets = [settings.api.key, settings.chat.email, settings.chat.password]
    hidden = [*(one.get_secret_value() for one in secrets), "hunter2", demo_history()[0][0].title]
    assert [text for text in hidden if text in report] == []
    (poll,) = (one for one in json.loads(report)["results"] if "a poll" in one["text"])
    assert poll["fields"]["items.creation_date"] == ["int"]


def test_unreadable_settings_are_the_only_result(doctor):
    code, said = doctor(web={"prot": 1})
    assert (code, list(said)) == (1, [("settings", "fail")])
    assert "web.port" in said["settings", "fail"]


def test_a_damaged_database_is_found(indexed_history, database, data, doctor, bot, tmp_path):
    with database.read() as connection:
        size = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
        page = connection.exec_driver_sql(
            "SELECT rootpage FROM sqlite_master WHERE name = 'answers'"
        ).scalar_one()
    database.close()
    with (data / "askedbefore.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert "bot restore" in failures(doctor()[1])["database"]
    assert "bot restore" in bot("backup", tmp_path).err
    with (data / "askedbefore.db").open("r+b") as file:
        file.truncate(3 * size)
    assert "bot restore" in failures(doctor()[1])["database"]


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_cut_off_encoder_is_found_and_the_other_checks_go_on(app, doctor, tmp_path, name):
    app.encoder()
    cached = Path(hf_hub_download(DEFAULT_ENCODER, name, local_files_only=True))
    file = shutil.copytree(cached.parent, tmp_path / "encoder") / name
    file.write_bytes(file.read_bytes()[:300])
    _, said = doctor(model={"encoder": str(file.parent)})
    assert "damaged" in failures(said)["device"]
    assert ("api", "ok") in said
