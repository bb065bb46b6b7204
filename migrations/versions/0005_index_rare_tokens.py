"""Index rare tokens"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # Both start empty: reading every post here would hold the write lock for too long.
    op.create_table(
        "question_tokens",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("tokens", sa.Text(), nullable=False),
        sa.Column("codes", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("site", "question_id", name="pk_question_tokens"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "token_holders",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("question_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint(
            "site", "token", "created_at", "question_id", name="pk_token_holders"
        ),
        sqlite_with_rowid=False,
    )
