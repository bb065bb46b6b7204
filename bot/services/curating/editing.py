"""Curators' edits of topics. Each is logged beside the verdicts, and undone like one.

None touches the site or gives a verdict. A member is confirmed in a review, beside the canonical.
"""

from collections.abc import Mapping

from sqlalchemy import Connection

from bot.app import App
from bot.domain import Question, Verdict
from bot.errors import UserError
from bot.services.accounts.reviewers import Reviewer
from bot.services.errors import Changed
from bot.services.questions import stored_or_fetched
from bot.services.reviewing.verdicts import log, refuse_a_circle
from bot.services.topics.placing import place
from bot.services.topics.regrouping import regroup
from bot.services.topics.topic import Member, Topic, topic_of
from bot.store.review import entries, verdicts
from bot.store.review.decisions import Edit, EditKind
from bot.store.topics import evidence
from bot.wording import counted

# A person is waiting, and so is one of the server's few threads.
MOST_GROUPED = 10_000


def make_canonical(app: App, reviewer: Reviewer, site: str, topic_id: int, member_id: int) -> None:
    """The former canonical becomes a member. What was confirmed against it waits again."""
    reviewer.require(site)
    with app.database.write() as connection:
        topic, member = _with_member(connection, site, topic_id, member_id)
        if member.standing.question.closed_at:
            raise UserError(
                f"Question {member_id} is closed. Reopen it on the site before it becomes the "
                "canonical."
            )
        if entries.unusable_among(connection, site, [member_id]):
            raise UserError(f"Question {member_id} is blocked, so it can't be the canonical.")
        # A canonical is nobody's duplicate, or no member could be confirmed against it.
        withdrawn = {}
        for id_, verdict in verdicts.verdicts_on(connection, site, member_id).items():
            if verdict is Verdict.DUPLICATE:
                withdrawn[str(id_)] = verdicts.given_verdict(connection, site, member_id, id_)
                verdicts.put_verdict(connection, site, member_id, id_, None)
        edit = _edit(
            connection, EditKind.CANONICAL, topic, dict.fromkeys(topic.question_ids, member_id)
        )
        log(connection, reviewer, site, member_id, edit=edit, withdrawn=withdrawn or None)


def take_out(app: App, reviewer: Reviewer, site: str, topic_id: int, member_id: int) -> None:
    """It then stays in no topic, until someone joins it to one."""
    reviewer.require(site)
    with app.database.write() as connection:
        topic, _ = _with_member(connection, site, topic_id, member_id)
        edit = _edit(connection, EditKind.OUT, topic, {member_id: None})
        log(connection, reviewer, site, member_id, edit=edit)


def join(app: App, reviewer: Reviewer, site: str, topic_id: int, url_or_id: str) -> list[int]:
    """Brings in a question, with its whole topic if it has one. Returns the new members."""
    named = stored_or_fetched(app, reviewer, site, url_or_id)
    with app.database.write() as connection:
        topic, other = _as_seen(connection, site, topic_id), topic_of(connection, site, named.id)
        _check_joinable(connection, topic, named)
        ids = other.question_ids if other else [named.id]
        edit = _edit(connection, EditKind.JOIN, topic, dict.fromkeys(ids, topic.id))
        log(connection, reviewer, site, named.id, edit=edit)
    with app.database.read() as connection:
        joined = topic_of(connection, site, topic_id)
    return sorted(set(ids).intersection(joined.question_ids if joined else ()))


def group_again(app: App, reviewer: Reviewer, site: str, tag: str | None) -> None:
    """It overrules nobody, so it is not logged."""
    reviewer.require(site)
    with app.database.read() as connection:
        size = evidence.count_tagged(connection, site, tag)
    if size > MOST_GROUPED:
        raise UserError(
            f"That would group {counted(size, 'question')}, and a page may group {MOST_GROUPED:,}. "
            f"Choose a smaller tag, or run `bot topics --site {site}`. The daemon groups each "
            "question that is matched."
        )
    regroup(app, site, tag)


def _check_joinable(connection: Connection, topic: Topic, named: Question) -> None:
    if named.id in topic.question_ids:
        raise UserError(f"Question {named.id} is already in this topic.")
    if named.deleted_at:
        raise UserError(f"Question {named.id} has been deleted.")
    if topic.id in verdicts.rejected(connection, topic.site, [named.id])[named.id]:
        raise UserError(
            f"Question {named.id} was judged no duplicate of this canonical. Activity leads to "
            "that verdict, where you can change it."
        )
    refuse_a_circle(connection, topic.site, named.id, topic.id)


def _as_seen(connection: Connection, site: str, topic_id: int) -> Topic:
    topic = topic_of(connection, site, topic_id)
    if topic is None or topic.id != topic_id:
        raise Changed(f"Question {topic_id} is no longer a canonical, so nothing was changed.")
    return topic


def _with_member(
    connection: Connection, site: str, topic_id: int, id_: int
) -> tuple[Topic, Member]:
    topic = topic_of(connection, site, id_)
    if topic and topic.id == topic_id and (member := topic.member(id_)):
        return topic, member
    _as_seen(connection, site, topic_id)
    raise Changed(f"Question {id_} is no longer a member of this topic, so nothing was changed.")


def _edit(
    connection: Connection, kind: EditKind, topic: Topic, places: Mapping[int, int | None]
) -> Edit:
    return Edit(kind=kind, topic_id=topic.id, before=place(connection, topic.site, places))
