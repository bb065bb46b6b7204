"""An audit, from matching the site's recent questions to moving its line.

A site has one under way at a time, which any of its reviewers may continue. All of it is in the
database, so it can be left at any step.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from lxml import html
from sqlalchemy import Connection

from bot.app import App
from bot.domain import END_OF_TIME, Answer, Match, Question, Span, Verdict
from bot.errors import UserError
from bot.jobs.matching.isolating import Isolator
from bot.jobs.matching.match import store_matches
from bot.jobs.matching.ruling import picks
from bot.jobs.opinions.judge import opinions_on
from bot.matching.answers.choosing import choose_stored
from bot.matching.flagging import at_line, needs_answers, offered
from bot.matching.query import Query
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import Changed
from bot.services.reviewing.review import other_answers
from bot.services.targets import Target
from bot.services.trust import method
from bot.services.trust.agreement import agreement, line_to_audit, serving_name
from bot.store.content import lists, posts, progress
from bot.store.review import audits, entries, matches
from bot.store.review.audits import (
    FEWEST_ANSWERS,
    UNSURE,
    Audit,
    AuditedPair,
    Offer,
    Step,
    StepKind,
)
from bot.triggers import QuestionWords
from bot.wording import counted
from models.text.markup import parsed
from models.text.preparation import UnitText

ANSWERS = (*Verdict, UNSURE)
# It draws from this many of the latest questions, or from fewer if it must match this many first.
MOST_DRAWN_FROM, MOST_MATCHED = 2000, 1000
_BATCH, _STEP_SECONDS = 32, 2
_JUDGE_SECONDS = 20
_STALE = "The audit has moved on since that page was drawn, so nothing was changed."


@dataclass(frozen=True)
class ShownPair:
    """With nothing that tells what the bot or the site made of it."""

    place: int
    question: Question
    target: Target
    other_answers: list[Answer]


@dataclass(frozen=True)
class UnderWay:
    audit: Audit
    # Both are empty until enough questions are matched.
    pairs: int
    shown: ShownPair | None


def under_way(app: App, reviewer: Reviewer, site: str) -> UnderWay | None:
    reviewer.require(site)
    with app.database.read() as connection:
        if not (audit := _unfinished(connection, site)):
            return None
        pairs = audits.pairs_of(connection, audit.id)
        if not (pair := next((one for one in pairs if not one.answer), None)):
            return UnderWay(audit, 0, None)
        stored = posts.by_id(connection, site, [pair.question_id, pair.target_id])
        question, target = stored[pair.question_id], stored[pair.target_id]
        (chosen,) = choose_stored(connection, site, [(question, [target.id], END_OF_TIME)])
        helping, passage, _ = chosen.get(target.id) or (None, "", 0)
        blind = Target(_blind(target), None, answer=helping, passage=passage)
        shown = ShownPair(
            pair.place, _blind(question), blind, other_answers(connection, site, blind)
        )
    return UnderWay(audit, len(pairs), shown)


def start(app: App, reviewer: Reviewer, site: str) -> None:
    reviewer.require(site)
    model = serving_name(app, site)
    with app.database.write() as connection:
        if not _unfinished(connection, site):
            audits.add(connection, site, model, reviewer.signature)


def prepare(app: App, reviewer: Reviewer, site: str) -> None:
    """Works for a few seconds, and draws the pairs once it has questions enough."""
    reviewer.require(site)
    end = time.monotonic() + _STEP_SECONDS
    while _take_a_batch(app, site) and time.monotonic() < end:
        pass


def answer(app: App, reviewer: Reviewer, site: str, id_: int, place: int, said: str) -> bool:
    """True if that was the last pair."""
    reviewer.require(site)
    now = app.site_time(site)
    with app.database.write() as connection:
        pairs = _open_pairs(connection, site, id_)
        if place != next((one.place for one in pairs if not one.answer), None):
            raise Changed(_STALE)
        audits.change_pair(connection, id_, place, answer=said)
        if place < len(pairs):
            return False
        judged = sum(one != UNSURE for one in (said, *(one.answer for one in pairs[:-1])))
        ended = {"reviewer": reviewer.signature, "finished_at": now}
        audits.change(connection, id_, **ended, undone=judged < FEWEST_ANSWERS)
        _log(connection, reviewer, site, "spoiled" if judged < FEWEST_ANSWERS else "finished")
    if judged < FEWEST_ANSWERS:
        raise UserError(
            f"The audit counts for nothing: it needs {FEWEST_ANSWERS} answers, and got {judged}."
        )
    ask_the_judge(app, reviewer, site)
    return True


def go_back(app: App, reviewer: Reviewer, site: str, id_: int, place: int) -> None:
    """Takes back the answer before the pair at `place`."""
    reviewer.require(site)
    with app.database.write() as connection:
        pairs = _open_pairs(connection, site, id_)
        if place != next((one.place for one in pairs if not one.answer), None):
            raise Changed(_STALE)
        audits.change_pair(connection, id_, place - 1, answer=None)


def abandon(app: App, reviewer: Reviewer, site: str, id_: int) -> None:
    reviewer.require(site)
    with app.database.write() as connection:
        _open_pairs(connection, site, id_)
        audits.remove(connection, id_)
        _log(connection, reviewer, site, "abandoned")


def ask_the_judge(app: App, reviewer: Reviewer, site: str) -> int:
    """Has the language model read the latest audit, for a bounded time. Returns how many pairs."""
    reviewer.require(site)
    id_, unread = unread_by_the_judge(app, site)
    pairs = {(one.question_id, one.target_id): one for one in unread}
    said = opinions_on(app, site, pairs, _JUDGE_SECONDS, is_patient=True) if pairs else {}
    with app.database.write() as connection:
        for key, opinion in said.items():
            pair, judge = pairs[key], app.settings.second_opinion.model
            flagged = picks(pair.chance, pair.flagged, opinion)
            audits.change_pair(connection, id_, pair.place, judge=judge, flagged_by_judge=flagged)
    return len(said)


def unread_by_the_judge(app: App, site: str) -> tuple[int, list[AuditedPair]]:
    """The latest audit's id, and those of its pairs."""
    judge = app.settings.second_opinion
    with app.database.read() as connection:
        if not (judge.url and (latest := _latest(connection, site))):
            return 0, []
        pairs = audits.pairs_of(connection, latest.id)
    return latest.id, [one for one in pairs if one.judge != judge.model and one.answer != UNSURE]


def take_advice(app: App, reviewer: Reviewer, site: str, id_: int) -> float:
    """Moves the site's line, for questions that are matched from now on. Returns the new one."""
    reviewer.require(site)
    measured = agreement(app, site).measured
    if not (measured and measured.advised and measured.latest.id == id_):
        raise Changed(_STALE)
    line = measured.advised.line
    shift = float(method.logit(line) - method.logit(app.line(site, shift=0)))
    with app.database.write() as connection:
        if _latest(connection, site) != measured.latest:
            raise Changed(_STALE)
        audits.change(connection, id_, shift=shift)
        _log(connection, reviewer, site, "moved", line)
    return line


def undo(app: App, reviewer: Reviewer, site: str, id_: int) -> None:
    """Its answers stop counting, and the line goes back. Later audits rest on it, and go first."""
    reviewer.require(site)
    with app.database.write() as connection:
        if not (latest := _latest(connection, site)) or latest.id != id_:
            raise Changed(_STALE)
        audits.change(connection, id_, undone=True)
        _log(connection, reviewer, site, "undone" if latest.shift is None else "moved back")


def _log(
    connection: Connection, reviewer: Reviewer, site: str, kind: StepKind, line: float | None = None
) -> None:
    audits.add_step(connection, Step(site, kind, line, reviewer.key, reviewer.name, time.time()))


def _take_a_batch(app: App, site: str) -> bool:
    """Adds the next older questions to those that are drawn from. False once it has drawn."""
    model, tags = serving_name(app, site), app.settings.for_site(site).tags
    with app.database.read() as connection:
        if not (audit := _unfinished(connection, site)) or audits.pairs_of(connection, audit.id):
            return False
        before = audits.offers(connection, audit.id)
        offers, matched = (before, audit.matched) if audit.model == model else ([], 0)
        below = (offers[-1].asked_at, offers[-1].question_id) if offers else None
        batch = posts.latest(connection, site, tags, _BATCH, _whole_period(connection, site), below)
    is_enough = not batch or len(offers) >= MOST_DRAWN_FROM or matched >= MOST_MATCHED
    if is_enough:
        _draw(app, audit, offers)
        return False
    found, anew = _matches_of(app, site, model, batch)
    line = line_to_audit(app, site)
    with app.database.read() as connection:
        offers = [*offers, *(_offer(connection, site, match, line) for match in found)]
    with app.database.write() as connection:
        # Another tab may have done the same batch.
        if _unfinished(connection, site) == audit and audits.offers(connection, audit.id) == before:
            audits.change(connection, audit.id, model=model, offers=offers, matched=matched + anew)
    return True


def _whole_period(connection: Connection, site: str) -> Span:
    """History is fetched closures first, so a period with gaps would flatter the bot."""
    newest = posts.latest(connection, site, (), 1)
    return Span(progress.complete_since(connection, site, newest[0].created_at if newest else 0))


def _matches_of(
    app: App, site: str, model: str, batch: Sequence[Question]
) -> tuple[list[Match], int]:
    """By the bot alone, as each question was asked; and how many had to be made."""
    from bot.jobs.matching.tasks import match_each  # Slow to import.

    ids = [one.id for one in batch]
    with app.database.read() as connection:
        stored = matches.load(connection, site, matches.current_among(connection, site, ids))
    found = {
        id_: one.match.alone()
        for id_, one in stored.items()
        if one.match.model == model and not one.match.hindsight
    }
    if queries := [Query.when_asked(one) for one in batch if one.id not in found]:
        made = match_each(app.matcher(site), Isolator(app.database), {}, queries)
        found |= {match.question.id: match for match in made}
        # The report can use them. But a backfill would pass over what searched only half an index.
        coverage = app.coverage(site)
        if coverage.indexed >= MOSTLY_SEARCHED * coverage.stored:
            with app.database.write() as connection:
                known = matches.load(connection, site, ids)
                new = [match for match in made if match.question.id not in known]
                store_matches(connection, app.settings, site, new)
    return [found[id_] for id_ in ids], len(queries)


def _offer(connection: Connection, site: str, match: Match, line: float) -> Offer:
    asked, ids = match.question, [one.target_id for one in match.suggestions]
    barred, words = entries.unusable_among(connection, site, ids), QuestionWords(asked)
    for id_, listings in lists.listings(connection, site, ids).items():
        if any(words.found(one.not_for) for one in listings):
            barred.add(id_)
    usable = tuple(one for one in match.suggestions if one.target_id not in barred)
    match = replace(match, suggestions=usable)
    is_strict = needs_answers(connection, site)
    if not (targets := offered(match, is_strict)):
        return Offer(asked.id, asked.created_at, None, 0)
    chance = max(one.chance for one in targets)
    lead = at_line(match, min(line, chance), is_strict).suggestions[0]
    return Offer(asked.id, asked.created_at, lead.target_id, chance)


def _draw(app: App, audit: Audit, offers: Sequence[Offer]) -> None:
    site, line = audit.site, line_to_audit(app, audit.site)
    with app.database.write() as connection:
        if _unfinished(connection, site) != audit or audits.pairs_of(connection, audit.id):
            return
        # Another version's answers don't count, and it had much the same likely duplicates.
        standing = (one for one in audits.of_site(connection, site) if one.stands)
        earlier = (one.id for one in standing if one.model == audit.model)
        seen = {one.question_id for one in audits.pairs_of(connection, *earlier)}
        spent = [r for r, one in enumerate(offers) if one.question_id in seen or not one.target_id]
        chances = np.array([one.chance for one in offers])
        drawn = [offers[row] for row in method.draw(chances, line, np.random.default_rng(), spent)]
        if len(drawn) >= FEWEST_ANSWERS:
            pairs = [
                AuditedPair(place, id_, target_id or 0, chance, chance >= line)
                for place, (id_, _, target_id, chance) in enumerate(drawn, 1)
            ]
            audits.add_pairs(connection, audit.id, pairs)
            return
        audits.remove(connection, audit.id)
    raise UserError(
        f"An audit needs {FEWEST_ANSWERS} recent questions that have a target and are not yet "
        f"audited, from a time of which every question is stored. {site} has "
        f"{counted(len(drawn), 'such question')}. Leave `bot run` watching, or import a dump. "
        f"{app.coverage(site)}"
    )


def _unfinished(connection: Connection, site: str) -> Audit | None:
    return next((one for one in audits.of_site(connection, site) if not one.finished_at), None)


def _latest(connection: Connection, site: str) -> Audit | None:
    return next((one for one in reversed(audits.of_site(connection, site)) if one.stands), None)


def _open_pairs(connection: Connection, site: str, id_: int) -> list[AuditedPair]:
    if not (audit := _unfinished(connection, site)) or audit.id != id_:
        raise Changed(_STALE)
    return audits.pairs_of(connection, id_)


def _blind(question: Question) -> Question:
    """Without a duplicate's notice, or the mark in its title."""
    body = html.tostring(parsed(question.body), encoding="unicode")
    return replace(question, title=UnitText.from_html(question.title, "").title, body=body)
