"""What is stored for each site, and how the watching goes."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from bot.app import App
from bot.config import Settings
from bot.errors import UserError
from bot.jobs.fetching.estimate import Estimate, stored_estimates
from bot.services.accounts.reviewers import Reviewer
from bot.services.operating.version_advice import version_advice
from bot.sites import current_name
from bot.store.content import links, posts, sites
from bot.store.review import matches, outbox, queue


@dataclass(frozen=True)
class SiteCounts:
    """The few figures that are quick enough for a monitor to ask for often."""

    questions: int
    unmatched_questions: int
    set_aside_questions: int
    queued_questions: int
    polled_at: float | None


def status(app: App, reviewer: Reviewer) -> dict[str, dict[str, Any]]:
    """By site, for each that the reviewer may review."""
    quota = app.api.throttle.quota()
    with app.database.read() as connection:
        left = stored_estimates(connection, app.settings, quota, reviewer.sites)
    return {
        site: _site_report(app, site) | _history_report(left.get(site)) for site in reviewer.sites
    }


def last_polls(app: App, reviewer: Reviewer) -> dict[str, float | None]:
    """When each of the reviewer's sites was last polled."""
    with app.database.read() as connection:
        return {site: sites.get(connection, site).polled_at for site in reviewer.sites}


def site_counts(app: App) -> dict[str, SiteCounts]:
    with app.database.read() as connection:
        return {
            site.name: SiteCounts(
                posts.count_questions(connection, site.name),
                matches.count_unmatched_live(connection, site.name),
                matches.count_set_aside(connection, site.name),
                queue.count_flagged(connection, site.name),
                site.polled_at,
            )
            for site in sites.every(connection)
        }


def announcement_counts(app: App) -> list[tuple[str, str, int]]:
    """By destination and state."""
    with app.database.read() as connection:
        return sorted((*key, count) for key, count in outbox.counts(connection).items())


def _site_report(app: App, name: str) -> dict[str, Any]:
    quota, searched = app.api.throttle.quota(), app.coverage(name)
    with app.database.read() as connection:
        site = sites.get(connection, name)
        return {
            "questions": searched.stored,
            "answers": posts.count_answers(connection, name),
            "links": links.count(connection, name),
            "indexed": searched.indexed,
            "searched_share": round(searched.share, 4),
            "coverage": str(searched),
            "matched": matches.count_matched(connection, name),
            "lag_seconds": site.polled_at and round(time.time() - site.polled_at),
            "unmatched": matches.count_unmatched_live(connection, name),
            "queue": queue.count_flagged(connection, name),
            "unsent": outbox.count_unfinished(connection, name),
            "announced": outbox.count_sent(connection, name),
            "quota": asdict(quota),
            **_model_report(app, site),
            **_settings_report(app.settings.for_site(name), name),
        }


def _history_report(estimate: Estimate | None) -> dict[str, Any]:
    return {"history_progress": estimate and asdict(estimate) | {"summary": str(estimate)}}


def _settings_report(settings: Settings, site: str) -> dict[str, Any]:
    entry = settings.entries.get(current_name(site))
    admission = settings.sign_in.model_dump(
        include={"moderators", "gold_badges", "reputation", "accounts"}
    )
    return {
        "tags": settings.tags,
        "history": settings.history.model_dump(),
        "reviewers": {
            "chat": list(
                dict.fromkeys(settings.chat.reviewers + (entry.reviewers if entry else []))
            ),
            "pages": admission if settings.sign_in.client_id else None,
        },
    }


def _model_report(app: App, site: sites.SiteRecord) -> dict[str, Any]:
    from bot.services.trust.agreement import agreement  # Slow to import.

    flagging = app.settings.for_site(site.name).flagging
    report: dict[str, Any] = {
        "model": site.model or "shipped",
        "calibrated": False,
        "model_problem": None,
        "agreement": None,
        "model_advice": version_advice(app, site.name),
        "flagging": {
            "rule": "agreement",
            "value": flagging.agreement,
            "daily_budget": flagging.daily_budget,
        },
    }
    try:
        manifest = app.models.manifest(site.name, site.model)
        report |= {"model": manifest.name, "calibrated": manifest.calibrated_for == site.name}
        app.models.check(site.name, site.model)
        report["agreement"] = agreement(app, site.name).as_fields()
    except UserError as error:
        report["model_problem"] = str(error)
    return report
