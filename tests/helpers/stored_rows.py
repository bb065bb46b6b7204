"""Rows for any table of any revision, rules and topics, and a way to act while a job stores."""

from contextlib import contextmanager

from alembic import command
from sqlalchemy import JSON, Boolean, Float, Integer, LargeBinary, MetaData, create_engine, insert

from bot.domain import Listing, TargetRule
from bot.reporting import Reporter
from bot.services.topics.regrouping import regroup
from bot.services.topics.topic import list_topics
from bot.store.content import lists
from bot.store.engine.database import alembic_config
from bot.store.review import changed_targets
from tests.helpers.sites import SITE

_TEXTS = {"site": SITE, "name": SITE, "verdict": "duplicate"}


class Meanwhile(Reporter):
    """Acts each time that a job has stored some more."""

    def __init__(self, act):
        self._act = act

    @contextmanager
    def task(self, description, total):
        yield lambda amount: description.startswith("Checking") or self._act()


def set_rule(connection, site, question_id, rule):
    """Pins, blocks or clears a question, without reading the site or embedding anything."""
    for name in TargetRule:
        lists.take_off(connection, site, question_id, name)
    if rule:
        lists.put(connection, site, question_id, Listing(rule), "me")
    changed_targets.refresh(connection, site, [question_id])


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


def set_back(connection, revision):
    """Gives a database the schema of an earlier revision, and keeps the rows that fit it."""
    then, now, config = MetaData(), MetaData(), alembic_config()
    with create_engine("sqlite://").begin() as earlier:
        config.attributes["connection"] = earlier
        command.upgrade(config, revision)
        then.reflect(earlier)
    now.reflect(connection)
    then.create_all(connection)  # Those that have since been dropped.
    for name, table in now.tables.items():
        if name not in then.tables:
            table.drop(connection)
            continue
        for index in table.indexes:
            if not index.unique:
                index.drop(connection)
        for column in {*table.c.keys()} - {*then.tables[name].c.keys()}:
            connection.exec_driver_sql(f"ALTER TABLE {name} DROP COLUMN {column}")
        for index in then.tables[name].indexes:
            index.create(connection)
    connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")


def two_topics(app, ask):
    """Questions 10, 11 and 12 under 1, in the tag apt, and 20 under 2."""
    for id_, target, tag in ((10, 1, "apt"), (11, 1, "apt"), (12, 1, "apt"), (20, 2, "grub")):
        ask(id_, 1 - id_ / 100, (target,), days_ago=50, tags=(tag,), match={"live": False})
    regroup(app, SITE)


def stored_topics(database, site=SITE):
    """Each canonical's members."""
    with database.read() as connection:
        return {one.id: sorted(m.id for m in one.members) for one in list_topics(connection, site)}
