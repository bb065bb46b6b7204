"""The schema. A change here needs a new revision in `migrations/versions`."""

from bot.store.tables.content import (
    answer_links,
    answers,
    cursors,
    links,
    question_tokens,
    questions,
    rechecks,
    sites,
    spans,
    token_holders,
    vectors,
)
from bot.store.tables.keys import metadata
from bot.store.tables.listing import (
    canonical_lists,
    former_lists,
    list_entries,
    trigger_keys,
    wanted_questions,
)
from bot.store.tables.matching import matches, suggestions
from bot.store.tables.operating import memos, opt_ins, outbox, samples
from bot.store.tables.opining import opinions
from bot.store.tables.proposing import proposals
from bot.store.tables.reviewing import (
    decisions,
    personal_tokens,
    queue_entries,
    sign_ins,
    site_writes,
    stale_targets,
    target_rules,
    verdicts,
)

__all__ = [
    "answer_links",
    "answers",
    "canonical_lists",
    "cursors",
    "decisions",
    "former_lists",
    "links",
    "list_entries",
    "matches",
    "memos",
    "metadata",
    "opinions",
    "opt_ins",
    "outbox",
    "personal_tokens",
    "proposals",
    "question_tokens",
    "questions",
    "queue_entries",
    "rechecks",
    "samples",
    "sign_ins",
    "site_writes",
    "sites",
    "spans",
    "stale_targets",
    "suggestions",
    "target_rules",
    "token_holders",
    "trigger_keys",
    "vectors",
    "verdicts",
    "wanted_questions",
]
