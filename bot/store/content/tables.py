"""What the sites hold, how much of it is stored, and the lists of its canonical questions."""

from collections.abc import Collection

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    and_,
    false,
    or_,
    true,
)

from bot.domain import Span
from bot.store.engine.keys import id_key, metadata, partial_index, site_key

sites = Table(
    "sites",
    metadata,
    Column("name", Text, primary_key=True),
    # Random, so that an index snapshot is never applied to another database.
    Column("uid", Text, nullable=False),
    # Raised by each change to texts or vectors. Readers catch up from the last one they saw.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    # How many questions the site has, stored or not, and when they were counted.
    Column("size", Integer),
    Column("sized_at", Double),
    # The real time of the last whole poll, and the site's time then.
    Column("polled_at", Double),
    Column("polled_site_time", BigInteger),
    Column("model", Text),
)

questions = Table(
    "questions",
    metadata,
    site_key(),
    id_key("id"),
    Column("created_at", BigInteger, nullable=False),
    Column("edited_at", BigInteger),
    Column("closed_at", BigInteger),
    Column("deleted_at", BigInteger),
    # The site's time in the dump or reply that this row is from. Older news never overwrites it.
    Column("seen_at", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("imported", Boolean, nullable=False),
    Column("live", Boolean, nullable=False, server_default=false()),
    Column("text_hash", Text, nullable=False),
    # The text that was last matched by anything, and by the daemon.
    Column("matched_hash", Text),
    Column("live_hash", Text),
    Column("match_id", Integer),
    # By that match.
    Column("flagged", Boolean, nullable=False, server_default=false()),
    Column("score", Integer, nullable=False),
    Column("views", Integer, nullable=False, server_default="0"),
    Column("accepted_answer_id", Integer),
    Column("author", Text),
    Column("author_id", Integer),
    Column("license", Text),
    Column("tags", Text, nullable=False),  # |one|two|
    Column("title", Text, nullable=False),
    # Last, so that SQLite can read the other columns without following a long body's pages.
    Column("body", Text, nullable=False),
    Index("questions_by_date", "site", "created_at", "id", "deleted_at"),
    Index("questions_by_revision", "site", "revision", "id"),
    Index("questions_by_live", "site", "live", "created_at"),
)
AWAITS_MATCHING = and_(
    questions.c.live,
    questions.c.deleted_at.is_(None),
    questions.c.text_hash.is_distinct_from(questions.c.live_hash),
)
IS_WATCHED = and_(
    questions.c.live, questions.c.closed_at.is_(None), questions.c.deleted_at.is_(None)
)
partial_index(
    "questions_to_match", *questions.c["site", "live", "created_at"], where=AWAITS_MATCHING
)
partial_index(
    "questions_to_reread", *questions.c["site", "live", "flagged", "seen_at"], where=IS_WATCHED
)

answers = Table(
    "answers",
    metadata,
    site_key(),
    id_key("id"),
    Column("question_id", Integer, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    Column("score", Integer, nullable=False),
    Column("author", Text),
    Column("author_id", Integer),
    Column("license", Text),
    Column("body", Text, nullable=False),
    # The site's revision when its text was stored.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Index("answers_by_question", "site", "question_id", "created_at"),
    Index("answers_by_revision", "site", "revision", "id"),
)

links = Table(
    "links",
    metadata,
    site_key(),
    id_key("source_id"),
    id_key("target_id"),
    Column("kind", Text, primary_key=True),
    Column("created_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    Index("links_by_source", "site", "source_id", "created_at", "target_id", "kind"),
    Index("links_by_target", "site", "target_id", "kind", "created_at", "source_id"),
)

# Links to answers that are not stored yet, so whose questions are unknown.
answer_links = Table(
    "answer_links",
    metadata,
    site_key(),
    id_key("answer_id"),
    id_key("source_id"),
    Column("created_at", BigInteger, nullable=False),
)

# Questions to ask the API for again. A row goes when its question arrives.
rechecks = Table(
    "rechecks",
    metadata,
    site_key(),
    id_key("question_id"),
    # In the site's time. Null once the question has been missing for too long to expect it back.
    Column("due_at", BigInteger),
    Column("missing_since", BigInteger),
    Index("rechecks_by_due", "site", "due_at"),
)

vectors = Table(
    "vectors",
    metadata,
    site_key(),
    Column("encoder", Text, primary_key=True),
    id_key("question_id"),
    Column("text_hash", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    # Both are null once the question is deleted, which tells each index to drop it.
    Column("vector", LargeBinary),
    Column("title_vector", LargeBinary),
    Index("vectors_by_revision", "site", "encoder", "revision", "text_hash"),
    Index("vectors_by_question", "site", "question_id"),
)

answer_vectors = Table(
    "answer_vectors",
    metadata,
    site_key(),
    id_key("answer_id"),
    Column("encoder", Text, primary_key=True),
    Column("created_at", BigInteger, nullable=False),
    # The answer's own revision, and the site's when this row was written.
    Column("made_from", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    # There are none once the answer is deleted, which tells each index to drop it.
    Column("passages", Integer, nullable=False),
    Column("vectors", LargeBinary, nullable=False),
    Index("answer_vectors_by_revision", "site", "encoder", "revision", "passages"),
)

# The rare tokens of each question that has had a vector. Both lists are separated by spaces.
question_tokens = Table(
    "question_tokens",
    metadata,
    site_key(),
    id_key("question_id"),
    Column("tokens", Text, nullable=False),
    Column("codes", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The same the other way round: each token's questions, in order of date. A token that begins with
# `answer:` has answers for its holders.
token_holders = Table(
    "token_holders",
    metadata,
    site_key(),
    Column("token", Text, primary_key=True),
    Column("created_at", BigInteger, primary_key=True, autoincrement=False),
    id_key("question_id"),
    sqlite_with_rowid=False,
)

# Dates for which every question is stored: every one with `tag`, or all where `tag` is empty.
spans = Table(
    "spans",
    metadata,
    site_key(),
    Column("tag", Text, primary_key=True),
    Column("since", BigInteger, primary_key=True, autoincrement=False),
    Column("until", BigInteger, nullable=False),
)

# How far polling, and each stage of filling the history, has come.
cursors = Table(
    "cursors",
    metadata,
    site_key(),
    Column("tag", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
)


# For questions that are looked up by their ids. If the index by date held every column that the
# query names, SQLite would read the whole site from that. `seen_at` is there to prevent it.
IS_NOT_DELETED = and_(questions.c.deleted_at.is_(None), questions.c.seen_at >= 0)
IS_OPEN = and_(questions.c.closed_at.is_(None), questions.c.deleted_at.is_(None))


def tagged(tags: Collection[str]) -> ColumnElement[bool]:
    """Questions with any of the tags, or all questions when there are none."""
    tests = [questions.c.tags.contains(f"|{tag}|", autoescape=True) for tag in tags]
    return or_(*tests) if tests else true()


def asked_in(site: str, span: Span, tags: Collection[str] = ()) -> ColumnElement[bool]:
    return and_(
        questions.c.site == site,
        questions.c.created_at >= span.since,
        questions.c.created_at < span.until,
        questions.c.deleted_at.is_(None),
        tagged(tags),
    )


canonical_lists = Table(
    "canonical_lists",
    metadata,
    site_key(),
    Column("name", Text, primary_key=True),
    # The name of its file, or its address.
    Column("source", Text, nullable=False),
    Column("imported_by", Text, nullable=False),
    Column("imported_at", Double, nullable=False),
)

# Pins and blocks are the entries of the lists that `TargetRule` names.
list_entries = Table(
    "list_entries",
    metadata,
    site_key(),
    Column("list_name", Text, primary_key=True),
    id_key("question_id"),
    Column("position", Integer, nullable=False),
    Column("triggers", JSON, nullable=False),
    Column("not_for", JSON, nullable=False, server_default="[]"),
    Column("note", Text, nullable=False, server_default=""),
    Index("list_entries_by_question", "site", "question_id", "list_name"),
)

# The lists that one removal or import took away, so that they can be brought back.
former_lists = Table(
    "former_lists",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    # The first one's name, how many there were, and how many questions they had.
    Column("name", Text, nullable=False),
    Column("lists", Integer, nullable=False),
    Column("questions", Integer, nullable=False),
    Column("taken_by", Text, nullable=False),
    Column("taken_at", Double, nullable=False),
    # Each one's row of `canonical_lists`, with its `entries`.
    Column("content", JSON, nullable=False),
    Index("former_lists_by_site", "site", "id"),
    # An old page's button must never name a newer row.
    sqlite_autoincrement=True,
)

# Leads from a word to the entries that have a trigger phrase filed under it.
trigger_keys = Table(
    "trigger_keys",
    metadata,
    site_key(),
    Column("list_name", Text, primary_key=True),
    id_key("question_id"),
    id_key("key"),
    Index("trigger_keys_by_key", "site", "key", "list_name", "question_id"),
)

# Questions that a list or a CSV names. A row goes when its question arrives or proves deleted.
wanted_questions = Table(
    "wanted_questions",
    metadata,
    site_key(),
    id_key("question_id"),
    Column("priority", Integer, nullable=False),
    Index("wanted_by_priority", "site", "priority", "question_id"),
)
