"""The tags for which a person wants to be pinged in one chat room."""

from collections.abc import Collection
from itertools import islice

from bot.app import App
from bot.domain import END_OF_TIME
from bot.errors import UserError
from bot.jobs.matching.search_words import index_words
from bot.matching.search.terms import tag_token
from bot.store.content import rare_token_index
from bot.store.operating import chat

MOST_TAGS = 10


def unknown_tags(app: App, sites: Collection[str], tags: Collection[str]) -> list[str]:
    """Those that no stored question of these sites has, and that the settings don't watch."""
    unknown = list(tags)
    for site in sites:
        sum(islice(index_words(app.database, site), 1))  # A poll may just have brought the first.
        asked = [(tag_token(tag), END_OF_TIME, 0) for tag in unknown]
        with app.database.read() as connection:
            holders = dict(
                zip(unknown, rare_token_index.holders(connection, site, asked, 1), strict=True)
            )
        watched = app.settings.for_site(site).tags
        unknown = [tag for tag in unknown if not holders[tag] and tag not in watched]
    return unknown


def opt_in(app: App, room: str, user_id: int, tags: Collection[str]) -> list[str]:
    """Returns all of that person's tags. Anyone in the room may choose their own."""
    with app.database.write() as connection:
        if len({*chat.tags_of(connection, room, user_id), *tags}) > MOST_TAGS:
            raise UserError(f"You can opt in to {MOST_TAGS} tags. Opt out of one first.")
        chat.add_tags(connection, room, user_id, tags)
        return chat.tags_of(connection, room, user_id)


def opt_out(app: App, room: str, user_id: int, tags: Collection[str]) -> list[str]:
    """Of every tag, if none is given. Returns those that remain."""
    with app.database.write() as connection:
        chat.remove_tags(connection, room, user_id, tags or chat.tags_of(connection, room, user_id))
        return chat.tags_of(connection, room, user_id)
