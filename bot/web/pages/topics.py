"""A site's topics, one topic, and what its keys do."""

from dataclasses import replace

from flask import Blueprint, Response, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from bot.errors import UserError
from bot.services.curating import browsing, editing
from bot.services.errors import NotFound
from bot.services.reviewing.verdicts import last_decision
from bot.services.topics.markdown import as_markdown, figures
from bot.services.topics.topic import LACK_HEADINGS, Lack
from bot.web.context import LARGEST_ID, app, chosen_site, number, page_number, reviewer
from bot.web.failures import failure_page
from bot.web.form_results import form_results
from bot.web.pages.filters import TOPICS, Filters
from bot.wording import counted

pages = Blueprint("topics", __name__)
pages.add_app_template_filter(figures)

_TOPIC = f"/topics/<site>/<int(max={LARGEST_ID}):topic_id>"
_TABS = {
    None: "All",
    Lack.ANSWER: "No good answer",
    Lack.MERGE: "Answers to merge",
    Lack.REDIRECT: "Weaker originals",
}


@pages.get("/topics")
def page() -> str:
    site, current = chosen_site(), page_number()
    filters, found = _filters(site), {}
    if site:
        found = vars(
            browsing.topics_page(app(), reviewer(), site, filters.tag, filters.lack, current)
        )
    return _drawn(
        "topics/topics.html", filters, page=current, tabs=_TABS, lacks=LACK_HEADINGS, **found
    )


@pages.post("/topics/<site>/group")
def group(site: str) -> ResponseReturnValue:
    filters = _filters(site)
    try:
        editing.group_again(app(), reviewer(), site, filters.tag)
    except NotFound:
        raise
    except UserError as error:
        flash(str(error), "error")
    else:
        flash("Grouped the matched questions again. Curators' edits and verdicts stand.")
    return redirect(replace(filters, page=None).list_url(), 303)


@pages.get("/topics/<site>/export")
def export(site: str) -> Response:
    filters = _filters(site)
    text = browsing.export(app(), reviewer(), site, filters.tag, filters.lack)
    return Response(text, mimetype="text/plain")


@pages.get("/topics/<site>/next")
def next_topic(site: str) -> ResponseReturnValue:
    filters = _filters(site)
    if id_ := browsing.next_topic(app(), reviewer(), site, filters.tag, filters.lack):
        return redirect(filters.topic_url(site, id_))
    flash("Nothing more is waiting for you here. Any that are left were skipped or are held.")
    return redirect(replace(filters, page=None).list_url())


@pages.get(_TOPIC)
def one(site: str, topic_id: int) -> ResponseReturnValue:
    """Any of its questions leads to a topic, so an address outlives a change of canonical."""
    filters, part = _filters(site), number("part") or 1
    if not (found := browsing.topic_page(app(), reviewer(), site, topic_id, part)):
        flash(f"Question {topic_id} has no topic now, so here is the list.")
        return redirect(filters.list_url())
    typed = form_results().of_request(once=True)
    filters = replace(filters, topic=found.topic.id)
    shown = vars(found) | {"may_ask": bool(app().settings.second_opinion.url)}
    drawn = _drawn("topics/topic.html", filters, part=part, typed=typed, **shown)
    return drawn, 400 if "refusal" in typed else 200


@pages.get(f"{_TOPIC}/export")
def export_one(site: str, topic_id: int) -> Response:
    topic = browsing.topic(app(), reviewer(), site, topic_id)
    return Response(as_markdown(site, [topic]), mimetype="text/plain")


@pages.post(f"{_TOPIC}/canonical")
def make_canonical(site: str, topic_id: int) -> ResponseReturnValue:
    member_id = number("member") or 0
    editing.make_canonical(app(), reviewer(), site, topic_id, member_id)
    flash(f"Question {member_id} is now the canonical, and question {topic_id} is a member.")
    return _show(site, member_id)


@pages.post(f"{_TOPIC}/out")
def take_out(site: str, topic_id: int) -> ResponseReturnValue:
    member_id, filters = number("member") or 0, replace(_filters(site), topic=topic_id)
    editing.take_out(app(), reviewer(), site, topic_id, member_id)
    flash(f"Took question {member_id} out of the topic.")
    if "in_review" in request.form:
        return redirect(filters.url("review.next_question"), 303)
    return _show(site, topic_id, part=number("part"), _anchor=_row(number("then")))


@pages.post(f"{_TOPIC}/join")
def join(site: str, topic_id: int) -> ResponseReturnValue:
    joined = editing.join(app(), reviewer(), site, topic_id, request.form.get("url", ""))
    flash(f"{counted(len(joined), 'question')} joined this topic.")
    return _show(site, topic_id, _anchor=_row(number("then")))


@pages.post(f"{_TOPIC}/opinions")
def ask(site: str, topic_id: int) -> ResponseReturnValue:
    given, waiting = browsing.ask_language_model(app(), reviewer(), site, topic_id)
    more = " Ask again for more. If none come, `bot status` says why." if given < waiting else ""
    flash(f"The language model has read {given} of {counted(waiting, 'proposed member')}.{more}")
    return _show(site, topic_id)


@pages.errorhandler(UserError)
def _refused(error: UserError) -> ResponseReturnValue:
    """An edit that is refused leads back to its topic, as that is now."""
    here = request.view_args or {}
    if request.method != "POST" or "topic_id" not in here or isinstance(error, NotFound):
        return failure_page(error)
    if "is_typed" in request.form:
        typed = {"url": request.form.get("url", ""), "refusal": str(error)}
        return _show(**here, outcome=form_results().keep("topics.one", **typed))
    flash(str(error), "error")
    return _show(**here)


def _filters(site: str | None) -> Filters:
    given = Filters.of_request()
    return Filters(tab=TOPICS, on=site, tag=given.tag, lack=given.lack, page=given.page)


def _drawn(template: str, filters: Filters, **shown: object) -> str:
    last = last_decision(app(), reviewer(), filters.on)
    return render_template(template, site=filters.on, filters=filters, last=last, **shown)


def _show(site: str, topic_id: int, **more: object) -> ResponseReturnValue:
    return redirect(_filters(site).topic_url(site, topic_id, **more), 303)


def _row(question_id: int | None) -> str | None:
    return f"q{question_id}" if question_id else None
