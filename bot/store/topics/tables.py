"""The groups of questions that ask one thing."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, Table, Text

from bot.store.engine.keys import id_key, metadata, site_key

# A row for each question of a topic. A canonical's names itself.
topic_members = Table(
    "topic_members",
    metadata,
    site_key(),
    id_key("question_id"),
    # Null where a curator has taken the question out.
    Column("canonical_id", Integer),
    # Of `duplicate`, against the canonical.
    Column("chance", Double),
    Column("is_estimate", Boolean, nullable=False),
    # By a curator, so no grouping moves it.
    Column("is_placed", Boolean, nullable=False),
    Index("topic_members_by_canonical", "site", "canonical_id"),
)

# What lists of topics are ordered and filtered by, and all that they show of a large one.
topics = Table(
    "topics",
    metadata,
    site_key(),
    id_key("canonical_id"),
    Column("gain", Double, nullable=False),
    Column("size", Integer, nullable=False),
    Column("waiting", Integer, nullable=False),
    Column("lacks", Text, nullable=False),  # |one|two|
    Column("tags", Text, nullable=False),  # likewise, of all its questions
    Column("reasons", JSON, nullable=False),
    Column("first_member_ids", JSON, nullable=False),
    Index("topics_by_gain", "site", "gain", "size", "canonical_id"),
)
