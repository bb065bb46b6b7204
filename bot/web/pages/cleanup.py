"""The old questions that `backfill` found: those that wait, and the verdicts on the others."""

from dataclasses import replace

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from bot.domain import ReviewState
from bot.services.reviewing.cleanup import cleanup_page, first_place, judged_page
from bot.services.reviewing.seen import SeenPair
from bot.services.reviewing.verdicts import last_decision, undo_on_pair
from bot.web.context import app, chosen_site, number, page_number, reviewer
from bot.web.pages.actions import announce_undone
from bot.web.pages.filters import Filters

pages = Blueprint("cleanup", __name__)


@pages.get("/cleanup")
def page() -> str:
    site, current = chosen_site(), page_number()
    filters = Filters(tab="cleanup", on=site, tag=Filters.of_request().tag)
    shown = cleanup_page(app(), reviewer(), filters.view(), current) if site else None
    return render_template(
        "cleanup.html",
        site=site,
        filters=replace(filters, place=first_place(current)),
        batch=shown,
        page=current,
        last=last_decision(app(), reviewer(), site),
    )


@pages.get("/cleanup/judged")
def judged() -> str:
    site, current = chosen_site(), page_number()
    found = vars(judged_page(app(), reviewer(), site, current)) if site else {}
    filters = Filters(
        tab="cleanup", on=site, state=ReviewState.JUDGED, page=Filters.of_request().page
    )
    return render_template("cleanup_judged.html", site=site, filters=filters, page=current, **found)


@pages.post("/cleanup/judged/<site>")
def undo(site: str) -> ResponseReturnValue:
    pair = SeenPair(site, number("question") or 0, number("target") or 0)
    if undone := undo_on_pair(app(), reviewer(), pair):
        announce_undone(undone)
    else:
        flash("You have no verdict on that pair, so nothing was undone.", "error")
    return redirect(url_for("cleanup.judged", site=site, page=number("page")), 303)
