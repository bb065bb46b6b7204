"""Remember the announced target"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# Known only where the question has not been matched again since its message.
_FILL = """
UPDATE outbox SET target_id = (
    SELECT s.target_id FROM suggestions s
    JOIN questions q ON q.site = s.site AND q.id = s.question_id
    JOIN matches m ON m.id = q.match_id
    WHERE s.site = outbox.site AND s.question_id = outbox.question_id AND s.rank = 1
    AND m.matched_at <= outbox.changed_at
)
WHERE state IN ('sending', 'sent')
"""


def upgrade() -> None:
    op.add_column("outbox", sa.Column("target_id", sa.Integer(), nullable=True))
    op.create_index("outbox_by_change", "outbox", ["destination", "changed_at"])
    op.execute(_FILL)
