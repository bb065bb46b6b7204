"""The encoder's int8 copy, in a cache folder that is not as it should be."""

import shutil

import pytest

from bot.config import ModelSettings
from bot.errors import UserError
from bot.matching import encoders
from models.encoder.int8_network import Int8Network, int8_file
from models.encoder.published import DEFAULT_ENCODER
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import SHIPPED, Manifest

ENCODING = Manifest.load(SHIPPED).encoding


def load(**settings):
    return encoders.load_encoder(ENCODING, ModelSettings(device="cpu", **settings))


def test_a_cache_that_cannot_be_written_costs_only_speed(tmp_path, monkeypatch, bot):
    expected = load().vectors(["Wifi is gone"])[0]
    assert "in int8" in bot("doctor").out
    (tmp_path / "cache").touch()  # No folder can be made in a file, even by root.
    monkeypatch.setattr(encoders, "INT8_FOLDER", folder := tmp_path / "cache" / "int8")
    said = bot("doctor")
    assert (said.code, "in int8" in said.out, str(folder) in said.err) == (0, False, True)
    assert load().vectors(["Wifi is gone"])[0] @ expected > 0.95
    with pytest.raises(UserError, match=r"model\.int8 is true.*XDG_CACHE_HOME"):
        load(int8=True)


def test_a_copy_that_is_whole_but_garbled_is_made_again(tmp_path, monkeypatch):
    load()
    sound, file = (int8_file(DEFAULT_ENCODER, None, at) for at in (encoders.INT8_FOLDER, tmp_path))
    shutil.copy(sound.with_suffix(".weights"), tmp_path)
    file.write_bytes(sound.read_bytes().replace(b"FastGelu", b"FastGelv"))
    assert file.read_bytes() != sound.read_bytes()
    monkeypatch.setattr(Int8Network, "_write_missing", lambda _: shutil.copy(sound, file))
    assert SentenceEncoder(DEFAULT_ENCODER, "cpu", tmp_path).width == 384
