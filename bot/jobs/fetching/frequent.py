"""Fetches what a site itself points to most: its tags' FAQs, and their wikis' links."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from bot.domain import Key
from bot.jobs.fetching.plan import Plan
from bot.sites import post_in_url, question_in_url
from bot.stackexchange.api.site_api import MOST_WIKIS, PAGE_SIZE, Api, Page
from bot.store.content import posts, progress
from bot.store.engine.database import Database
from bot.store.operating.key_values import KeyValueStore

# A scope's cursor counts the pages that it has had. A tag's own names its next page, or is 0.
_PAGES, _NEXT_PAGE, _WIKI = "faq pages", "next faq page", "wiki"


def faq_pages_left(connection: Connection, plan: Plan, scope: str) -> int:
    if progress.cursor(connection, plan.site, scope, _NEXT_PAGE) == 0:
        return 0
    return max(0, plan.faq_pages - (progress.cursor(connection, plan.site, scope, _PAGES) or 0))


def fetch_faq(database: Database, api: Api, plan: Plan, scope: str) -> Iterator[Page]:
    """Only a tag has a FAQ. So for a whole site, its largest tags share the pages by their size."""
    site = plan.site
    with database.read() as connection:
        if not (left := faq_pages_left(connection, plan, scope)):
            return
    sizes = _tags_of(database, api, site, scope)
    with database.read() as connection:
        stored = {tag: progress.cursor(connection, site, tag, _NEXT_PAGE) for tag in sizes}
    numbers = {tag: number or 1 for tag, number in stored.items() if number != 0}
    while left and numbers:
        tag = max(numbers, key=lambda one: sizes[one] / numbers[one])
        page = api.faq(site, tag, numbers.pop(tag))
        if page.resume_at:
            numbers[tag] = page.resume_at
        left -= 1
        with database.write() as connection:
            if plan.store(connection, page):
                progress.set_cursor(connection, site, tag, _NEXT_PAGE, page.resume_at or 0)
                progress.set_cursor(connection, site, scope, _PAGES, plan.faq_pages - left)
        yield page
    if not numbers:
        with database.write() as connection:
            progress.set_cursor(connection, site, scope, _NEXT_PAGE, 0)


def fetch_wiki_links(database: Database, api: Api, plan: Plan, scope: str) -> Iterator[Page]:
    """Whatever their tags. After a stop, it asks only for those that are still not stored."""
    site = plan.site
    with database.read() as connection:
        if not plan.faq_pages or progress.cursor(connection, site, scope, _WIKI):
            return
    tags = list(_tags_of(database, api, site, scope))[:MOST_WIKIS]
    linked = _questions_at(api, site, api.wiki_addresses(site, tags) if tags else [])
    with database.read() as connection:
        ids = sorted(linked - posts.by_id(connection, site, linked).keys())
    for start in range(0, len(ids), PAGE_SIZE):
        page = api.by_id(site, ids[start : start + PAGE_SIZE])
        with database.write() as connection:
            plan.store(connection, page)
        yield page
    with database.write() as connection:
        progress.set_cursor(connection, site, scope, _WIKI, 1)


def _tags_of(database: Database, api: Api, site: str, scope: str) -> dict[str, int]:
    """With their sizes, the largest first."""
    if scope != progress.WHOLE_SITE:
        return {scope: 1}
    store, key = KeyValueStore(database), Key[list[tuple[str, int]]](f"popular tags {site}")
    if (tags := store.get(key)) is None:
        store.put(key, tags := list(api.popular_tags(site).items()))
    return dict(tags)


def _questions_at(api: Api, site: str, addresses: Sequence[str]) -> set[int]:
    questions = {id_ for one in addresses if (id_ := question_in_url(site, one))}
    answers = sorted({id_ for one in addresses if (id_ := post_in_url(site, one))} - questions)
    for start in range(0, len(answers), PAGE_SIZE):
        questions.update(api.questions_of(site, answers[start : start + PAGE_SIZE]).values())
    return questions
