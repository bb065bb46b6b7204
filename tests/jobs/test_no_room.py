"""A write that finds no room says so and says where, and leaves no part of a file behind."""

import errno
import os
import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from bot.jobs.attempts import in_words
from bot.matching.index.snapshot import Snapshot
from bot.store.content import sites
from bot.store.operating.key_values import KeyValueStore
from models.files import whole_file, whole_folder
from tests.helpers.sites import SITE, question

CAUSE = os.strerror(errno.EFBIG)


@contextmanager
def room_for(size):
    """A limit on the size of files is the nearest to a full disk that needs no privileges."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def complaint(write, size):
    with pytest.raises(Exception) as failure, room_for(size):
        write()
    return in_words(failure.value)


def test_the_database(database, data):
    said = complaint(lambda: KeyValueStore(database).put("large", "x" * 2_000_000), 1_000_000)
    assert f"no room for it in {data} ({CAUSE})" in said


def test_a_database_that_is_being_made(bot, data):
    with room_for(10_000):
        assert f"no room for it in {data} ({CAUSE})" in bot("status").err


def test_a_models_files(tmp_path):
    def save_folder(write):
        with whole_folder(tmp_path / "model") as folder:
            write(folder / "part.npy")

    def save_file():
        with whole_file(tmp_path / "model") as file:
            file.write_bytes(bytes(200_000))

    for save in (
        lambda: save_folder(lambda file: file.write_bytes(bytes(200_000))),
        lambda: save_folder(lambda file: np.save(file, np.zeros(200_000))),
        save_file,
    ):
        assert complaint(save, 100_000) == f"Can't use {tmp_path / 'model'}: {CAUSE}."
        assert list(tmp_path.iterdir()) == []


def test_two_writers_of_a_file_do_not_meet_and_a_killed_ones_part_is_cleared(tmp_path):
    file = tmp_path / "file"
    with whole_file(file, 0o600) as first, whole_file(file) as second:
        first.write_text("first")
        second.write_text("second")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("first", 0o600)
    second.write_text("left by a kill")
    for old in (second, file):
        os.utime(old, (0, 0))
    with whole_file(other := tmp_path / "other"):
        pass
    assert set(tmp_path.iterdir()) == {file, other}


def test_an_index(load, database, tmp_path):
    load([question(1)])
    with database.read() as connection:
        owner = sites.get(connection, SITE)
    snapshot = Snapshot(tmp_path / "indexes", SITE, "encoder")
    assert CAUSE in complaint(lambda: snapshot.save(np.zeros(200_000), owner, 1), 100_000)
    assert not any(file.stat().st_size for file in snapshot.file.parent.iterdir())


@pytest.mark.parametrize("large", ["rows", "models"])
def test_a_backup(load, database, bot, data, tmp_path, large):
    load([question(1)])
    if large == "rows":
        KeyValueStore(database).put("large", "x" * 2_000_000)
    else:
        (data / "models").mkdir()
        (data / "models" / "weights").write_bytes(os.urandom(2_000_000))
    (file := tmp_path / "backups" / "one.zip").parent.mkdir()
    with room_for(1_000_000):
        assert f"Can't use {file}: {CAUSE}. Free some space" in bot("backup", file).err
    assert list(file.parent.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
@pytest.mark.parametrize("buffering", [1, -1], ids=["at once", "at the end"])
def test_an_export(load, bot, monkeypatch, buffering):
    load([question(1)])
    with Path("/dev/full").open("w", buffering) as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        outcome = bot("export", "--site", SITE, "--format", "csv")
    assert outcome.code == 1
    assert f"the output goes to: {os.strerror(errno.ENOSPC)}" in outcome.err
