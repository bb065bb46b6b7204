"""What keeps the whole run short."""

import gc
import multiprocessing
import sys

import pytest

# These start first, so that no worker is left alone with one at the end.
SLOW = ("tests/jobs/test_ray.py", "tests/end_to_end/", "tests/training/", "tests/daemon/")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make a million lasting objects, and each full collection would visit them all."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in SLOW])


@pytest.fixture(scope="session", autouse=True)
def _forks_start_warm():
    multiprocessing.set_forkserver_preload(["tests.helpers.preloaded"])


@pytest.fixture(autouse=True)
def _late_imports_are_frozen_too():
    modules = len(sys.modules)
    yield
    if len(sys.modules) > modules + 100:
        gc.collect()
        gc.freeze()
