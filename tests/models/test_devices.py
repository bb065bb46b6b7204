import os
import runpy
import subprocess
import sys

import pytest
import torch

import bot
from bot.errors import UserError
from bot.matching.encoders import _usable_device
from models import devices
from models.batching import BatchLimit, mixed_precision
from models.devices import core_count, gpu_fault, limit_cores, pick_device


@pytest.fixture
def card(monkeypatch):
    """Plays a GPU, which raises the given error when it is used."""

    def insert(error=None):
        def ones(size, device):
            if error:
                raise error
            return torch.zeros(size)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch, "ones", ones)

    monkeypatch.setattr(devices, "_may_have_a_gpu", lambda: True)
    gpu_fault.cache_clear()
    yield insert
    gpu_fault.cache_clear()


def test_auto_takes_a_gpu_only_when_there_is_one(card, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert pick_device("auto") == "cpu"
    card()
    assert pick_device("auto") == "cuda"


@pytest.mark.parametrize(
    ("build", "driver", "may"),
    [
        ({"cuda": "13.0", "hip": None}, True, True),
        ({"cuda": "13.0", "hip": None}, False, False),
        ({"cuda": None, "hip": "7.0"}, False, True),
        ({"cuda": None, "hip": None}, True, False),
    ],
)
def test_torch_is_asked_only_if_its_build_could_see_a_gpu(monkeypatch, build, driver, may):
    monkeypatch.setattr(devices, "_torch_build", lambda: build)
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: driver)
    assert devices._may_have_a_gpu.__wrapped__() is may


def test_the_build_is_read_as_torch_gives_it():
    build = devices._torch_build()
    assert (build["cuda"], build["hip"]) == (torch.version.cuda, torch.version.hip)
    assert devices._may_have_a_gpu() or not torch.cuda.is_available()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinity")
@pytest.mark.parametrize(("asked", "count"), [("3", 3), (" 4,2", 4), ("", 5), ("0", 5), ("all", 5)])
def test_the_cores_are_those_asked_for_or_else_those_allowed(monkeypatch, asked, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 5, 9})
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert core_count() == count


def test_a_limit_on_cores_holds_for_torch_too(monkeypatch):
    told = []
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(torch, "set_num_threads", told.append)
    limit_cores(3)
    assert (core_count(), told) == (3, [3])


def test_a_card_too_old_for_torch_is_passed_over_or_refused_with_the_cause(card, caplog):
    card(RuntimeError("CUDA error: no kernel image is available for execution on the device\n..."))
    assert _usable_device("auto") == "cpu"
    assert "no kernel image" in caplog.text
    with pytest.raises(UserError, match=r"no kernel image.*compute capability 7\.5"):
        _usable_device("cuda")


@pytest.mark.parametrize(
    ("system", "given", "threads"),
    [("darwin", {}, "1"), ("darwin", {"OMP_NUM_THREADS": "4"}, "4"), ("linux", {}, None)],
)
def test_only_macos_is_kept_to_one_openmp_thread(monkeypatch, system, given, threads):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(os, "environ", dict(given))
    runpy.run_path(bot.__file__)
    assert os.environ.get("OMP_NUM_THREADS") == threads


def test_mixed_precision_leaves_the_cpu_alone():
    for training in (False, True):
        with mixed_precision("cpu", training):
            assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


def test_a_batch_is_halved_until_it_fits_and_stays_so():
    tried = []

    def work(size):
        tried.append(size)
        if size > 20:
            raise torch.OutOfMemoryError
        return size

    limit = BatchLimit(64)
    assert [limit.attempt(work), limit.attempt(work)] == [16, 16]
    assert tried == [64, 32, 16, 16]


def test_when_not_even_one_item_fits_the_error_is_raised():
    def work(size):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        BatchLimit(4).attempt(work)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
def test_no_cpu_kernel_is_kept_for_each_shape():
    code = """if True:
        import torch, models.batching
        with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON_CREATION):
            for _ in range(2):
                torch.nn.LSTM(4, 4)(torch.ones(3, 2, 4))
    """
    unset = {name: value for name, value in os.environ.items() if "ONEDNN" not in name}
    said = subprocess.check_output([sys.executable, "-c", code], env=unset, text=True)
    assert ("cache_miss" in said, "cache_hit" in said) == (True, False)
