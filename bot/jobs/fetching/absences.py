"""Tells a deleted question from one that a faulty reply left out. To the API, they look alike."""

from collections.abc import Collection, Sequence

from bot.domain import HOUR
from bot.jobs.fetching.storing import store_page
from bot.stackexchange.api.site_api import PAGE_SIZE, Api, Page
from bot.stackexchange.api.throttle import ApiUnavailable
from bot.store.content import posts, rechecks, to_fetch
from bot.store.engine.database import Database
from bot.store.review import changed_targets

_MOST_WITNESSES = 5
_ATTEMPTS = 3


def settle_missing(
    database: Database, api: Api, site: str, missing: Collection[int], replies: Sequence[Page]
) -> list[Page]:
    """Asks again for what the replies lack, and returns the pages that this brought.

    A witness is a question that the site has just shown. It goes into the new request, and a reply
    that lacks it proves nothing. Raises `ApiUnavailable` if any question is left in doubt.
    """
    now = replies[-1].site_time
    with database.read() as connection:
        known = {
            id_ for id_, one in posts.by_id(connection, site, missing).items() if one.deleted_at
        }
    _mark_gone(database, site, known, now)
    if not (suspects := sorted(set(missing) - known)):
        return []
    with database.write() as connection:
        rechecks.note_missing(connection, site, suspects, now, confirmed=False)
    witnesses = [page.units[0].question.id for page in replies if page.units][:_MOST_WITNESSES]
    witnesses = witnesses or api.last_active(site)
    pages: list[Page] = []
    room = PAGE_SIZE - len(witnesses)
    for start in range(0, len(suspects), room):
        pages += _confirm(database, api, site, set(suspects[start : start + room]), set(witnesses))
    return pages


def _confirm(
    database: Database, api: Api, site: str, suspects: set[int], witnesses: set[int]
) -> list[Page]:
    pages = []
    for _ in range(_ATTEMPTS):
        # Backwards, so that the API's cache can't answer, and a reply cut short loses a witness.
        page = api.by_id(site, sorted(suspects | witnesses), backwards=True)
        pages.append(page)
        with database.write() as connection:
            store_page(connection, site, page)
        # One that turns up shows that replies are faulty just now, so the rest get another try.
        is_sound = witnesses <= page.ids and not suspects & page.ids
        if not (suspects := suspects - page.ids):
            return pages
        if is_sound and (witnesses or _are_long_missing(database, site, suspects, page.site_time)):
            _mark_gone(database, site, suspects, page.site_time)
            return pages
    raise ApiUnavailable(
        f"The API's replies are leaving out questions of {site}, so it is not known whether "
        f"question {min(suspects)} is deleted. Try later."
    )


def _are_long_missing(database: Database, site: str, ids: set[int], now: int) -> bool:
    """Where the site shows no question at all, only time can tell."""
    with database.read() as connection:
        missing_since = rechecks.missing_since(connection, site, ids)
    return all(now - since >= HOUR for since in missing_since.values())


def _mark_gone(database: Database, site: str, ids: set[int], now: int) -> None:
    if ids:
        with database.write() as connection:
            posts.mark_deleted(connection, site, ids, now)
            rechecks.note_missing(connection, site, ids, now, confirmed=True)
            to_fetch.clear(connection, site, ids)
            changed_targets.refresh(connection, site, ids)
