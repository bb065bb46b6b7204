"""Keep topics, and each question's views"""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("questions", sa.Column("views", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "topic_members",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("canonical_id", sa.Integer()),
        sa.Column("chance", sa.Double()),
        sa.Column("is_estimate", sa.Boolean(), nullable=False),
        sa.Column("is_placed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("site", "question_id", name="pk_topic_members"),
    )
    op.create_index("topic_members_by_canonical", "topic_members", ["site", "canonical_id"])
    op.create_table(
        "topics",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("canonical_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("gain", sa.Double(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("waiting", sa.Integer(), nullable=False),
        sa.Column("lacks", sa.Text(), nullable=False),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("reasons", sa.JSON(), nullable=False),
        sa.Column("first_member_ids", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("site", "canonical_id", name="pk_topics"),
    )
    op.create_index("topics_by_gain", "topics", ["site", "gain", "size", "canonical_id"])
