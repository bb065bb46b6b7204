"""Copies every row from one database to another, of either kind."""

from collections.abc import Callable

from sqlalchemy import Connection, func, insert, select

from bot.store.tables import metadata

_BATCH = 1000


def count_rows(connection: Connection) -> int:
    counts = (select(func.count()).select_from(table) for table in metadata.sorted_tables)
    return sum(connection.execute(count).scalar_one() for count in counts)


def copy_rows(source: Connection, target: Connection, advance: Callable[[int], object]) -> None:
    for table in metadata.sorted_tables:
        found = source.execute(select(table).execution_options(yield_per=_BATCH))
        for rows in found.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
            advance(len(rows))
        serial = table.autoincrement_column
        if serial is not None and target.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))
