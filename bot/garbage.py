"""Keeps Python 3.11's garbage collector from crashing a program with several threads.

It collects in the middle of an allocation, and a finaliser may then let another thread run. If
both are making the first use of an object's `__dict__`, as SQLAlchemy does with a column's type,
one goes on with freed memory. Later Pythons collect only between instructions.
"""

import gc
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_SECONDS = 0.2
# It stops every thread for a few tenths of a second.
_WHOLE_SECONDS = 120


@contextmanager
def safe_for_threads() -> Iterator[None]:
    """Meanwhile, garbage is collected only by a thread that does nothing else."""
    if sys.version_info >= (3, 12) or not gc.isenabled():
        yield
        return
    done = threading.Event()
    threading.Thread(target=_collect, args=[done], name="garbage", daemon=True).start()
    gc.disable()
    try:
        yield
    finally:
        done.set()
        gc.enable()


def _collect(done: threading.Event) -> None:
    whole_at = time.monotonic() + _WHOLE_SECONDS
    while not done.wait(_YOUNG_SECONDS):
        if time.monotonic() < whole_at:
            gc.collect(1)
        else:
            gc.collect()
            whole_at = time.monotonic() + _WHOLE_SECONDS
