"""Add the review queue"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# Enters each question that is already matched, under its best usable target.
_FILL = """
INSERT INTO queue_entries (
    site, question_id, live, state, flagged, asked_at, tags,
    target_id, rank, relation, confidence, outcome
)
SELECT
    q.site, q.id, q.live,
    CASE
        WHEN q.deleted_at IS NOT NULL THEN 'deleted'
        WHEN q.closed_at IS NOT NULL THEN 'closed'
        WHEN EXISTS (
            SELECT 1 FROM verdicts v WHERE v.site = q.site AND v.question_id = q.id
            AND (v.verdict = 'duplicate' OR v.target_id = s.target_id)
        ) THEN 'judged'
        ELSE 'waiting'
    END,
    coalesce(s.flagged AND s.rank = 1, false), q.created_at, q.tags,
    s.target_id, s.rank, s.relation, coalesce(s.confidence, 0),
    CASE
        WHEN q.deleted_at IS NULL AND q.closed_at IS NULL THEN NULL
        WHEN EXISTS (
            SELECT 1 FROM links l WHERE l.site = q.site AND l.source_id = q.id
            AND l.kind = 'duplicate' AND l.target_id = s.target_id
        ) THEN 'right'
        WHEN EXISTS (
            SELECT 1 FROM links l WHERE l.site = q.site AND l.source_id = q.id
            AND l.kind = 'duplicate'
        ) THEN 'other original'
        WHEN q.deleted_at IS NOT NULL THEN 'deleted'
        ELSE 'other reason'
    END
FROM questions q
JOIN matches m ON m.id = q.match_id
LEFT JOIN suggestions s ON s.site = q.site AND s.question_id = q.id AND s.rank = (
    SELECT min(u.rank) FROM suggestions u WHERE u.site = q.site AND u.question_id = q.id
    AND NOT EXISTS (
        SELECT 1 FROM questions t
        WHERE t.site = u.site AND t.id = u.target_id AND t.deleted_at IS NOT NULL
    )
    AND NOT EXISTS (
        SELECT 1 FROM target_rules r
        WHERE r.site = u.site AND r.question_id = u.target_id AND r.rule = 'blocked'
    )
)
"""
_MOVE_TO_CLEANUP = """
UPDATE queue_entries SET live = false WHERE flagged AND state = 'waiting' AND EXISTS (
    SELECT 1 FROM questions q JOIN matches m ON m.id = q.match_id
    WHERE q.site = queue_entries.site AND q.id = queue_entries.question_id AND m.hindsight
)
"""


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("replaced", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("reviewer_name", sa.Text(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("undone_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_decisions")),
    )
    with op.batch_alter_table("decisions", schema=None) as batch_op:
        batch_op.create_index("decisions_by_question", ["site", "question_id"], unique=False)
        batch_op.create_index("decisions_by_reviewer", ["reviewer", "id"], unique=False)

    op.create_table(
        "queue_entries",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("live", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("asked_at", sa.BigInteger(), nullable=False),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=True),
        sa.Column("rank", sa.Integer(), nullable=True),
        sa.Column("relation", sa.Text(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("flagged_at", sa.BigInteger(), nullable=True),
        sa.Column("flagged_target_id", sa.Integer(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("claimed_by", sa.Text(), nullable=True),
        sa.Column("claimed_until", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("site", "question_id", name=op.f("pk_queue_entries")),
    )
    with op.batch_alter_table("queue_entries", schema=None) as batch_op:
        batch_op.create_index("queue_by_claim", ["claimed_by"], unique=False)
        batch_op.create_index(
            "queue_by_confidence",
            [
                "live",
                "state",
                "flagged",
                "confidence",
                "question_id",
                "site",
                "relation",
                "asked_at",
                "tags",
            ],
            unique=False,
        )
        batch_op.create_index("queue_by_flagging", ["site", "flagged_at"], unique=False)
        batch_op.create_index("queue_by_target", ["site", "target_id"], unique=False)

    op.create_table(
        "samples",
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("queue", sa.Integer(), nullable=False),
        sa.Column("quota", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("site", "at", name=op.f("pk_samples")),
    )
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("profiles", sa.JSON(), nullable=False),
        sa.Column("sealed_token", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_ins")),
    )
    op.create_table(
        "site_writes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("question_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=True),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("reviewer_name", sa.Text(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_site_writes")),
    )
    with op.batch_alter_table("site_writes", schema=None) as batch_op:
        batch_op.create_index("site_writes_by_question", ["site", "question_id"], unique=False)
        batch_op.create_index("site_writes_by_reviewer", ["reviewer", "made_at"], unique=False)

    with op.batch_alter_table("verdicts", schema=None) as batch_op:
        batch_op.add_column(sa.Column("text_hash", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("shown", sa.JSON(none_as_null=True), nullable=True))

    op.execute(_FILL)
    op.execute(_MOVE_TO_CLEANUP)
