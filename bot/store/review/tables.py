"""What the matcher found, what people are shown, and what they decide."""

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
    UniqueConstraint,
    and_,
    false,
    literal_column,
)

from bot.domain import Relation
from bot.store.content.tables import questions
from bot.store.engine.keys import id_key, metadata, partial_index, site_key

# One row each time a question is matched, so "nothing found" differs from "not matched yet".
matches = Table(
    "matches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("question_id", Integer, nullable=False),
    Column("text_hash", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("as_of", BigInteger, nullable=False),
    Column("matched_at", Double, nullable=False),
    Column("hindsight", Boolean, nullable=False),
    Column("calibrated", Boolean, nullable=False),
    Column("searched_share", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("error", Text),
    Column("rule", Text),
    Column("judge", Text),
    Column("own_views", JSON(none_as_null=True)),
)
partial_index("matches_failed", matches.c.site, where=matches.c.error.is_not(None))

suggestions = Table(
    "suggestions",
    metadata,
    site_key(),
    id_key("question_id"),
    id_key("rank"),
    Column("target_id", Integer, nullable=False),
    Column("relation", Text, nullable=False),
    *(Column(f"p_{relation}", Double, nullable=False) for relation in Relation),
    Column("confidence", Double, nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("target_answered", Boolean, nullable=False),
    Column("target_original_id", Integer),
    Column("judged_by", Text, nullable=False, server_default="classifier"),
    # As JSON: a kind, the question's words and the target's for each. Null if there are none.
    Column("differences", Text),
    Column("answer_id", Integer),
)


SUGGESTED_FOR_QUESTION = and_(
    suggestions.c.site == questions.c.site, suggestions.c.question_id == questions.c.id
)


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
    Index("verdicts_by_target", "site", "target_id"),
    Index("verdicts_by_date", "site", "given_at"),
)

# A row for each matched question. It repeats what the queue is filtered and ordered by, so that
# an index answers each view.
queue_entries = Table(
    "queue_entries",
    metadata,
    site_key(),
    id_key("question_id"),
    # False for backfilled results, which only their topics show.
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
    # Its match's.
    Column("hindsight", Boolean, nullable=False, server_default=false()),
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
HAS_OUTCOME = queue_entries.c.outcome.is_not(None)
partial_index(
    "queue_outcomes",
    *queue_entries.c["site", "asked_at", "outcome", "hindsight", "flagged", "flagged_at"],
    where=HAS_OUTCOME,
)

# Targets that were blocked, deleted or brought back, and whose entries have not all followed yet.
stale_targets = Table(
    "stale_targets", metadata, site_key(), id_key("target_id"), sqlite_with_rowid=False
)

# Each verdict, skip and edit of a topic, so that it can be undone.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("question_id", Integer, nullable=False),
    # Both are null for a skip or an edit.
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
    Column("edit", JSON(none_as_null=True)),
    Index("decisions_by_reviewer", "reviewer", "id"),
    Index("decisions_by_question", "site", "question_id"),
    Index("decisions_by_site", "site", "id"),
)
IS_A_SKIP = and_(*(one.is_(None) for one in decisions.c["verdict", "edit", "undone_at"]))


outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("question_id", Integer, nullable=False),
    Column("destination", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("changed_at", Double, nullable=False),
    Column("message_id", BigInteger),
    Column("note", Text),
    # The target that the message named. Rematching may since have put another one first.
    Column("target_id", Integer),
    UniqueConstraint("site", "question_id", "destination"),
    Index("outbox_by_state", "state", "id"),
    Index("outbox_by_change", "destination", "changed_at"),
    Index("outbox_by_message", "message_id"),
)


# Apart from `links` and `suggestions`, since matching, training and the figures read those.
proposals = Table(
    "proposals",
    metadata,
    site_key(),
    id_key("question_id"),
    id_key("target_id"),
    Column("comment_id", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("author", Text),
    # The target has yet to be fetched, or the pair to be judged.
    Column("pending", Boolean, nullable=False),
    # How often the site was asked for the target, and did not show it.
    Column("misses", Integer, nullable=False),
    Column("judgement", JSON(none_as_null=True)),
    Index("proposals_by_pending", "site", "pending", "created_at"),
)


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


audits = Table(
    "audits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    # The version whose chances it tests.
    Column("model", Text, nullable=False),
    Column("reviewer", Text, nullable=False),
    # The questions that it draws from, newest first: an id, a date, a target and a chance for each.
    Column("offers", JSON, nullable=False),
    # How many of those it has had to match itself.
    Column("matched", Integer, nullable=False),
    # In the site's time, like the periods of the report.
    Column("finished_at", BigInteger),
    # Once its advice is taken: how far the site's line then lies from the version's, in log-odds.
    Column("shift", Double),
    Column("undone", Boolean, nullable=False),
    Index("audits_by_site", "site", "id"),
    # An old page's button must never name a newer row.
    sqlite_autoincrement=True,
)

# Apart from `verdicts`: an audit takes nothing off the queue, and trains nothing.
audited_pairs = Table(
    "audited_pairs",
    metadata,
    id_key("audit_id"),
    id_key("place"),
    Column("question_id", Integer, nullable=False),
    Column("target_id", Integer, nullable=False),
    Column("chance", Double, nullable=False),
    # Whether the bot alone made it a likely duplicate, at the line of that time.
    Column("flagged", Boolean, nullable=False),
    # A verdict, or that the reviewer could not tell.
    Column("answer", Text),
    # The language model that read it, and whether it is a likely duplicate with that one's word.
    Column("judge", Text),
    Column("flagged_by_judge", Boolean),
)

# Who finished, abandoned or undid an audit, or took its advice. It outlasts an abandoned one.
audit_steps = Table(
    "audit_steps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("kind", Text, nullable=False),
    # Where taking the advice put the site's line.
    Column("line", Double),
    Column("reviewer", Text, nullable=False),
    Column("reviewer_name", Text, nullable=False),
    Column("made_at", Double, nullable=False),
)
