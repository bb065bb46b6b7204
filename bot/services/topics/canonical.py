"""Which of a topic's questions should be its canonical, and why."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from bot.store.topics.evidence import Standing
from bot.wording import counted

# A word with a digit is nearly always a model, a version or a code.
_PARTICULAR = re.compile(r"\w*\d[\w.]*\w|\d")
_NO_GOOD_ANSWER = (
    "It has no upvoted or accepted answer, so the site will probably refuse it as an original."
)


def best_first(group: Sequence[Standing]) -> list[Standing]:
    """One that the site would accept as an original comes before any that it would not."""
    oldest = min(one.question.created_at for one in group)
    general = _general(group)

    def order(one: Standing) -> tuple[bool, bool, bool, float]:
        question = one.question
        # The first five weights are rounded from a fit to the closures of nine small sites.
        merit = (
            1.5 * _log(question.score)
            + 1.4 * _log(one.answers)
            + 0.4 * one.is_accepted
            + 0.4 * _log(question.views)
            + 1.0 * (question.created_at == oldest)
            + 0.3 * _log(one.best_answer_score or 0)
            + 1.0 * (question.id in general)
            + 1.5 * _log(one.closures)
            + 4.0 * bool(one.lists)
        )
        return not question.closed_at, not one.is_blocked, one.has_good_answer, merit

    return sorted(group, key=lambda one: (order(one), -one.question.id), reverse=True)


def reasons(canonical: Standing, others: Sequence[Standing]) -> list[str]:
    """What speaks for it, as sentences."""
    question, said = canonical.question, []
    if canonical.answers:
        accepted = ", one is accepted," if canonical.is_accepted else ","
        best = f"the best has a score of {canonical.best_answer_score:,}"
        said.append(f"It has {counted(canonical.answers, 'answer')}{accepted} and {best}.")
    if canonical.answers == 1:
        kind = "accepted answer" if canonical.is_accepted else "answer"
        said = [f"Its {kind} has a score of {canonical.best_answer_score:,}."]
    if question.score > 0 and all(question.score > one.question.score for one in others):
        said.append(f"It has the highest score, {question.score:,}.")
    if question.views and all(question.views > one.question.views for one in others):
        said.append(f"It is the most read, with {counted(question.views, 'view')}.")
    if canonical.closures:
        said.append(f"The site has closed {counted(canonical.closures, 'question')} against it.")
    said += [f"It is on the list {name}." for name in canonical.lists]
    general = _general([canonical, *others])
    if question.id in general and len(general) <= len(others):
        said.append("It is general: unlike some others, its title names no one model or version.")
    if all(question.created_at < one.question.created_at for one in others):
        said.append("It was asked first.")
    return said


def warning(canonical: Standing) -> str | None:
    if canonical.question.closed_at:
        return "It is closed itself, so it can get no better answers."
    if canonical.is_blocked:
        return "It is blocked, so the bot suggests it for no new question."
    return None if canonical.has_good_answer else _NO_GOOD_ANSWER


def _general(group: Sequence[Standing]) -> set[int]:
    """Those whose titles name no model, version or code that most of the group lacks."""
    named = {one.question.id: {*_PARTICULAR.findall(one.question.title.lower())} for one in group}
    uses = Counter(word for words in named.values() for word in words)
    return {id_ for id_, words in named.items() if all(2 * uses[w] > len(group) for w in words)}


def _log(value: int) -> float:
    return math.copysign(math.log1p(abs(value)), value)
