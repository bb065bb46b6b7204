"""Stores a page from the API, with what follows from it for links and the queue."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.domain import LinkKind, Question
from bot.stackexchange.api.site_api import Page
from bot.store.content import answer_links, links, posts, rechecks, to_fetch
from bot.store.review import changed_targets, entries, matches, proposals


def store_page(connection: Connection, site: str, page: Page, polled: bool = False) -> None:
    ids = [unit.question.id for unit in page.units]
    before = posts.by_id(connection, site, ids)
    questions = [_with_body(unit.question, before.get(unit.question.id)) for unit in page.units]
    posts.save_questions(connection, site, questions, page.site_time, imported=False)
    answers = [answer for unit in page.units for answer in unit.answers]
    posts.save_answers(connection, site, answers, page.site_time)
    links.save(connection, site, page.links, page.site_time)
    answer_links.save(connection, site, page.answer_links, page.site_time)

    whole = [unit for unit in page.units if unit.question.id not in page.short_of_answers]
    shrunk = posts.drop_other_answers(connection, site, whole)
    # A closure that still stands has not lost its originals just because this reply names none.
    closed_as_before = {
        one.id
        for one in questions
        if one.closed_at and one.id in before and one.closed_at == before[one.id].closed_at
    }
    named = {link.source_id for link in page.links if link.kind is LinkKind.DUPLICATE}
    told = set(ids) - (closed_as_before - named)
    shrunk |= links.drop_other_closures(connection, site, told, page.links)
    rechecks.clear(connection, site, ids)
    to_fetch.clear(connection, site, ids)
    rechecks.add(connection, site, shrunk, page.site_time + rechecks.FIRST_PAUSE)

    entries.refresh(connection, site, ids)
    back = [one.id for one in before.values() if one.deleted_at is not None]
    changed_targets.refresh(connection, site, back)
    if polled:
        matches.enter_live_queue(connection, site, ids)
    proposals.save(connection, site, ids, page.proposals)


def _with_body(read: Question, stored: Question | None) -> Question:
    """No site accepts an empty body, so a reply that has none has only left it out."""
    return replace(read, body=stored.body) if stored and not read.body else read
