"""Keep pins and blocks as two built-in lists, and give each entry a note and "not for" phrases"""

import time
from itertools import count

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

_BUILT_IN = ("pinned", "blocked")
_NAMES = {"canonical_lists": "name", "list_entries": "list_name", "trigger_keys": "list_name"}


def upgrade() -> None:
    op.add_column(
        "list_entries", sa.Column("not_for", sa.JSON, nullable=False, server_default="[]")
    )
    op.add_column("list_entries", sa.Column("note", sa.Text, nullable=False, server_default=""))
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection, only=[*_NAMES, "former_lists", "target_rules"])
    for name in _BUILT_IN:
        _make_way(connection, schema, name)
        _move_rules(connection, schema, name)
    op.drop_table("target_rules")


def _make_way(connection: sa.Connection, schema: sa.MetaData, name: str) -> None:
    """An imported list of that name must not turn into pins or blocks, even if it is restored."""
    taken = set(connection.scalars(sa.select(schema.tables["canonical_lists"].c.name)))
    free = next(one for n in count(2) if (one := f"{name} {n}") not in taken)
    for table, column in _NAMES.items():
        renamed = sa.update(schema.tables[table]).filter_by(**{column: name})
        connection.execute(renamed.values({column: free}))
    former = schema.tables["former_lists"]
    naming = sa.select(former).where(sa.cast(former.c.content, sa.Text).contains(f'"{name}"'))
    for row in connection.execute(naming).all():
        content = [one | {"name": free} if one["name"] == name else one for one in row.content]
        kept = sa.update(former).filter_by(id=row.id)
        connection.execute(kept.values(name=content[0]["name"], content=content))


def _move_rules(connection: sa.Connection, schema: sa.MetaData, name: str) -> None:
    ruled = sa.select(schema.tables["target_rules"]).filter_by(rule=name).order_by("question_id")
    if not (rows := connection.execute(ruled).all()):
        return
    about = {"source": "added one by one", "imported_by": "an upgrade", "imported_at": time.time()}
    connection.execute(
        sa.insert(schema.tables["canonical_lists"]).values(name=name, **about),
        [{"site": site} for site in {row.site for row in rows}],
    )
    connection.execute(
        sa.insert(schema.tables["list_entries"]).values(list_name=name, triggers=[]),
        [
            {"site": row.site, "question_id": row.question_id, "position": n}
            for n, row in enumerate(rows)
        ],
    )
