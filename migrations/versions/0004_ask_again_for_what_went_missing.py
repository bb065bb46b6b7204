"""Ask again for what went missing, and keep links to answers"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_LINKS_TO_A_POST = " OR ".join(
    f"body LIKE '%<a href=%/{path}/%'" for path in ("questions", "q", "answers", "a", "posts")
)
# Until now one faulty reply could delete a question, or the links to an original that was not
# stored yet, and links to answers were not read. These may have been harmed, the worst first.
_TO_READ_AGAIN = (
    "SELECT site, id FROM questions WHERE deleted_at IS NOT NULL",
    # Its best target has come back, but its place in the queue has not.
    """
    SELECT e.site, e.question_id AS id FROM queue_entries e
    JOIN suggestions s ON s.site = e.site AND s.question_id = e.question_id
    JOIN questions target ON target.site = s.site AND target.id = s.target_id
    WHERE (e.rank IS NULL OR s.rank < e.rank) AND target.deleted_at IS NULL
    """,
    """
    SELECT site, id FROM questions q WHERE NOT imported AND closed_at IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM links WHERE site = q.site AND source_id = q.id AND kind = 'duplicate'
    )
    """,
    f"""
    SELECT site, id FROM questions q WHERE NOT imported AND ({_LINKS_TO_A_POST} OR EXISTS (
        SELECT 1 FROM answers WHERE site = q.site AND question_id = q.id AND ({_LINKS_TO_A_POST})
    ))
    """,
)


def upgrade() -> None:
    op.create_table(
        "rechecks",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("missing_since", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("site", "question_id", name="pk_rechecks"),
    )
    op.create_index("rechecks_by_due", "rechecks", ["site", "due_at"])
    op.create_table(
        "answer_links",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("answer_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("source_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("site", "answer_id", "source_id", name="pk_answer_links"),
    )
    for due_at, harmed in enumerate(_TO_READ_AGAIN, start=1):
        op.execute(
            f"INSERT INTO rechecks (site, question_id, due_at) SELECT site, id, {due_at} "
            f"FROM ({harmed}) AS harmed WHERE true ON CONFLICT DO NOTHING"
        )
