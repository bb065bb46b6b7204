"""Asks for any number of ids in one statement.

The ids travel as one piece of text. As a parameter each, they would cost more to prepare than to
look up, and would soon reach the database's limit on parameters.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Boolean, ColumnElement, Text, bindparam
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
    """Execute it with the values of `id_list`."""
    return _IsAmong(column, bindparam("ids", type_=Text)).as_comparison(1, 2)


def id_list(ids: Iterable[int]) -> dict[str, str]:
    """A number too large to be stored is no question's id."""
    return {"ids": ",".join([str(id_) for id_ in ids if 0 <= id_ < 2**31])}
