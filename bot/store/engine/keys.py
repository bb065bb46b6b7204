"""What every table shares."""

from typing import Any

from sqlalchemy import Column, ColumnElement, Index, Integer, MetaData, Text

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s", "uq": "uq_%(table_name)s"})


def site_key() -> Column[str]:
    return Column("site", Text, primary_key=True)


def id_key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)


def partial_index(name: str, *columns: ColumnElement[Any], where: ColumnElement[bool]) -> Index:
    """SQLite uses it only for a query that has every term of `where`, spelled the same way."""
    return Index(name, *columns, sqlite_where=where, postgresql_where=where)
