"""Order the queue by the chance of duplicate"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_FILL = """
UPDATE queue_entries SET chance = COALESCE((
    SELECT s.p_duplicate FROM suggestions s
    WHERE s.site = queue_entries.site AND s.question_id = queue_entries.question_id
    AND s.rank = queue_entries.rank
), 0)
"""


def upgrade() -> None:
    op.add_column("matches", sa.Column("rule", sa.Text(), nullable=True))
    op.drop_index("queue_by_confidence", "queue_entries")
    op.add_column(
        "queue_entries", sa.Column("chance", sa.Double(), nullable=False, server_default="0")
    )
    op.execute(_FILL)
    order = ["live", "state", "flagged", "chance", "confidence", "question_id"]
    op.create_index(
        "queue_by_chance", "queue_entries", [*order, "site", "relation", "asked_at", "tags"]
    )
