import ctypes
import os
import platform
import signal
from functools import partial

import pytest
import requests

from tests.helpers.sites import wait_until

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the heaps are glibc's")


def list_heaps_now_and_when_asked(environment):
    os.environ.pop("MALLOC_ARENA_MAX", None)
    os.environ.update(environment)
    ctypes.CDLL(None).malloc_stats()
    signal.signal(signal.SIGUSR1, lambda *_: ctypes.CDLL(None).malloc_stats())


@pytest.mark.parametrize(
    ("command", "environment"), [("run", {}), ("serve", {}), ("run", {"MALLOC_ARENA_MAX": "64"})]
)
def test_threads_get_no_heaps_of_their_own_unless_the_operator_says(
    live, start, indexed_history, command, environment
):
    process = start(command, first=partial(list_heaps_now_and_when_asked, environment))
    wait_until(lambda: process.address)
    requests.get(f"{process.address}/healthz", timeout=120)
    process.send(signal.SIGUSR1)
    wait_until(lambda: process.output.count("Total (incl. mmap)") == 2)
    before, after, _ = (part.count("Arena ") for part in process.output.split("Total (incl. mmap)"))
    assert (after > before) is bool(environment)
