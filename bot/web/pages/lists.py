"""A site's lists of canonical questions. A list is pasted or uploaded, never fetched."""

import time

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.domain import date_text
from bot.errors import UserError
from bot.services.canonicals import lists
from bot.services.canonicals.lists import ListFormat
from bot.serving import LARGEST_UPLOAD_BYTES
from bot.web.context import app, chosen_site, page_number, reviewer
from bot.web.form_results import form_results, typed_form

pages = Blueprint("lists", __name__)

_DOWNLOADS = {ListFormat.JSON: "lists.json", ListFormat.TEXT: "lists.txt"}
_KEPT = " You can restore what was there, under “Removed or replaced”."


@pages.get("/lists")
def page() -> ResponseReturnValue:
    site, current, name = chosen_site(), page_number(), request.args.get("name")
    if site and name:
        found = vars(lists.list_page(app(), reviewer(), site, name, current))
        return render_template("list.html", site=site, page=current, **found)
    found = vars(lists.lists_page(app(), reviewer(), site, current)) if site else {}
    former = lists.former_lists(app(), reviewer(), site) if site and current == 1 else []
    outcome = form_results().of_request() or {"typed": {}}
    drawn = render_template(
        "lists.html", site=site, former=former, page=current, **found, **outcome
    )
    return drawn, 400 if "refusal" in outcome else 200


@pages.post("/lists/<site>")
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
        key = form_results().keep("lists.page", refusal=str(error), typed=typed_form())
        return redirect(url_for("lists.page", site=site, outcome=key), 303)
    flash(done.in_words() + (_KEPT if done.former_id else ""))
    return redirect(url_for("lists.page", site=site), 303)


@pages.post("/lists/<site>/remove")
def remove(site: str) -> ResponseReturnValue:
    try:
        gone = lists.remove_lists(app(), reviewer(), site, [request.form.get("name", "")])
    except UserError as error:
        flash(str(error), "error")
    else:
        flash(f"Removed “{gone.names[0]}”.{_KEPT}")
    return redirect(url_for("lists.page", site=site), 303)


@pages.post("/lists/<site>/restore")
def restore(site: str) -> ResponseReturnValue:
    try:
        done = lists.restore_lists(app(), reviewer(), site, request.form.get("former_id", 0, int))
    except UserError as error:
        flash(str(error), "error")
    else:
        flash(done.in_words("Restored") + (_KEPT if done.former_id else ""))
    return redirect(url_for("lists.page", site=site), 303)


@pages.get("/lists/<site>/export.<any(json, text):format_>")
def export(site: str, format_: str) -> Response:
    chosen = ListFormat(format_)
    text = lists.export_lists(app(), reviewer(), site, request.args.getlist("name"), chosen)
    headers = {"Content-Disposition": f"attachment; filename={_DOWNLOADS[chosen]}"}
    return Response(text, mimetype="text/plain", headers=headers)
