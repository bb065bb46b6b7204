"""Log what people do with audits, and let the report count closures from one index"""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.create_table(
        "audit_steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("line", sa.Double(), nullable=True),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("reviewer_name", sa.Text(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit_steps"),
    )
    op.add_column(
        "queue_entries",
        sa.Column("hindsight", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.execute(
        "UPDATE queue_entries SET hindsight = true WHERE (site, question_id) IN ("
        "SELECT m.site, m.question_id FROM matches m JOIN questions q "
        "ON q.site = m.site AND q.id = m.question_id AND q.match_id = m.id WHERE m.hindsight)"
    )
    has_outcome = sa.column("outcome").is_not(None)
    op.create_index(
        "queue_outcomes",
        "queue_entries",
        ["site", "asked_at", "outcome", "hindsight", "flagged", "flagged_at"],
        sqlite_where=has_outcome,
        postgresql_where=has_outcome,
    )
