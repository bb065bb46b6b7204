"""The end of a wait, in a form that can be stored and that setting the clock does not move."""

import sys
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Machines that share a database differ a little in their clocks.
_SKEW_SECONDS = 2

# Where nothing names the boot, only this process trusts its own readings of the uptime.
_BOOT_FILE = Path("/proc/sys/kernel/random/boot_id")
_BOOT = _BOOT_FILE.read_text().strip() if _BOOT_FILE.exists() else uuid.uuid4().hex


def after(seconds: float) -> dict[str, Any]:
    return {
        "seconds": seconds,
        "until": time.time() + seconds,
        "boot": _BOOT,
        "until_uptime": _uptime() + seconds,
    }


def seconds_left(deadline: Mapping[str, Any]) -> float:
    if deadline.get("boot") == _BOOT:
        left: float = deadline["until_uptime"] - _uptime()
    else:
        left = deadline["until"] - time.time()
    # A wait that seems not to have begun is from before the clock was set back, and of any age.
    return 0 if left > deadline["seconds"] + _SKEW_SECONDS else max(0, left)


def _uptime() -> float:
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)  # It also counts time spent suspended.
    return time.monotonic()
