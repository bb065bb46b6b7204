"""How the asking for second opinions goes."""

from dataclasses import dataclass

from bot.app import App
from bot.domain import date_text
from bot.jobs.matching.ruling import deciding_model
from bot.jobs.opinions import usage
from bot.wording import counted


@dataclass(frozen=True)
class OpinionStatus:
    model: str
    asked_today: int
    daily_cap: int
    # No opinion has arrived since the last failure.
    failing: bool
    last_failure: str | None
    failed_at: int | None
    # The sites whose audits it did worse in than the bot alone.
    only_advises: list[str]

    def lines(self) -> list[str]:
        lines = [
            f"{self.model} has had {self.asked_today:,} of today's "
            f"{counted(self.daily_cap, 'request')}."
        ]
        if self.failed_at:
            when = date_text(self.failed_at, "%Y-%m-%d at %H:%M UTC")
            since = "" if self.failing else ", and it has answered since"
            lines.append(f"The last failure was on {when}{since}. {self.last_failure}")
        for site in self.only_advises:
            lines.append(f"On {site} it only advises, since it did worse than the bot in audits.")
        return lines


def opinion_status(app: App) -> OpinionStatus | None:
    """None while second opinions are off."""
    settings = app.settings.second_opinion
    if not (settings.url and settings.model):
        return None
    with app.database.read() as connection:
        used = usage.today(connection)
        sites = app.settings.sites
        stopped = [site for site in sites if not deciding_model(connection, app.settings, site)]
    failed_at = round(used.failed_at) if used.failed_at else None
    failure = used.failing, used.last_failure, failed_at
    return OpinionStatus(settings.model, used.asked, settings.daily_cap, *failure, stopped)
