"""What every table shares."""

from sqlalchemy import Column, Integer, MetaData, Text

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s", "uq": "uq_%(table_name)s"})


def site_key() -> Column[str]:
    return Column("site", Text, primary_key=True)


def id_key(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True, autoincrement=False)
