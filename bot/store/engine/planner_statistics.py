"""Keeps PostgreSQL's planner told of a site whose rows are arriving in bulk.

Its own upkeep comes a minute late, and only once a whole table has grown by a tenth. Until then it
takes the site for a single row, and reads all of the site's rows to find each one.
"""

import threading
from collections import Counter
from contextlib import suppress
from typing import Any

from sqlalchemy import Engine, event
from sqlalchemy.exc import OperationalError

_ROWS_WORTH_IT = 250


class PlannerStatistics:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._inserted: Counter[tuple[str, str | None]] = Counter()
        self._stale: set[str] = set()
        event.listen(engine, "after_cursor_execute", self._count, named=True)

    def refresh(self) -> None:
        """For each table where this process has doubled what it had stored of a site."""
        with self._lock:
            stale, self._stale = self._stale, set()
        if stale:
            # The caller's rows are committed, so it must not be told that they failed.
            with suppress(OperationalError), self._engine.begin() as connection:
                connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {', '.join(stale)}")

    def _count(self, context: Any, **_: object) -> None:
        if context.isinsert:
            table, rows = context.compiled.statement.table.name, context.compiled_parameters
            key = (table, rows[0].get("site"))
            with self._lock:
                before = self._inserted[key] // _ROWS_WORTH_IT
                self._inserted[key] += len(rows)
                if (self._inserted[key] // _ROWS_WORTH_IT).bit_length() > before.bit_length():
                    self._stale.add(table)
