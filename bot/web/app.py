"""The queue page."""

from dataclasses import dataclass

from flask import Flask, Response, render_template, request

from bot.config import Settings
from bot.domain import Match, Question, ReviewState, date_text
from bot.matching.coverage import Coverage, coverage
from bot.sites import question_url, site_host, user_url
from bot.store import posts, queue, results, sites
from bot.store.database import Database

_PAGE_SIZE = 50
_TARGETS_SHOWN = 3


@dataclass(frozen=True)
class Queue:
    site: str
    coverage: Coverage
    matches: list[Match]
    targets: dict[int, Question]
    has_more: bool


def create_app(database: Database, settings: Settings) -> Flask:
    app = Flask(__name__)
    # Another name means that a page elsewhere has pointed its own domain at this machine.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    app.jinja_env.globals.update(
        question_url=question_url, user_url=user_url, site_host=site_host, date_text=date_text
    )

    @app.get("/")
    def queue_page() -> str:
        page = min(max(1, request.args.get("page", 1, int)), 1_000_000)
        show_all = request.args.get("show") == "all"
        with database.read() as connection:
            names = [site.name for site in sites.every(connection)]
        queues = [_queue(database, settings, site, page, show_all) for site in names]
        return render_template(
            "queue.html", queues=queues, page=page, show_all=show_all, shown=_TARGETS_SHOWN
        )

    @app.after_request
    def forbid_scripts(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = (
            "default-src 'none'; style-src 'self'; frame-ancestors 'none'"
        )
        return response

    return app


def _queue(database: Database, settings: Settings, site: str, page: int, show_all: bool) -> Queue:
    with database.read() as connection:
        ids = [
            e.question_id
            for e in queue.page(
                connection,
                queue.View(sites=(site,), state=None if show_all else ReviewState.WAITING),
                _PAGE_SIZE + 1,
                (page - 1) * _PAGE_SIZE,
            )
        ]
        stored = results.load(connection, site, ids)
        matches = [stored[id_].match for id_ in ids[:_PAGE_SIZE]]
        target_ids = {one.target_id for match in matches for one in match.suggestions}
        targets = posts.by_id(connection, site, target_ids)
        searched = coverage(connection, settings, site)
    return Queue(site, searched, matches, targets, len(ids) > _PAGE_SIZE)
