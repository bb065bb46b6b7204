"""Copies the rows of one database to another, of either kind, leaving the secrets behind."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Select, Table, delete, false, func, insert, select

from bot.store.operating.tables import memos, personal_tokens, sign_ins
from bot.store.schema import metadata

_BATCH = 1000
# What a command or a page leaves even in a database that holds nothing else.
_INCIDENTAL = (memos, sign_ins)
# A copy can't know which of these will be revoked or ended before it is used.
_CREDENTIALS = (personal_tokens, sign_ins)


def is_empty(connection: Connection) -> bool:
    tables = (table for table in metadata.sorted_tables if table not in _INCIDENTAL)
    return not any(connection.execute(select(table).limit(1)).first() for table in tables)


def count_rows(connection: Connection) -> int:
    counts = (select(func.count()).select_from(table) for table in metadata.sorted_tables)
    return sum(connection.execute(count).scalar_one() for count in counts)


def copy_rows(source: Connection, target: Connection, advance: Callable[[int], object]) -> None:
    """Into a database that `is_empty`."""
    for table in _INCIDENTAL:
        target.execute(delete(table))
    for table in metadata.sorted_tables:
        found = source.execute(_without_secrets(table).execution_options(yield_per=_BATCH))
        for rows in found.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
            advance(len(rows))
        serial = table.autoincrement_column
        if serial is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _without_secrets(table: Table) -> Select[*tuple[Any, ...]]:
    if table is memos:
        return select(table).where(~memos.c.key.endswith(" secret"))
    return select(table).where(false()) if table in _CREDENTIALS else select(table)
