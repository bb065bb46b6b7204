"""How often the bot was right, what it missed, and what came of it, in plain sentences."""

from dataclasses import dataclass

from bot.app import App
from bot.domain import DAY, Question, Span, date_text
from bot.matching.search.coverage import Coverage
from bot.services.accounts.reviewers import Reviewer
from bot.services.trust.agreement import Agreement, agreement, line_to_audit, rate
from bot.store.content import links, posts, sites
from bot.store.review import audits, outcomes
from bot.store.review.audits import Audit
from bot.store.review.outcomes import Closures, Outcomes
from bot.wording import counted, likely_duplicates

DAYS = 30
_LISTED, _CHECKED_FOR_MATCHES = 5, 5000


@dataclass(frozen=True)
class Report:
    site: str
    period: Span
    agreement: Agreement
    outcomes: Outcomes
    closures: Closures
    # Each question with its original, where that is stored.
    latest_missed: list[tuple[Question, Question | None]]
    # Each with how often it was turned down, and how often it was offered.
    worst_targets: list[tuple[Question, int, int]]
    has_unmatched: bool
    coverage: Coverage
    line: float
    # Newest first.
    audits: list[Audit]

    @property
    def how_often_right(self) -> list[str]:
        """What goes with the agreement's own sentence."""
        said = ["Agreement is the share of likely duplicates that a reviewer calls duplicates."]
        if measured := self.agreement.measured:
            said.append(
                f"It is from {counted(measured.answers, 'answer')} in "
                f"{counted(measured.audits, 'audit')}, and holds for today's setting and for "
                f"questions like the {measured.questions:,} that were asked from "
                f"{date_text(measured.asked.since)} to {date_text(measured.asked.until)}."
            )
            said.append(
                f"Of the {counted(len(measured.above_the_line), 'audited pair')} above the line, "
                f"reviewers agreed with {sum(measured.above_the_line)}. The figure also weighs "
                "their other answers and the bot's own chances, and allows for slips."
            )
        return [*said, *filter(None, [self.agreement.about_the_judge])]

    @property
    def what_it_missed(self) -> list[str]:
        said = [missed_closures(self.closures)]
        if self.has_unmatched:
            said.append(
                "That leaves out the questions that were never matched, which "
                f"`bot backfill --site {self.site} --since {date_text(self.period.since)}` matches."
            )
        if measured := self.agreement.measured:
            said.append(
                "Many duplicates are never closed. By the audits, those for which the bot has the "
                f"original but is not sure enough come to {rate(measured.missed_a_day)}."
            )
        return said

    @property
    def what_came_of_it(self) -> list[str]:
        came = self.outcomes
        if not came.found:
            return ["`bot run` found no likely duplicate among new questions in this period."]
        return [
            f"The bot found {likely_duplicates(came.found)}.",
            f"Reviewers confirmed {came.confirmed:,} and turned down "
            f"{came.judged - came.confirmed:,}, and {came.waiting:,} still "
            f"{'waits' if came.waiting == 1 else 'wait'}.",
            f"The site closed {came.closed_as_suggested:,} against the bot's target, "
            f"{came.closed_against_another:,} against another question and "
            f"{came.closed_otherwise:,} for other reasons, and deleted {came.deleted:,}.",
        ]


def missed_closures(closures: Closures) -> str:
    closed, picked, unsure = closures
    if not closed:
        return "The site closed none of the matched questions as a duplicate."
    return (
        f"The site closed {counted(closed, 'matched question')} as "
        f"{'a duplicate' if closed == 1 else 'duplicates'}. The bot picked {picked:,} with the "
        f"original, and missed {closed - picked:,}: for {unsure:,} it had the original first but "
        f"did not pick it, and for {closed - picked - unsure:,} it had another target or none."
    )


def last_month(app: App, site: str) -> Span:
    """Up to the end of the site's today, or of its newest question's day if it is not watched."""
    end = app.site_time(site)
    with app.database.read() as connection:
        if not sites.get(connection, site).polled_at:
            end = next((one.created_at for one in posts.latest(connection, site, (), 1)), end)
    until = (end // DAY + 1) * DAY
    return Span(max(0, until - DAYS * DAY), until)


def outcomes_of(app: App, reviewer: Reviewer, site: str, period: Span) -> Outcomes:
    reviewer.require(site)
    with app.database.read() as connection:
        return outcomes.of_likely_duplicates(connection, site, period)


def report(app: App, reviewer: Reviewer, site: str, period: Span) -> Report:
    came = outcomes_of(app, reviewer, site, period)
    with app.database.read() as connection:
        missed = outcomes.latest_missed(connection, site, period, _LISTED)
        originals = links.originals_among(connection, site, missed)
        worst = outcomes.worst_targets(connection, site, period, _LISTED)
        named = {*missed, *(id_ for some in originals.values() for id_ in some[:1])}
        stored = posts.by_id(connection, site, named | {id_ for id_, _, _ in worst})
        closures = outcomes.closures(connection, site, period)
        unmatched = outcomes.count_unmatched(connection, site, period, _CHECKED_FOR_MATCHES)
        every_audit = audits.of_site(connection, site)
    return Report(
        site=site,
        period=period,
        agreement=agreement(app, site),
        outcomes=came,
        closures=closures,
        latest_missed=[(stored[id_], stored.get(min(originals[id_], default=0))) for id_ in missed],
        worst_targets=[(stored[id_], wrong, offered) for id_, wrong, offered in worst],
        has_unmatched=bool(unmatched),
        coverage=app.coverage(site),
        line=line_to_audit(app, site),
        audits=every_audit[::-1],
    )
