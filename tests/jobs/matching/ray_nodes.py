"""Real Ray nodes on loopback, which contact nothing beyond it."""

import secrets
import tempfile
from contextlib import contextmanager
from importlib import import_module

import pytest

from tests.helpers.sites import ROOT

# The product turns off Ray's reports and its probe for a public route, and nodes inherit that.
import_module("bot.jobs.matching.cluster")
Cluster = import_module("ray.cluster_utils").Cluster


class Nodes:
    def __init__(self):
        self._cluster = Cluster()

    @property
    def address(self):
        return self._cluster.address

    def add(self):
        """With one core. The first is the head."""
        with pytest.MonkeyPatch.context() as patch:
            # Even with the dashboard and the reports off, this process would ask the clouds'
            # metadata services, and tell Ray's makers that reports are off.
            patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
            patch.setenv("HF_HUB_OFFLINE", "1")
            patch.setenv("PYTHONPATH", str(ROOT))
            patch.setenv("RAY_memory_monitor_refresh_ms", "0")  # Other tests may fill the memory.
            self._cluster.add_node(
                node_ip_address="127.0.0.1",
                memory=2**31,
                resources={"TPU": 0},  # A TPU's kind would be asked of a metadata service.
                include_dashboard=False,
                no_monitor=True,
                dashboard_agent_listen_port=0,
            )

    def kill_second(self):
        (second,) = self._cluster.worker_nodes
        self._cluster.remove_node(second, allow_graceful=False)

    def close(self):
        self._cluster.shutdown()


@contextmanager
def two_nodes():
    # Not under pytest's folder, whose name is too long for a socket's.
    with tempfile.TemporaryDirectory(prefix="ray") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        nodes = Nodes()
        try:
            nodes.add()
            nodes.add()
            yield nodes
        finally:
            nodes.close()
