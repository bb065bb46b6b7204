"""The messages that a period would have brought to a room, at the site's line as it is now."""

from collections import Counter
from dataclasses import dataclass, replace

from bot.announcing.announcement import Announcement, chat_message
from bot.app import App
from bot.domain import DAY, Span
from bot.jobs.matching.ruling import with_last_word
from bot.matching.flagging import at_line, needs_answers
from bot.services.accounts.reviewers import Reviewer
from bot.services.targets import MatchedQuestion, of_matches
from bot.services.trust.agreement import line_to_audit
from bot.store.review import matches, outcomes
from bot.store.review.opinions import NEAR

# A page has about this many, and ends with a whole day.
_MOST_READ = 40


@dataclass(frozen=True)
class Preview:
    # Each with the time of its question, newest first.
    messages: list[tuple[int, str]]
    # Where the period was too long to show whole, the time from which it is shown.
    cut_at: int | None


def preview(app: App, reviewer: Reviewer, site: str, period: Span) -> Preview:
    """For a room with no rules of its own."""
    reviewer.require(site)
    settings, line = app.settings.for_site(site), line_to_audit(app, site)
    lowest = min(line, NEAR) if settings.second_opinion.url else line
    with app.database.read() as connection:
        latest = outcomes.latest_reaching(connection, site, period, lowest, _MOST_READ)
        since = min(latest.values()) // DAY * DAY if len(latest) == _MOST_READ else period.since
        ids = list(outcomes.latest_reaching(connection, site, Span(since, period.until), lowest))
        stored = matches.load(connection, site, ids)
        is_strict = needs_answers(connection, site)
        found = [at_line(stored[id_].match.alone(), line, is_strict) for id_ in reversed(ids)]
        ruled = with_last_word(connection, app.settings, site, found)
        accounts = of_matches(connection, site, [match for match in ruled if match.flagged])
    messages, sent_on = [], Counter[int]()
    for matched in map(_as_when_asked, accounts.values()):
        asked, budget = matched.match.question, settings.flagging.daily_budget
        is_wanted = not settings.tags or not set(settings.tags).isdisjoint(asked.tags)
        if is_wanted and matched.likely and sent_on[asked.created_at // DAY] != budget:
            sent_on[asked.created_at // DAY] += 1
            announcement = Announcement(matched, matched.likely, settings.web.public_url)
            messages.append((asked.created_at, chat_message([announcement])))
    return Preview(messages[::-1], since if since > period.since else None)


def _as_when_asked(matched: MatchedQuestion) -> MatchedQuestion:
    """Without the verdicts, closures and comments that came later."""
    targets = [
        replace(one, verdict=None, closed_against=False, proposal=None)
        for one in matched.targets
        if one.suggestion and one.suggestion.rank
    ]
    return replace(matched, targets=targets, unjudged_proposals=())
