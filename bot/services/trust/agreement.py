"""How often the bot is right on a site, by its audits, in the words that everything uses."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bot.app import App
from bot.domain import DAY, HOUR, Span
from bot.services.trust.method import LOWEST_LINE, Findings
from bot.store.review import audits
from bot.store.review.audits import UNSURE, Audit, Comparison
from bot.wording import counted
from models.evaluation.metrics import Share

_PERIODS = {"day": 1, "week": 7, "month": 30, "year": 365}


@dataclass(frozen=True)
class Forecast:
    """What one line would bring."""

    line: float
    a_day: float
    # None where no recent question reaches the line.
    agreement: Share | None

    def __str__(self) -> str:
        if not self.agreement:
            return "you would get hardly any likely duplicates"
        return (
            f"you would get {rate(self.a_day)}, "
            f"and agree with {round(10 * self.agreement.value)} of ten"
        )


@dataclass(frozen=True)
class Measured:
    """By all the audits of one version, on the questions that the latest drew from."""

    latest: Audit
    audits: int
    answers: int
    # The answers on pairs that reach the line as it is now.
    above_the_line: list[bool]
    questions: int
    asked: Span
    now: Forecast
    # Each audit may move the line once, until a later one is made.
    may_move: bool
    # A lower line would bring no more likely duplicates, only worse ones.
    fills_the_budget: bool
    # One step nearer to the setting, if there is such a step and it may be made.
    advised: Forecast | None
    missed_a_day: float


@dataclass(frozen=True)
class Agreement:
    wanted: float
    # None until this version has been audited.
    measured: Measured | None
    is_audit_outdated: bool
    # The language model that is configured, and how it has done.
    judge: str | None
    comparison: Comparison | None

    @property
    def share(self) -> Share | None:
        return self.measured.now.agreement if self.measured else None

    @property
    def sentence(self) -> str:
        if not self.measured:
            return "Agreement has not been measured."
        if not (share := self.share):
            return f"At this setting {self.measured.now}, so there is no agreement to measure."
        return (
            f"Agreement is {share.value:.0%}, and very likely between {share.low:.0%} and "
            f"{share.high:.0%}: at this setting {self.measured.now}."
        )

    @property
    def advice(self) -> str:
        aim = f"the {self.wanted:.0%} that the settings ask for"
        if not (measured := self.measured):
            why = "The model has changed since the last audit. " if self.is_audit_outdated else ""
            return f"{why}An audit on the Report page takes ten minutes, and checks {aim}."
        if advised := measured.advised:
            way = "Raise" if advised.line > measured.now.line else "Lower"
            return f"{way} the line one step, towards {aim}. Then {advised}."
        if self.share and abs(self.share.value - self.wanted) <= 0.1:
            return f"Keep the line: it gives about {aim}. Another audit would narrow the range."
        is_bold = self.share and self.share.value < self.wanted
        if measured.fills_the_budget and not is_bold:
            return "Keep the line: it already fills the daily budget."
        if measured.may_move and is_bold:
            return (
                f"Keep the line, though it falls short of {aim}: a step up would change little, "
                "or leave hardly any likely duplicates."
            )
        return f"One audit moves the line no nearer than this to {aim}. Audit again in a while."

    def as_fields(self) -> dict[str, Any]:
        """For programs."""
        share = self.share and {name: round(x, 4) for name, x in asdict(self.share).items()}
        return {"measured": share, "summary": self.sentence, "advice": self.advice}

    @property
    def about_the_judge(self) -> str | None:
        if not (self.judge and self.measured and (made := self.comparison)):
            return None
        alone = "Agreement is measured for the bot alone."
        if not made.pairs:
            return f"{alone} The language model {self.judge} has read no audited pair."
        fate = "does worse, so it no longer decides" if made.is_worse else "has the last word"
        return (
            f"{alone} Of {counted(made.pairs, 'audited pair')}, it made the reviewer's call on "
            f"{made.alone}, and with the language model {self.judge} on {made.with_judge}. "
            f"The model {fate}."
        )


def agreement(app: App, site: str, model: str | None = None) -> Agreement:
    """At the site's line as it is now. `model` is a version's own name, by default the site's."""
    serving, settings = serving_name(app, site), app.settings.for_site(site)
    judge = settings.second_opinion.model if settings.second_opinion.url else None
    with app.database.read() as connection:
        standing = [one for one in audits.of_site(connection, site) if one.stands]
        comparison = audits.comparison(connection, site, judge) if judge else None
    own = [one for one in standing if one.model == serving and model in (None, serving)]
    measured = _measure(app, site, own, own[-1] is standing[-1]) if own else None
    is_outdated = bool(standing and not own)
    return Agreement(settings.flagging.agreement, measured, is_outdated, judge, comparison)


def serving_name(app: App, site: str) -> str:
    return app.models.manifest(site, app.models.serving(site)).name


def line_to_audit(app: App, site: str) -> float:
    return max(app.line(site), LOWEST_LINE)


def rate(a_day: float) -> str:
    """Such as `about 3 a week`."""
    for name, days in _PERIODS.items():
        if a_day * days >= 1.5:
            return f"about {round(a_day * days):,} a {name}"
    return "one a year at most"


def _measure(app: App, site: str, own: list[Audit], is_latest: bool) -> Measured:
    latest, flagging = own[-1], app.settings.for_site(site).flagging
    with app.database.read() as connection:
        offers = audits.offers(connection, latest.id)
        pairs = audits.pairs_of(connection, *(one.id for one in own))
    answers = [(one.chance, one.is_duplicate) for one in pairs if one.answer != UNSURE]
    findings = Findings(np.array([one.chance for one in offers]), answers)
    asked = Span(offers[-1].asked_at, offers[0].asked_at)
    days = max(asked.until - asked.since, HOUR) / DAY

    def forecast(line: float) -> Forecast:
        a_day = min(findings.count(line) / days, flagging.daily_budget or np.inf)
        return Forecast(line, a_day, findings.agreement(line))

    line = line_to_audit(app, site)
    now, may_move = forecast(line), is_latest and latest.shift is None
    better = findings.better_line(line, flagging.agreement) if may_move else line
    if fills_the_budget := now.a_day == flagging.daily_budget:
        better = max(better, line)
    return Measured(
        latest=latest,
        audits=len(own),
        answers=len(answers),
        above_the_line=[said for chance, said in answers if chance >= line],
        questions=len(offers),
        asked=asked,
        now=now,
        may_move=may_move,
        fills_the_budget=fills_the_budget,
        advised=None if better == line else forecast(better),
        missed_a_day=findings.missed(line) / days,
    )
