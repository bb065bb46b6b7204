"""Tells a question that can't be processed from a fault that would stop any question."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlalchemy.exc import InterfaceError, OperationalError

from bot.domain import Question
from bot.errors import UserError

T = TypeVar("T")

# The database, the disk and the model. No text can cause these.
_NEVER_THE_QUESTIONS = (OperationalError, InterfaceError, OSError, UserError)
_LONGEST_REASON = 200


def each_that_works(
    work: Callable[[Sequence[Question]], Sequence[T]], questions: Sequence[Question]
) -> tuple[dict[Question, T], dict[Question, str]]:
    """The results, and a reason for each question that has none. `work` must store nothing.

    A question is blamed only if it fails alone, just after a plain text worked in its place.
    """
    if not isinstance(found := _outcome(work, questions), Exception):
        return dict(zip(questions, found, strict=True)), {}
    done, reasons = {}, {}
    for question in questions:
        if isinstance(found := _outcome(work, [question]), Exception):
            work([replace(question, title="How is this done?", body="<p>Why?</p>", tags=())])
            found = _outcome(work, [question])
        if isinstance(found, Exception):
            reason = " ".join(f"{type(found).__name__}: {found}".split())
            reasons[question] = reason.encode(errors="replace").decode()[:_LONGEST_REASON]
        else:
            (done[question],) = found
    return done, reasons


def _outcome(
    work: Callable[[Sequence[Question]], Sequence[T]], questions: Sequence[Question]
) -> Sequence[T] | Exception:
    try:
        return work(questions) if questions else []
    except _NEVER_THE_QUESTIONS:
        raise
    except Exception as error:
        return error
