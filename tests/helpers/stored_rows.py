"""Rows for any table of any revision, and a way to act while a job is storing some."""

from contextlib import contextmanager

from sqlalchemy import JSON, Boolean, Float, Integer, LargeBinary, MetaData, insert

from bot.reporting import Reporter
from tests.helpers.sites import SITE

_TEXTS = {"site": SITE, "name": SITE, "verdict": "duplicate"}


class Meanwhile(Reporter):
    """Acts each time that a job has stored some more."""

    def __init__(self, act):
        self._act = act

    @contextmanager
    def task(self, description, total):
        yield lambda amount: description.startswith("Checking") or self._act()


def _value(column, number):
    for kind, value in (
        (Boolean, True),
        (Integer, number),
        (Float, number + 0.1),
        (LargeBinary, bytes([0, 255, number])),
        (JSON, {"list": [number, None]}),
    ):
        if isinstance(column.type, kind):
            return value
    return _TEXTS.get(column.name, f"Zoë's 🙂 {number}")


def fill_every_table(connection):
    """Returns the row that each table was given."""
    schema = MetaData()
    schema.reflect(connection, only=lambda name, _: name != "alembic_version")
    given = {}
    for name, table in schema.tables.items():
        given[name] = {column.name: _value(column, 7) for column in table.columns}
        connection.execute(insert(table), given[name])
    return given
