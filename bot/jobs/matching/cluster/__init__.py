"""Spreads a backfill over a Ray cluster."""

import os

# Ray reads these when it is imported. Without the first, it finds this machine's address by opening
# a socket to a public one. A driver needs no such thing: it takes the address of its node.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
