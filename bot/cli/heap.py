"""Keeps the memory of a process that runs for months from creeping up."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """Call it before threads start.

    glibc gives threads heaps of their own, eight for each core, and each keeps the most that was
    ever needed from it. Together they grow for as long as some thread meets a larger job.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
