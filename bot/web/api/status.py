"""Whose token it is, and how the bot is doing."""

from flask import Blueprint
from pydantic import ConfigDict, Field

from bot.services.operating import status
from bot.sites import site_host
from bot.web.api.shapes import Paged, Paging, Shape
from bot.web.context import app, reviewer

routes = Blueprint("status", __name__)


class ReviewedSite(Shape):
    name: str
    host: str
    tags: list[str] = Field(description="Those that the bot watches. Empty means all of them.")


class Me(Shape):
    name: str
    sites: list[ReviewedSite] = Field(description="Those that this person may review.")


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


@routes.get("/me")
def get_me() -> Me:
    """The token's owner, and their sites."""
    sites = [
        ReviewedSite(name=site, host=site_host(site), tags=app().settings.for_site(site).tags)
        for site in reviewer().sites
    ]
    return Me(name=reviewer().name, sites=sites)


@routes.get("/status")
def list_statuses(query: Paging) -> Paged[Status]:
    """What is stored for each of your sites, and how the watching goes."""
    reports = status.status(app(), reviewer())
    return Paged[Status].cut_from(
        [Status(site=site, **one) for site, one in reports.items()], query
    )
