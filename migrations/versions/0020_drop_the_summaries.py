"""Drop the tables that summed up others, since an index answers each of their questions in time"""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

_DROPPED = (
    *("tallies", "closure_counts", "queue_places"),
    *("cleanup_groups", "flagging_days", "passed_over"),
)


def upgrade() -> None:
    for table in _DROPPED:
        op.drop_table(table)
    op.drop_index("queue_by_date", "queue_entries")
    view, order = ["site", "live", "state", "flagged"], ["chance", "confidence", "question_id"]
    filters = ["target_id", "relation", "asked_at", "tags"]
    op.create_index("queue_by_chance", "queue_entries", [*view, *order, *filters])
    displaced = sa.column("rank").is_distinct_from(sa.literal_column("1"))
    op.create_index(
        "queue_displaced",
        "queue_entries",
        ["site", "question_id", "rank"],
        sqlite_where=displaced,
        postgresql_where=displaced,
    )
