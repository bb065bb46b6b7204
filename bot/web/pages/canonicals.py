"""A site's lists, pins and blocks, and the targets that may deserve either.

A list is pasted or uploaded, never fetched.
"""

import time
from typing import Any

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.domain import ListEntry, TargetRule, date_text
from bot.errors import UserError
from bot.services.canonicals import entries, lists
from bot.services.canonicals.entries import BUILT_IN, Change, Ranking
from bot.services.canonicals.lists import ListFormat
from bot.services.questions import site_of, stored_or_fetched
from bot.serving import LARGEST_UPLOAD_BYTES
from bot.web.context import app, chosen_site, number, page_number, reviewer
from bot.web.form_results import form_results, typed_form

pages = Blueprint("canonicals", __name__)

_DOWNLOADS = {ListFormat.JSON: "lists.json", ListFormat.TEXT: "lists.txt"}
_KEPT = " You can restore what was there, under “Removed or replaced”."
_LISTS = "lists"


@pages.get("/canonicals")
def page() -> ResponseReturnValue:
    """It shows the `list`, or else the `tab`: all lists, or a ranking. `edit` is an entry's id."""
    site, current, tab = chosen_site(), page_number(), request.args.get("tab")
    if tab not in (None, _LISTS, *Ranking):
        abort(400, f"tab must be one of: {', '.join((_LISTS, *Ranking))}.")
    name = None if tab else request.args.get("list") or TargetRule.PINNED.value
    shown = {"typed": {}, "built_in": BUILT_IN} | form_results().of_request()
    if site and name:
        shown |= vars(entries.on_list(app(), reviewer(), site, name, current))
        if id_ := number("edit"):
            shown["edited"] = entries.canonical(app(), reviewer(), site, id_)
    elif site and tab == _LISTS:
        shown |= vars(lists.lists_page(app(), reviewer(), site, current))
        shown["former"] = lists.former_lists(app(), reviewer(), site) if current == 1 else []
    elif site and tab:
        shown |= vars(entries.ranked(app(), reviewer(), site, Ranking(tab), current))
    drawn = render_template(
        "canonicals/canonicals.html", site=site, name=name, tab=tab, page=current, **shown
    )
    return drawn, 400 if "refusal" in shown else 200


@pages.post("/canonicals/<site>/entry")
def change(site: str) -> ResponseReturnValue:
    """Every button on an entry, and Undo, which is the opposite change."""
    form, place = request.form, {key: request.args.get(key) for key in ("list", "tab", "page")}
    name, text, seen = form.get("name", ""), form.get("question", ""), form.get("seen")
    if name in BUILT_IN and (named := site_of(reviewer(), text, site)) != site:
        site, place["page"] = named, None
    try:
        # A row sends `seen`, and its question may be one that the site no longer shows.
        id_ = (seen and number("question")) or stored_or_fetched(app(), reviewer(), site, text).id
        triggers, not_for = (tuple(form.get(k, "").splitlines()) for k in ("triggers", "not_for"))
        entry = ListEntry(id_, triggers, not_for, form["note"]) if "note" in form else None
        asked = Change(id_, name, "takes_off" in form, entry, seen)
        kept: dict[str, Any] = {"done": entries.change_entries(app(), reviewer(), site, [asked])}
    except UserError as error:
        kept = {"refusal": str(error), "typed": typed_form()}
        place["edit"] = request.args.get("edit")
    return _back(site, place, **kept)


@pages.post("/canonicals/<site>/lists")
def add(site: str) -> ResponseReturnValue:
    name, pasted = request.form.get("name", "").strip(), request.form.get("text", "")
    file = request.files.get("file")
    try:
        if bool(file) == bool(pasted.strip()):
            raise UserError("Either paste a list or choose a file.")
        content = file.stream.read(LARGEST_UPLOAD_BYTES) if file else pasted.encode()
        # It is also the default name, and one paste must not replace another.
        source = (file and file.filename) or date_text(time.time(), "pasted %Y-%m-%d %H:%M:%S")
        done = lists.import_lists(app(), reviewer(), site, content, source, name or None)
    except UserError as error:
        refusal = f"{error} Nothing was changed."
        return _back(site, {"tab": _LISTS}, refusal=refusal, typed=typed_form())
    flash(done.in_words() + (_KEPT if done.former_id else ""))
    return _back(site, {"tab": _LISTS})


@pages.post("/canonicals/<site>/lists/remove")
def remove(site: str) -> ResponseReturnValue:
    try:
        gone = lists.remove_lists(app(), reviewer(), site, [request.form.get("name", "")])
    except UserError as error:
        flash(str(error), "error")
    else:
        flash(f"Removed “{gone.names[0]}”.{_KEPT}")
    return _back(site, {"tab": _LISTS})


@pages.post("/canonicals/<site>/lists/restore")
def restore(site: str) -> ResponseReturnValue:
    try:
        done = lists.restore_lists(app(), reviewer(), site, request.form.get("former_id", 0, int))
    except UserError as error:
        flash(str(error), "error")
    else:
        flash(done.in_words("Restored") + (_KEPT if done.former_id else ""))
    return _back(site, {"tab": _LISTS})


@pages.get("/canonicals/<site>/lists.<any(json, text):format_>")
def export(site: str, format_: str) -> Response:
    chosen = ListFormat(format_)
    text = lists.export_lists(app(), reviewer(), site, request.args.getlist("name"), chosen)
    headers = {"Content-Disposition": f"attachment; filename={_DOWNLOADS[chosen]}"}
    return Response(text, mimetype="text/plain", headers=headers)


def _back(site: str, place: dict[str, Any], **kept: object) -> ResponseReturnValue:
    outcome = form_results().keep("canonicals.page", **kept) if kept else None
    return redirect(url_for("canonicals.page", site=site, outcome=outcome, **place), 303)
