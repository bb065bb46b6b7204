"""Log the edits of topics beside the verdicts, and drop the mark that only Clean-up read"""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("edit", sa.JSON(none_as_null=True)))
    op.drop_index("verdicts_by_kind", "verdicts")
    # On SQLite this copies the table, since one before 3.35 can't drop a column.
    with op.batch_alter_table("verdicts") as verdicts:
        verdicts.drop_column("on_old_question")
