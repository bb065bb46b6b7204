"""What each request is served with, and the parameters that many pages share."""

from flask import abort, current_app, g, request

from bot.app import App
from bot.services.accounts.reviewers import Reviewer

LARGEST_ID = 2**31 - 1
LAST_PAGE = 4000


def app() -> App:
    found: App = current_app.extensions["app"]
    return found


def reviewer() -> Reviewer:
    found: Reviewer = g.reviewer
    return found


def is_browser() -> bool:
    """A script has no Back or reload to fear, and may take a redirect for something else."""
    return "text/html" in request.accept_mimetypes.values()


def permitted(site: str) -> str:
    reviewer().require(site)
    return site


def chosen_site() -> str | None:
    """For pages that show one site at a time. None while no site is stored."""
    named = _parameter("site")
    return permitted(named) if named else next(iter(reviewer().sites), None)


def number(name: str, largest: int = LARGEST_ID) -> int | None:
    text = _parameter(name)
    if text and not (text.isdecimal() and len(text) < 11 and 1 <= int(text) <= largest):
        abort(400, f"{name} must be a whole number from 1 to {largest:,}.")
    return int(text) if text else None


def page_number() -> int:
    return number("page", LAST_PAGE) or 1


def _parameter(name: str) -> str:
    """What a person chose in a form outranks the address that the form was sent to."""
    return (request.form.get(name) or request.args.get(name, "")).strip()
