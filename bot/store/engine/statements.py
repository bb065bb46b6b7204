"""Pieces of SQL that several of the store's modules share."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Executable,
    Insert,
    Row,
    Select,
    SelectBase,
    Table,
    Text,
    bindparam,
    cast,
    func,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.dialects.postgresql import insert as insert
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _IsAmong(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True


@compiles(_IsAmong, "sqlite")
def _in_sqlite(test: _IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(clause, **options) for clause in test.clauses)
    return f"{column} IN (SELECT value FROM json_each('[' || {ids} || ']'))"


@compiles(_IsAmong, "postgresql")
def _in_postgresql(test: _IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(clause, **options) for clause in test.clauses)
    return f"{column} = ANY (CAST(string_to_array({ids}, ',') AS integer[]))"


def is_among_ids(column: ColumnElement[int]) -> ColumnElement[bool]:
    """Execute it with the values of `id_list`, in which any number of ids travel as one text.

    As a parameter each, they would cost more to prepare than to look up, and would soon reach the
    database's limit on parameters.
    """
    return _IsAmong(column, bindparam("ids", type_=Text)).as_comparison(1, 2)


def id_list(ids: Iterable[int]) -> dict[str, str]:
    """A number too large to be stored is no question's id."""
    return {"ids": ",".join([str(id_) for id_ in ids if 0 <= id_ < 2**31])}


AnyRow = Row[*tuple[Any, ...]]


def as_texts(query: SelectBase) -> Executable:
    """One row, with each column's values joined by commas, or null if there are none.

    The driver then makes no object for each value, and other threads run while the database works.
    """
    return select(*(func.aggregate_strings(cast(one, Text), ",") for one in query.subquery().c))


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(_upsert(table, tuple(rows[0])), rows)


@cache
def _upsert(table: Table, columns: tuple[str, ...]) -> Insert:
    statement, keys = insert(table), table.primary_key.columns.keys()
    changes = {name: statement.excluded[name] for name in columns if name not in keys}
    return statement.on_conflict_do_update(index_elements=keys, set_=changes)


def count_rows(connection: Connection, *tests: ColumnElement[bool]) -> int:
    """Of the table that the tests name. It reads each one that it counts."""
    return connection.execute(select(func.count()).where(*tests)).scalar_one()


def execute_many(
    connection: Connection, statement: Insert, columns: tuple[str, ...], rows: list[Any]
) -> None:
    # SQLAlchemy takes longer to prepare a row than SQLite does to store it.
    if rows and connection.dialect.name == "sqlite":
        connection.exec_driver_sql(_for_sqlite(statement, columns), rows)
    elif rows:
        connection.execute(statement, [dict(zip(columns, row, strict=True)) for row in rows])


@cache
def _for_sqlite(statement: Insert, columns: tuple[str, ...]) -> str:
    compiled = statement.compile(dialect=sqlite.dialect(), column_keys=list(columns))
    assert compiled.positiontup == list(columns), "The columns must be in the table's order."
    return str(compiled)


def rows_among(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    column: ColumnElement[int],
    ids: Iterable[int],
) -> Sequence[AnyRow]:
    return connection.execute(query.where(is_among_ids(column)), id_list(ids)).all()
