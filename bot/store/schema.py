"""Every table. A change to one needs a new revision in `migrations/versions`."""

# Each folder's tables enter `metadata` as they are imported.
import bot.store.content.tables
import bot.store.operating.tables
import bot.store.review.tables
import bot.store.topics.tables  # noqa: F401
from bot.store.engine.keys import metadata as metadata
