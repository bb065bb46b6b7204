"""What a language model said about pairs."""

from sqlalchemy import Column, Double, Integer, Table, Text

from bot.store.tables.keys import id_key, metadata, site_key

# Also the cache: its key is all that decides whether a pair must be asked about again.
opinions = Table(
    "opinions",
    metadata,
    site_key(),
    id_key("question_id"),
    id_key("target_id"),
    Column("question_hash", Text, primary_key=True),
    Column("target_hash", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    id_key("prompt"),
    # Both are null while every try has failed.
    Column("relation", Text),
    Column("reason", Text),
    Column("tries", Integer, nullable=False),
    Column("asked_at", Double, nullable=False),
)
