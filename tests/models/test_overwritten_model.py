"""A model's file that is written over while the daemon loads it, as when it is being mended."""

import shutil

import torch

from models import version
from models.manifest import SHIPPED
from models.version import ModelVersion


def test_what_has_been_read_no_longer_depends_on_the_file(tmp_path, monkeypatch):
    folder, cpu = shutil.copytree(SHIPPED, tmp_path / "copy"), "cpu"
    sound, assemble = ModelVersion.load(folder, cpu), version.assemble

    def overwrite_first(*arguments):
        # Cutting it short, as a copy does first, would kill a process that had it mapped.
        with (weights := folder / "asim.safetensors").open("r+b") as file:
            file.write(bytes(weights.stat().st_size))
        return assemble(*arguments)

    monkeypatch.setattr(version, "assemble", overwrite_first)
    loaded = ModelVersion.load(folder, cpu)
    torch.testing.assert_close(loaded.model.asim.state_dict(), sound.model.asim.state_dict())
