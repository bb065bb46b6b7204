import sqlite3
import zipfile
from contextlib import closing

import pytest
import typer
from sqlalchemy import insert

from bot.cli import backup as commands
from bot.cli.context import Invocation
from bot.errors import UserError
from bot.jobs.backup import back_up, restore
from bot.reporting import Reporter
from bot.store.content import sites
from bot.store.engine.database import open_database
from bot.store.operating.key_values import KeyValueStore
from bot.store.review.tables import matches
from tests.helpers.sites import SITE, everything
from tests.helpers.stored_rows import Meanwhile, fill_every_table

MODEL = f"models/{SITE}/trained/asim.safetensors"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def comparable(database):
    """Without what a backup leaves out, and what a restore changes."""
    found = everything(database)
    found["memos"] = [row for row in found["memos"] if row[0] != "restored at"]
    return found | {
        "sign_ins": [],
        "personal_tokens": [],
        "sites": [(name, *rest) for name, _, *rest in found["sites"]],
    }


@pytest.fixture
def database(database_url, data):
    data.mkdir(exist_ok=True)
    with open_database(database_url) as opened:
        yield opened


@pytest.fixture
def original(tmp_path):
    """A filled SQLite database in a data folder of its own."""
    write(tmp_path / "original", {MODEL: "weights", "pair-models/one/record.json": "{}"})
    with open_database(f"sqlite:///{tmp_path}/original/askedbefore.db") as opened:
        with opened.write() as connection:
            fill_every_table(connection)
            sites.change(connection, SITE, model="trained")
        yield opened


@pytest.fixture
def file(original, tmp_path):
    back_up(original, tmp_path / "original", tmp_path / "backup.zip", Reporter())
    return tmp_path / "backup.zip"


def test_the_commands_carry_rows_and_models_to_either_database(
    original, database, database_url, data, tmp_path, monkeypatch
):
    app = typer.Typer()
    for command in (commands.backup, commands.restore):
        app.command()(command)

    def bot(folder, *arguments):
        app(list(map(str, arguments)), standalone_mode=False, obj=Invocation(None, folder))

    bot(tmp_path / "original", "backup", tmp_path)
    (file,) = tmp_path.glob("askedbefore-*.zip")
    monkeypatch.setenv("ASKEDBEFORE_DATABASE_URL", database_url)
    bot(data, "restore", file)
    assert comparable(database) == comparable(original)
    assert (data / MODEL).read_text() == "weights"
    assert (data / "pair-models/one/record.json").exists()
    with original.read() as old, database.write() as new:
        assert sites.get(old, SITE).uid != sites.get(new, SITE).uid
        row = dict(old.execute(matches.select()).mappings().one())
        latest = row.pop("id")
        assert new.scalar(insert(matches).returning(matches.c.id), row) > latest


def test_a_backup_during_writes_is_of_one_moment_and_holds_no_secret(database, data, tmp_path):
    with database.write() as connection:
        fill_every_table(connection)
        connection.exec_driver_sql("UPDATE sign_ins SET sealed_token = 'SECRET'")
    before = comparable(database)
    KeyValueStore(database).put("web secret", "SECRET")
    unfinished = f"models/{SITE}/.partial/asim.safetensors"
    write(data, {MODEL: "weights", unfinished: "", "chat-cookies.json": "", "indexes/a.index": ""})

    def keep_writing():
        with database.write() as connection:
            sites.next_revision(connection, SITE)
            connection.exec_driver_sql("UPDATE verdicts SET given_at = given_at + 1")

    back_up(database, data, tmp_path / "backup.zip", Meanwhile(keep_writing))
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert archive.namelist() == ["askedbefore.db", MODEL]
        assert b"SECRET" not in archive.read("askedbefore.db")
    with open_database(f"sqlite:///{tmp_path}/restored.db") as restored:
        restore(restored, tmp_path, tmp_path / "backup.zip", Reporter())
        assert comparable(restored) == before
        assert comparable(database)["verdicts"] != before["verdicts"]


def test_nothing_is_overwritten(file, original, database, data, tmp_path):
    with pytest.raises(UserError, match="exists already"):
        back_up(original, data, file, Reporter())
    with pytest.raises(UserError, match="Nothing is stored"):
        back_up(database, data, tmp_path / "empty.zip", Reporter())
    with database.exclusive("daemon", ""), pytest.raises(UserError, match="daemon is using"):
        restore(database, data, file, Reporter())
    write(data, {MODEL: "others"})
    with pytest.raises(UserError, match="differs from the backup's"):
        restore(database, data, file, Reporter())
    with database.write() as connection:
        sites.add(connection, "superuser")
    before = everything(database)
    with pytest.raises(UserError, match="holds data already"):
        restore(database, data, file, Reporter())
    assert (everything(database), (data / MODEL).read_text()) == (before, "others")


def test_an_interrupted_backup_or_restore_leaves_no_half(file, original, database, data, tmp_path):
    files, failing = set(tmp_path.iterdir()), Meanwhile(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        back_up(original, data, tmp_path / "another.zip", failing)
    assert set(tmp_path.iterdir()) == files
    with pytest.raises(ZeroDivisionError):
        restore(database, data, file, failing)
    assert not any(everything(database).values())
    assert restore(database, data, file, Reporter()) == [SITE]


def test_a_damaged_or_newer_backup_is_refused(file, original, tmp_path):
    whole, folder = file.read_bytes(), tmp_path / "restored"
    with closing(sqlite3.connect(str(original))) as newer:
        newer.executescript(
            f"UPDATE alembic_version SET version_num = '9999'; VACUUM INTO '{tmp_path}/newer.db'"
        )
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.write(tmp_path / "newer.db", "askedbefore.db")
    cases = [
        *((content, "damaged") for content in (b"", whole[:-1], whole[: len(whole) // 2])),
        *((whole[:at] + b"\xa5\x5a" + whole[at + 2 :], "damaged") for at in (0, 35, 99, 999, -30)),
        (whole[500:], "damaged"),
        (whole.replace(b"askedbefore.db", b"something.else"), "not a backup"),
        ((tmp_path / "newer.zip").read_bytes(), r"backup\.zip is from a newer release"),
    ]
    folder.mkdir()
    with open_database(f"sqlite:///{tmp_path}/restored.db") as database:
        for content, complaint in cases:
            file.write_bytes(content)
            with pytest.raises(UserError, match=complaint):
                restore(database, folder, file, Reporter())
        assert not any(everything(database).values())
    assert not list(folder.iterdir())


def test_a_backup_without_the_serving_model_is_kept_but_fails(bot, database, tmp_path):
    with database.write() as connection:
        sites.add(connection, SITE)
        sites.change(connection, SITE, model="elsewhere")
    outcome = bot("backup", tmp_path / "backups")
    assert (outcome.code, "Check --data" in outcome.err) == (1, True)
    assert len(list((tmp_path / "backups").glob("askedbefore-*.zip"))) == 1
