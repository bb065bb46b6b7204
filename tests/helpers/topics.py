"""Topics that are grouped from stored matches, with no model."""

from bot.services.topics.regrouping import regroup
from bot.services.topics.topic import list_topics
from tests.helpers.sites import SITE


def two_topics(app, ask):
    """Questions 10, 11 and 12 under 1, in the tag apt, and 20 under 2."""
    for id_, target, tag in ((10, 1, "apt"), (11, 1, "apt"), (12, 1, "apt"), (20, 2, "grub")):
        ask(id_, 1 - id_ / 100, (target,), days_ago=50, tags=(tag,), match={"live": False})
    regroup(app, SITE)


def stored_topics(database, site=SITE):
    """Each canonical's members."""
    with database.read() as connection:
        return {one.id: sorted(m.id for m in one.members) for one in list_topics(connection, site)}
