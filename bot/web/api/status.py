"""Whose token it is, and how the bot is doing."""

from dataclasses import replace

from pydantic import ConfigDict, Field

from bot.services.accounts.reviewers import Reviewer
from bot.services.operating import status
from bot.sites import site_host
from bot.web.api.routes import Routes
from bot.web.api.shapes import Paged, Paging, Shape, page_of
from bot.web.context import app, reviewer

routes = Routes()


class ReviewedSite(Shape):
    name: str
    host: str
    tags: list[str] = Field(description="Those that the bot watches. Empty means all of them.")


class Me(Shape):
    name: str
    sites: list[ReviewedSite] = Field(description="Those that this person may review.")

    @classmethod
    def of(cls, person: Reviewer) -> "Me":
        sites = [
            ReviewedSite(name=site, host=site_host(site), tags=app().settings.for_site(site).tags)
            for site in person.sites
        ]
        return cls(name=person.name, sites=sites)


class Status(Shape):
    """These have the same meaning as in `bot status --json`."""

    model_config = ConfigDict(extra="ignore")  # The rest of that report is the operator's business.

    site: str
    questions: int
    indexed: int
    searched_share: float
    coverage: str
    matched: int
    unmatched: int
    queue: int
    lag_seconds: int | None
    model: str
    calibrated: bool


@routes.add("GET", "/me")
def get_me() -> Me:
    """The token's owner, and their sites."""
    return Me.of(reviewer())


@routes.add("GET", "/status")
def list_statuses(query: Paging) -> Paged[Status]:
    """What is stored for each of your sites, and how the watching goes."""
    page = page_of(reviewer().sites, query)
    reports = status.status(app(), replace(reviewer(), sites=tuple(page.pop("items"))))
    return Paged[Status](items=[Status(site=site, **one) for site, one in reports.items()], **page)
