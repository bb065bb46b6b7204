"""Posts as the API describes them at a given moment, before any filter."""

import re

from bot.domain import Answer, Question
from bot.sandbox.api.filters import Item
from bot.sandbox.site import Closure, PlayedComment, PlayedSite
from bot.sites import site_host


def question_item(site: PlayedSite, question: Question, now: int) -> Item:
    question = site.as_edited(question, now)
    answers = site.visible_answers(question.id, now)
    accepted_id = _accepted_id(question, answers)
    closure = site.closure(question, now)
    comments = site.visible_comments(question.id, now)
    slug = "-".join(re.findall(r"[a-z0-9]+", question.title.lower()))
    return {
        "tags": list(question.tags),
        "answers": [answer_item(site, answer) for answer in answers] or None,
        "comments": [comment_item(site, question.id, comment) for comment in comments] or None,
        "owner": user_item(site, question.author_id, question.author),
        "is_answered": accepted_id is not None or any(answer.score > 0 for answer in answers),
        "view_count": question.views,
        "accepted_answer_id": accepted_id,
        "answer_count": len(answers),
        "score": question.score,
        "last_activity_date": site.last_activity(question, now),
        "creation_date": question.created_at,
        "last_edit_date": question.edited_at,
        "question_id": question.id,
        "content_license": None if closure else question.license,
        "link": f"https://{site_host(site.name)}/questions/{question.id}/{slug}",
        "title": question.title,
        "body": question.body,
        **(_closure_fields(site, closure, now) if closure else {}),
    }


def answer_item(site: PlayedSite, answer: Answer) -> Item:
    return {
        "owner": user_item(site, answer.author_id, answer.author),
        "is_accepted": site.questions[answer.question_id].accepted_answer_id == answer.id,
        "score": answer.score,
        "last_activity_date": answer.created_at,
        "creation_date": answer.created_at,
        "answer_id": answer.id,
        "question_id": answer.question_id,
        "content_license": answer.license,
        "link": f"https://{site_host(site.name)}/a/{answer.id}",
        "body": answer.body,
    }


def user_item(site: PlayedSite, user_id: int | None, name: str | None) -> Item | None:
    if user_id is None:
        return {"user_type": "does_not_exist", "display_name": name} if name else None
    return {
        "reputation": 1,
        "user_id": user_id,
        "user_type": "registered",
        "display_name": name or f"user{user_id}",
        "link": f"https://{site_host(site.name)}/users/{user_id}",
    }


def site_item(name: str) -> Item:
    return {
        "api_site_parameter": name,
        "name": name,
        "site_state": "normal",
        "site_type": "main_site",
        "site_url": f"https://{site_host(name)}",
    }


def comment_item(site: PlayedSite, post_id: int, comment: PlayedComment) -> Item:
    return {
        "owner": user_item(site, None, comment.author),
        "edited": False,
        "score": 0,
        "creation_date": comment.at,
        "post_id": post_id,
        "comment_id": comment.id,
        "body": comment.body,
    }


def _closure_fields(site: PlayedSite, closure: Closure, now: int) -> Item:
    # A dump does not give any other reason.
    reason = "Duplicate" if closure.original_ids else "Not suitable for this site"
    # A deleted original stays listed; one that the dump lacks has no title to list.
    originals = [
        _original_item(site, original, now)
        for original in map(site.questions.get, closure.original_ids)
        if original and original.created_at <= now
    ]
    return {
        "closed_date": closure.at,
        "closed_reason": reason,
        "closed_details": {
            "original_questions": originals or None,
            "on_hold": False,
            "description": f"This question was closed: <b>{reason}</b>",
            "reason": reason,
        },
    }


def _original_item(site: PlayedSite, original: Question, now: int) -> Item:
    answers = site.visible_answers(original.id, now)
    return {
        "question_id": original.id,
        "title": site.as_edited(original, now).title,
        "answer_count": len(answers),
        "accepted_answer_id": _accepted_id(original, answers),
    }


def _accepted_id(question: Question, visible_answers: list[Answer]) -> int | None:
    return next(
        (each.id for each in visible_answers if each.id == question.accepted_answer_id), None
    )
