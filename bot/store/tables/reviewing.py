"""What people are shown, and what they decide and do."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
    false,
    literal_column,
)

from bot.store.tables.keys import id_key, metadata, partial_index, site_key

verdicts = Table(
    "verdicts",
    metadata,
    site_key(),
    id_key("question_id"),
    id_key("target_id"),
    Column("verdict", Text, nullable=False),
    Column("given_by", Text, nullable=False),
    Column("given_at", BigInteger, nullable=False),
    # Set where the verdict took the question off the queue: its text then, and the targets shown.
    Column("text_hash", Text),
    Column("shown", JSON(none_as_null=True)),
    # When it was given, the question was one that `backfill` had matched.
    Column("on_old_question", Boolean, nullable=False, server_default=false()),
    Index("verdicts_by_target", "site", "target_id"),
    Index("verdicts_by_date", "site", "given_at"),
    Index("verdicts_by_kind", "site", "on_old_question", "given_at", "verdict"),
)

# Originals that the operator has pinned or blocked.
target_rules = Table(
    "target_rules",
    metadata,
    site_key(),
    id_key("question_id"),
    Column("rule", Text, nullable=False),
)

# A row for each matched question. It repeats what the queue is filtered and ordered by, so that
# an index answers each view.
queue_entries = Table(
    "queue_entries",
    metadata,
    site_key(),
    id_key("question_id"),
    # False for backfilled results, which the clean-up view shows.
    Column("live", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("asked_at", BigInteger, nullable=False),
    Column("tags", Text, nullable=False),
    # Of the best target that is neither blocked nor deleted, if there is one.
    Column("target_id", Integer),
    Column("rank", Integer),
    Column("relation", Text),
    Column("confidence", Double, nullable=False),
    # The first time that the daemon flagged it while it was open. No rematching changes these.
    Column("flagged_at", BigInteger),
    Column("flagged_target_id", Integer),
    Column("outcome", Text),
    Column("claimed_by", Text),
    Column("claimed_until", Double),
    # The best target's chance of `duplicate`.
    Column("chance", Double, nullable=False, server_default="0"),
    Index(
        "queue_by_chance",
        *("site", "live", "state", "flagged", "chance", "confidence", "question_id"),
        # So that a filter that lets few through need not fetch each row.
        *("target_id", "relation", "asked_at", "tags"),
    ),
    Index(
        "queue_by_target",
        *("site", "target_id", "live", "state", "flagged", "chance", "confidence", "question_id"),
    ),
    Index("queue_by_flagging", "site", "flagged_at"),
    Index("queue_by_claim", "claimed_by"),
)
# Its first suggestion is blocked or deleted, or it has none.
IS_DISPLACED = queue_entries.c.rank.is_distinct_from(literal_column("1"))
partial_index(
    "queue_displaced", *queue_entries.c["site", "question_id", "rank"], where=IS_DISPLACED
)

# Targets that were blocked, deleted or brought back, and whose entries have not all followed yet.
stale_targets = Table(
    "stale_targets", metadata, site_key(), id_key("target_id"), sqlite_with_rowid=False
)

# Each verdict and skip made on the pages, so that it can be undone.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("question_id", Integer, nullable=False),
    # Both are null for a skip.
    Column("target_id", Integer),
    Column("verdict", Text),
    # The row of `verdicts` that this one took the place of.
    Column("replaced", JSON(none_as_null=True)),
    Column("reviewer", Text, nullable=False),
    Column("reviewer_name", Text, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("undone_at", Double),
    # The rows of `verdicts` for the other originals that this one took the place of, by target.
    Column("withdrawn", JSON(none_as_null=True)),
    Index("decisions_by_reviewer", "reviewer", "id"),
    Index("decisions_by_question", "site", "question_id"),
    Index("decisions_by_site", "site", "id"),
)

# The audit log: each flag and comment, written before it is sent.
site_writes = Table(
    "site_writes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("question_id", Integer, nullable=False),
    Column("target_id", Integer),
    Column("kind", Text, nullable=False),
    Column("comment", Text),
    Column("reviewer", Text, nullable=False),
    Column("reviewer_name", Text, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("note", Text),
    Index("site_writes_by_reviewer", "reviewer", "made_at"),
    Index("site_writes_by_question", "site", "question_id"),
    Index("site_writes_by_site", "site", "id"),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    # A hash of the key in the browser's cookie. Only that key opens the token.
    Column("id", Text, primary_key=True),
    Column("profiles", JSON, nullable=False),
    Column("sealed_token", Text),
    Column("expires_at", Double, nullable=False),
)

# For the JSON API.
personal_tokens = Table(
    "personal_tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("used_at", Double),
    # Null for the operator's.
    Column("profiles", JSON(none_as_null=True)),
    Column("profiles_read_at", Double, nullable=False),
    Index("personal_tokens_by_owner", "owner"),
)
