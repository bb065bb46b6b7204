"""What keeps the whole run short."""

import gc
import multiprocessing
import os
import sys
import tempfile

import pytest
from werkzeug.routing import Rule

from tests.helpers.speed import compiled_sql, shortcuts

# These start first, so that no worker is left alone with one at the end.
LONGEST = ("jobs/matching", "end_to_end", "training", "models", "cli", "web/browser", "daemon")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: run by `make test-slow`, and not by `make test`")
    shortcuts.never_wait_for_the_disk()
    shortcuts.parse_each_ranker_once()
    compiled_sql.compile_each_statement_once()
    if not hasattr(config, "workerinput"):  # Workers inherit the variable.
        folder = tempfile.TemporaryDirectory(prefix="askedbefore-encoded-")
        config.add_cleanup(folder.cleanup)
        os.environ[shortcuts.OUTPUTS_VARIABLE] = folder.name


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
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{one}/") for one in LONGEST])


def pytest_collection_finish():
    shortcuts.encode_each_text_once()


@pytest.fixture(scope="session", autouse=True)
def _routes_are_compiled_once():
    """Werkzeug would generate the same code for each route in every test's server."""
    usual, compiled = Rule._compile_builder, {}

    def compile_once(rule, append_unknown):
        key = rule.rule, repr(rule.defaults), append_unknown
        if key not in compiled:
            compiled[key] = usual(rule, append_unknown)
        return compiled[key]

    Rule._compile_builder = compile_once


@pytest.fixture(scope="session", autouse=True)
def _forks_start_warm():
    multiprocessing.set_forkserver_preload(["tests.helpers.speed.preloaded"])


@pytest.fixture(autouse=True)
def _late_imports_are_frozen_too():
    modules = len(sys.modules)
    yield
    if len(sys.modules) > modules + 100:
        gc.collect()
        gc.freeze()
