"""Verdicts and skips, and the undoing of any decision. Each is logged; none touches the site."""

import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.app import App
from bot.domain import LinkKind, Question, ReviewState, Verdict
from bot.errors import UserError
from bot.services.accounts.reviewers import Reviewer, signature
from bot.services.errors import Changed, NotFound
from bot.services.questions import stored_or_fetched
from bot.services.reviewing.seen import SeenPair
from bot.services.targets import load_one
from bot.services.topics import placing
from bot.services.topics.topic import canonical_of
from bot.store.content import links, posts, sites
from bot.store.operating import site_writes
from bot.store.review import decisions, outbox, queue, verdicts
from bot.store.review.decisions import Decision, EditKind
from bot.store.review.verdicts import GivenVerdict

_CLOCKS_DIFFER_SECONDS = 60
_LONGEST_CHAIN = 10


@dataclass(frozen=True)
class ChatMessage:
    """It is marked as read in the transaction that acts on it, so it counts exactly once."""

    room: str
    id: int
    at: int


@dataclass(frozen=True)
class Undone:
    decision: Decision
    # What undo could not take back, as a sentence. Empty if there is nothing.
    left_on_the_site: str
    # False where only the verdict made it one of the question's targets.
    is_still_a_target: bool
    # Where the question is a member of a topic.
    canonical_id: int | None = None
    # Some questions of an edit have been moved again since, and stay where they are.
    is_partial: bool = False


def decide(
    app: App,
    reviewer: Reviewer,
    pair: SeenPair,
    verdict: Verdict,
    message: ChatMessage | None = None,
    seconds_ago: float | None = None,
) -> bool:
    """Returns whether the question still waits, as it does after a verdict on a lesser target.

    `seconds_ago` is for a verdict that was given earlier, and could not be delivered then.
    """
    reviewer.require(pair.site)
    with app.database.write() as connection:
        target_id = pair.checked_target(connection)
        pair.check_unchanged(connection, reviewer, "recorded")
        about = pair.site, pair.question_id, target_id
        if verdict is Verdict.DUPLICATE:
            _refuse_a_deleted_original(connection, pair.site, target_id)
        if seconds_ago is not None and is_decided_since(
            connection, reviewer, pair, verdict, time.time() - seconds_ago
        ):
            raise Changed("What was decided later stands, so nothing was changed.")
        if message:
            outbox.note_reply(connection, message.room, message.id)
        if not (message and _is_overtaken(connection, message, *about)):
            record(connection, reviewer, pair, verdict, message.at if message else None)
        entry = queue.find(connection, pair.site, pair.question_id)
    return entry is not None and entry.state is ReviewState.WAITING


def name_original(app: App, reviewer: Reviewer, pair: SeenPair, url_or_id: str) -> Question:
    """Gives the verdict `duplicate` with that question, in place of the pair's own target."""
    reviewer.require(pair.site)
    with app.database.read() as connection:
        load_one(connection, pair.site, pair.question_id, answers=False)
    named = stored_or_fetched(app, reviewer, pair.site, url_or_id)
    pair = replace(pair, target_id=named.id, target_edited_at=None, any_target=True)
    decide(app, reviewer, pair, Verdict.DUPLICATE)
    return named


def skip(app: App, reviewer: Reviewer, site: str, question_id: int) -> None:
    """It stays in the queue, and is handed to others but not again to this reviewer."""
    reviewer.require(site)
    with app.database.read() as connection:
        load_one(connection, site, question_id, answers=False)
    with app.database.write() as connection:
        if not _is_repeat(connection, reviewer, site, question_id, None):
            log(connection, reviewer, site, question_id)


def last_decision(app: App, reviewer: Reviewer, site: str | None = None) -> Decision | None:
    """The one that `undo` would take back. A list of one site reaches into no other."""
    with app.database.read() as connection:
        return decisions.last_by(connection, reviewer.key, site=site)


def undo(app: App, reviewer: Reviewer, decision_id: int, site: str | None = None) -> Undone:
    """Only the last one, and by its id, so that a form sent twice doesn't undo two."""
    with app.database.write() as connection:
        last = decisions.last_by(connection, reviewer.key, site=site)
        if last is None or last.id != decision_id or last.site not in reviewer.sites:
            raise UserError("That is no longer your last decision, so nothing was undone.")
        return _undo(connection, last)


def undo_any(app: App, reviewer: Reviewer, decision_id: int) -> Undone:
    """One of their own, however old. What others or they decided later stands."""
    with app.database.write() as connection:
        found = decisions.find(connection, decision_id)
        if not found or found.reviewer != reviewer.key or found.site not in reviewer.sites:
            raise NotFound("You have made no such decision.")
        if found.undone_at:
            raise Changed("That has already been undone.")
        if found.verdict and _last_on(connection, reviewer.key, found) != found:
            raise Changed("You have judged that pair again since. Undo that verdict first.")
        return _undo(connection, found)


def undo_on_pair(
    app: App,
    reviewer: Reviewer,
    pair: SeenPair,
    message: ChatMessage | None = None,
    only: Verdict | None = None,
) -> Undone | None:
    """Takes back the reviewer's last verdict on that pair, if they have given one and it fits."""
    reviewer.require(pair.site)
    with app.database.write() as connection:
        if message:
            outbox.note_reply(connection, message.room, message.id)
        last = _last_on(connection, reviewer.key, pair)
        return _undo(connection, last) if last and only in (None, last.verdict) else None


def record(
    connection: Connection,
    reviewer: Reviewer,
    seen: SeenPair,
    verdict: Verdict,
    at: int | None = None,
) -> None:
    """The one place where a verdict is given. `at` is the site's time, and defaults to now."""
    assert seen.target_id, "The caller has checked the target."
    pair = site, question_id, target_id = seen.site, seen.question_id, seen.target_id
    if question_id == target_id:
        raise UserError("A question can't be its own original. Give another one.")
    if verdict is Verdict.DUPLICATE:
        refuse_a_circle(connection, *pair)
    is_same = verdicts.verdict_by(connection, *pair) == (verdict, reviewer.signature)
    if is_same and _is_repeat(connection, reviewer, *pair):
        return
    at = at or sites.get(connection, site).time(time.time())
    replaced = verdicts.give_verdict(connection, *pair, verdict, reviewer.signature, at)
    withdrawn = _withdraw_others(connection, reviewer, seen) if verdict is Verdict.DUPLICATE else {}
    decided = {"target_id": target_id, "verdict": verdict, "replaced": replaced}
    log(connection, reviewer, site, question_id, **decided, withdrawn=withdrawn or None)
    placing.refresh(connection, site, [question_id, target_id])


def is_decided_since(
    connection: Connection, reviewer: Reviewer, pair: SeenPair, verdict: Verdict, since: float
) -> bool:
    """Whether recording that verdict now would overturn something that a person did after it."""

    def contradicts(later: Decision) -> bool:
        is_own, is_same = later.reviewer == reviewer.key, later.verdict == verdict
        if later.target_id != pair.target_id:
            return is_own and is_same and verdict is Verdict.DUPLICATE and not later.undone_at
        return is_own and is_same if later.undone_at else not is_same

    about = pair.site, pair.question_id
    return any(map(contradicts, decisions.made_or_undone_since(connection, *about, since)))


def _refuse_a_deleted_original(connection: Connection, site: str, target_id: int) -> None:
    if posts.by_id(connection, site, [target_id])[target_id].deleted_at:
        raise UserError(f"Question {target_id} has been deleted, so it can't be the original.")


def refuse_a_circle(connection: Connection, site: str, question_id: int, target_id: int) -> None:
    if _leads_back(connection, site, question_id, target_id):
        raise UserError(
            f"Question {target_id} is itself a duplicate that leads back to question "
            f"{question_id}, so it can't be its original. Nothing was changed."
        )


def _leads_back(connection: Connection, site: str, question_id: int, target_id: int) -> bool:
    """By the site's closures, or by people's verdicts."""
    reached = {target_id}
    for _ in range(_LONGEST_CHAIN):
        sent = links.originals_among(
            connection, site, reached, (LinkKind.DUPLICATE, LinkKind.CONFIRMED)
        )
        reached = {id_ for originals in sent.values() for id_ in originals}
        if not reached or question_id in reached:
            break
    return question_id in reached


def _withdraw_others(
    connection: Connection, reviewer: Reviewer, seen: SeenPair
) -> dict[str, GivenVerdict | None]:
    """A new original takes the place of the person's own, and of any that their page showed."""
    withdrawn = {}
    for id_, verdict, by in verdicts.given_on(connection, seen.site, seen.question_id):
        is_known = by == reviewer.signature or seen.showed(id_, verdict)
        if verdict is Verdict.DUPLICATE and id_ != seen.target_id and is_known:
            pair = seen.site, seen.question_id, id_
            withdrawn[str(id_)] = verdicts.given_verdict(connection, *pair)
            verdicts.put_verdict(connection, *pair, None)
    return withdrawn


def _is_overtaken(
    connection: Connection, message: ChatMessage, site: str, question_id: int, target_id: int
) -> bool:
    """Read after a stop, a message may be older than a verdict that was given meanwhile."""
    stands = verdicts.given_verdict(connection, site, question_id, target_id)
    return stands is not None and stands["given_at"] > message.at + _CLOCKS_DIFFER_SECONDS


def _undo(connection: Connection, last: Decision) -> Undone:
    step: Decision | None = last
    while step:
        decisions.change(connection, step, undone_at=time.time())
        # A repeated verdict goes together with the one that it repeated, or that would stand.
        before = step.replaced
        is_repeat = before and (before["verdict"], before["given_by"]) == _given_in(step)
        repeated = _last_on(connection, step.reviewer, step) if is_repeat else None
        if step.target_id is not None:
            is_unlogged = is_repeat and not repeated
            _put_back(connection, step, step.target_id, None if is_unlogged else before)
        for id_, original in (step.withdrawn or {}).items():
            _put_back(connection, step, int(id_), original)
        step = repeated
    if last.edit:
        is_partial = _move_back(connection, last, last.edit["before"])
        return Undone(last, "", False, is_partial=is_partial)
    placing.refresh(connection, last.site, [last.question_id, last.target_id or last.question_id])
    targets = load_one(connection, last.site, last.question_id, answers=False).targets
    is_still_a_target = any(one.question.id == last.target_id for one in targets)
    canonical_id = canonical_of(connection, last.site, last.question_id)
    return Undone(last, _left_on_the_site(connection, last), is_still_a_target, canonical_id)


def _move_back(connection: Connection, undone: Decision, before: placing.Before) -> bool:
    """Returns whether a later edit keeps some of the questions where they are."""
    left = dict(before)
    for later in decisions.edits_after(connection, undone):
        assert later.edit
        # As with verdicts, the later one's own undo must not bring this one back.
        if passed := {id_: left.pop(id_) for id_ in left.keys() & later.edit["before"].keys()}:
            decisions.change(
                connection, later, edit=later.edit | {"before": later.edit["before"] | passed}
            )
    _refuse_a_confirmed_canonical(connection, undone, left)
    placing.restore(connection, undone.site, left)
    return left != before


def _refuse_a_confirmed_canonical(
    connection: Connection, undone: Decision, moved: placing.Before
) -> None:
    """A canonical is no duplicate of its own member, and a later verdict outlasts an undo."""
    assert undone.edit
    former = undone.edit["topic_id"]
    if undone.edit["kind"] != EditKind.CANONICAL or str(former) not in moved:
        return
    for id_, verdict in verdicts.verdicts_on(connection, undone.site, former).items():
        is_later = decisions.next_on_pair(connection, replace(undone, question_id=former), id_)
        if verdict is Verdict.DUPLICATE and str(id_) in moved and is_later:
            raise Changed(
                f"Question {former} has since been confirmed as a duplicate of question {id_}, so "
                f"nothing was undone. Undo that verdict first, or promote question {former} again."
            )


def _last_on(connection: Connection, reviewer: str, pair: SeenPair | Decision) -> Decision | None:
    return decisions.last_on_pair(connection, reviewer, pair.site, pair.question_id, pair.target_id)


def _given_in(decision: Decision) -> tuple[Verdict | None, str]:
    return decision.verdict, signature(decision.reviewer, decision.reviewer_name)


def _put_back(
    connection: Connection, undone: Decision, target_id: int, before: GivenVerdict | None
) -> None:
    """Gives one pair the verdict that it had before, unless a later decision has changed it."""
    pair = undone.site, undone.question_id, target_id
    # A later decision stays, and its own undo must not bring this one back.
    later = decisions.next_on_pair(connection, undone, target_id)
    if later and later.target_id == target_id:
        decisions.change(connection, later, replaced=before)
    elif later and later.withdrawn:
        decisions.change(connection, later, withdrawn=later.withdrawn | {str(target_id): before})
    elif verdicts.verdict_by(connection, *pair) == (
        _given_in(undone) if target_id == undone.target_id else None
    ):
        was_original = before is not None and before["verdict"] == Verdict.DUPLICATE
        is_circle = was_original and _leads_back(connection, *pair)
        verdicts.put_verdict(connection, *pair, None if is_circle else before)


def _left_on_the_site(connection: Connection, undone: Decision) -> str:
    if posts.by_id(connection, undone.site, [undone.question_id])[undone.question_id].closed_at:
        return "It stays closed: undo can't reopen a question. Only the site can."
    for write in site_writes.on_question(connection, undone.site, undone.question_id):
        if (write.reviewer, write.kind) == (undone.reviewer, site_writes.Kind.FLAG):
            return "Undo can't take back your flag. Retract it on the site."
    return ""


def _is_repeat(connection: Connection, reviewer: Reviewer, *about: str | int | None) -> bool:
    """A form that was sent twice needs only one undo."""
    last = decisions.last_by(connection, reviewer.key)
    return bool(last and not last.edit and (last.site, last.question_id, last.target_id) == about)


def log(
    connection: Connection, reviewer: Reviewer, site: str, question_id: int, **decided: object
) -> None:
    who = {"reviewer": reviewer.key, "reviewer_name": reviewer.name}
    decisions.add(connection, site=site, question_id=question_id, **who, **decided)
