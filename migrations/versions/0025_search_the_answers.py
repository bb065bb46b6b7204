"""Keep vectors for answers' passages, and the answer that each suggestion names"""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.add_column(
        "answers", sa.Column("revision", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.create_index("answers_by_revision", "answers", ["site", "revision", "id"])
    op.create_table(
        "answer_vectors",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("answer_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("made_from", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("passages", sa.Integer(), nullable=False),
        sa.Column("vectors", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("site", "answer_id", "encoder", name="pk_answer_vectors"),
    )
    op.create_index(
        "answer_vectors_by_revision", "answer_vectors", ["site", "encoder", "revision", "passages"]
    )
    op.add_column("suggestions", sa.Column("answer_id", sa.Integer()))
