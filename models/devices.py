"""Where models run, and on how many cores. Asking imports torch only where a GPU may be.

A device is named as torch names it: `cpu`, `cuda` or `cuda:1`.
"""

import ctypes
import os
import runpy
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

CPU = "cpu"


def pick_device(setting: str) -> str:
    if setting != "auto":
        return setting
    return "cuda" if gpu_count() and not gpu_fault("cuda") else CPU


def gpu_count() -> int:
    if not _may_have_a_gpu():
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def device_name(device: str) -> str:
    if device == CPU:
        return "the CPU"
    import torch

    return torch.cuda.get_device_name(device)


@cache
def gpu_fault(device: str) -> str | None:
    """Why a GPU that torch sees can't work. A card too old for the build fails only when used."""
    import torch

    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        return (
            f"torch sees a GPU but can't use it ({cause}). PyPI's torch needs a card of compute "
            "capability 7.5 or more; for an older one, install a build for an older CUDA."
        )
    return None


def core_count() -> int:
    """`OMP_NUM_THREADS` if it is set, or else the cores that this process may run on."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def limit_cores(count: int) -> None:
    """For the networks of this process, whether or not torch is loaded yet."""
    os.environ["OMP_NUM_THREADS"] = str(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


@cache
def _may_have_a_gpu() -> bool:
    """False only if torch could not see one: it was built for none, or no driver is there."""
    built_for = _torch_build()
    # PyPI's build is for CUDA, so most people who have it have no GPU. One for ROCm is chosen.
    return bool(built_for.get("hip") or (built_for.get("cuda") and _has_nvidia_driver()))


def _torch_build() -> dict[str, object]:
    """What `torch.version` holds."""
    found = find_spec("torch")
    if not (found and found.origin):
        return {}
    return runpy.run_path(str(Path(found.origin).with_name("version.py")))


def _has_nvidia_driver() -> bool:
    try:
        # The library that CUDA itself loads, also under WSL and in a container.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        # Some systems, such as NixOS, tell only torch where that library is.
        return Path("/dev/nvidiactl").exists()
    return True
