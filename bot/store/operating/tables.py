"""Who is signed in or wants pings, what was sent to a site, and what must outlive a restart."""

from sqlalchemy import (
    JSON,
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
)

from bot.store.engine.keys import id_key, metadata

# Who in each chat room wants to be pinged for a tag.
opt_ins = Table(
    "opt_ins",
    metadata,
    Column("room", Text, primary_key=True),
    Column("tag", Text, primary_key=True),
    id_key("user_id"),
    Index("opt_ins_by_user", "room", "user_id"),
)

# What must outlive a restart but belongs to no site's content: backoffs, quota, filters.
memos = Table(
    "memos",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", JSON, nullable=False),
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
