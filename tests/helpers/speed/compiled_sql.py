"""SQLAlchemy would compile the same statements again for every test's engine."""

from sqlalchemy import Engine, event
from sqlalchemy.util import LRUCache


class _SharedCache:
    """Each key starts with its engine's own dialect, of which only the kind matters."""

    def __init__(self):
        self._compiled = LRUCache(2000)

    def get(self, key):
        return self._compiled.get(self._shared(key))

    def __setitem__(self, key, compiled):
        self._compiled[self._shared(key)] = compiled

    @staticmethod
    def _shared(key):
        return type(key[0]), key[0].server_version_info, key[1:]


def compile_each_statement_once():
    shared = _SharedCache()

    @event.listens_for(Engine, "engine_connect")
    def _(connection):
        connection.execution_options(compiled_cache=shared)
