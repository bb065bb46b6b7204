"""Tries each thing that the daemon depends on. It posts nothing."""

import json
import os
import platform
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy.exc import DatabaseError

from bot.announcing.destinations import Room, destinations
from bot.app import App
from bot.daemon.health import problems
from bot.daemon.heartbeat import last_heartbeat
from bot.domain import Question, Relation
from bot.errors import UserError
from bot.jobs.fetching.fetch import connect
from bot.jobs.opinions import usage
from bot.jobs.opinions.judge import Case, Judge
from bot.jobs.opinions.prompt import Shown
from bot.jobs.opinions.server import NoOpinion
from bot.matching.encoders import unused_gpu
from bot.matching.index.snapshot import Snapshot
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.redacting import without_keys, without_logins
from bot.services.operating.opinions import opinion_status
from bot.services.operating.version_advice import version_advice
from bot.services.sites import stored_sites
from bot.stackexchange.contact import Finding, try_api, try_chat
from bot.store.content import sites
from bot.store.engine.integrity import RESTORE, damage
from bot.wording import counted
from models.devices import CPU, device_name

_LOW_DISK_BYTES = 10**9


class Grade(StrEnum):
    OK = "ok"
    # It works, and could work better.
    NOTE = "note"
    FAIL = "fail"


@dataclass(frozen=True)
class Result:
    subject: str
    grade: Grade
    text: str
    # Of a service's reply: each field, with its types.
    fields: dict[str, list[str]] = field(default_factory=dict)


Remarks = Iterator[tuple[Grade, str] | tuple[Grade, str, dict[str, list[str]]]]


def examine(app: App) -> Iterator[Result]:
    """A check that fails doesn't keep the later ones from running."""
    checks = {
        "database": _database,
        "disk": _disk,
        "device": _device,
        "model": _models,
        "index": _indexes,
        "api": _api,
        "chat": _chat,
        "opinion": _second_opinion,
        "daemon": _daemon,
    }
    for subject, check in checks.items():
        try:
            for remark in check(app):
                yield Result(subject, *remark)
        except (UserError, DatabaseError) as error:
            yield Result(subject, Grade.FAIL, str(getattr(error, "orig", error)))


def write_report(app: App, results: Sequence[Result]) -> Path:
    """For a bug report. It holds no secret, and of a reply only the names and types of fields."""
    secrets = list(_secrets(app.settings.model_dump()))

    def public(text: str) -> str:
        return without_keys(without_logins(text), secrets).replace(f"{Path.home()}{os.sep}", "~/")

    report = {
        "askedbefore": version("askedbefore"),
        "python": platform.python_version(),
        "system": platform.platform(),
        "results": [asdict(one) | {"text": public(one.text)} for one in results],
    }
    file = app.data / "doctor-report.json"
    file.write_text(json.dumps(report, indent=2), "utf-8")
    return file


def _secrets(setting: object) -> Iterator[str]:
    if isinstance(setting, SecretStr):
        yield setting.get_secret_value()
    elif isinstance(setting, dict):
        for inner in setting.values():
            yield from _secrets(inner)


def _compared(where: str, findings: Sequence[Finding]) -> Remarks:
    for one in findings:
        grade, text = Grade.OK, "The reply is as the bot assumes."
        if one.differences:
            grade, text = Grade.FAIL, " ".join(one.differences)
        elif one.unconfirmed:
            grade, text = Grade.NOTE, f"{text} It did not show {', or '.join(one.unconfirmed)}."
        yield grade, f"{where}, {one.request}: {text}", one.fields


def _database(app: App) -> Remarks:
    with app.database.read() as connection:
        if found := damage(connection):
            raise UserError(f"{app.database} is damaged ({found}). {RESTORE}")
    with app.database.write():
        pass
    yield Grade.OK, f"{app.database} is up to date, and takes a writer."


def _disk(app: App) -> Remarks:
    try:
        with tempfile.TemporaryFile(dir=app.data, buffering=0) as file:
            file.write(b"0")
    except OSError as error:
        raise UserError(
            f"Can't write in {app.data}: {error.strerror}. Mend that, or change --data."
        ) from None
    free = shutil.disk_usage(app.data).free
    text = f"{app.data} has {free / 1e9:,.1f} GB free."
    yield (Grade.OK, text) if free > _LOW_DISK_BYTES else (Grade.NOTE, f"{text} Make more room.")


def _device(app: App) -> Remarks:
    used = [app.encoding(site) for site in (*app.settings.sites, *stored_sites(app))]
    for encoding in {one.encoder: one for one in used or [app.models.encoding()]}.values():
        encoder = app.models.encoder(encoding)
        device, precision = encoder.device, ", in int8" if encoder.is_int8 else ""
        yield Grade.OK, f"The encoder {encoding.encoder} runs on {device_name(device)}{precision}."
    if fault := unused_gpu(app.settings.model.device):
        yield Grade.NOTE, fault
    elif device == CPU and app.settings.model.device == "auto" and shutil.which("nvidia-smi"):
        yield Grade.NOTE, "NVIDIA's tools are here, but torch sees no GPU. Install its CUDA build."


def _models(app: App) -> Remarks:
    stored = stored_sites(app)
    for site in dict.fromkeys([*app.settings.sites, *stored]):
        try:
            manifest = app.models.load_serving(site).manifest
        except UserError as error:
            yield Grade.FAIL, f"{site}: {error}"
            continue
        yield Grade.OK, f"{site}: {manifest.name} loads."
        if advice := version_advice(app, site):
            yield Grade.NOTE, f"{site}: {advice}"


def _indexes(app: App) -> Remarks:
    for site in stored_sites(app):
        snapshot = Snapshot(app.data / "indexes", site, app.encoding(site).key)
        with app.database.read() as connection:
            owner = sites.get(connection, site)
        searched = app.coverage(site)
        if snapshot.file.exists() and not snapshot.load(owner):
            yield Grade.NOTE, f"{site}: {snapshot.file} is damaged. `bot run` rebuilds it."
        yield Grade.OK if searched.share >= MOSTLY_SEARCHED else Grade.NOTE, f"{site}: {searched}"


def _api(app: App) -> Remarks:
    settings = app.settings
    watched = settings.sites or stored_sites(app)
    if not watched:
        yield Grade.NOTE, "Not tried, for want of a site. Give --site, or set `sites`."
        return
    api = connect(app.database, settings.api)
    first, *others = watched
    yield from _compared(first, try_api(api, first, bool(settings.api.key)))
    for site in others:
        try:
            yield Grade.OK, f"{site} replies, and has {counted(api.count(site)[0], 'question')}."
        except UserError as error:
            yield Grade.FAIL, f"{site}: {error}"
    if not settings.api.key:
        yield Grade.NOTE, "Without api.key the quota is 300 a day. Get one at stackapps.com."


def _chat(app: App) -> Remarks:
    places = destinations(app.settings, app.data)
    if not places:
        yield Grade.NOTE, "Nothing is announced. Set chat.room, or add to `announce`."
    for place in places:
        if isinstance(place, Room):
            yield from _compared(place.key, try_chat(place.chat))
        else:
            yield Grade.NOTE, f"{place.key} was not tried, since that would post to it."


def _second_opinion(app: App) -> Remarks:
    """One request, about made-up questions, so that no post is sent."""
    if not (status := opinion_status(app)):
        return
    titles = "How do I take a screenshot?", "How can I capture my screen?", "Why is my Wi-Fi slow?"
    asked, *targets = (Question(id_, 0, title) for id_, title in enumerate(titles))
    case = Case("superuser", asked, [Shown(one) for one in targets])
    try:
        said = Judge(app.database, app.settings, threading.Event()).read(
            case, usage.FOR_NEAR_MISSES
        )
    except NoOpinion as failure:
        raise UserError(str(failure)) from None
    if not said:
        yield Grade.NOTE, "It was not tried, because of its cap or a wait that it asked for."
    elif [one.relation is Relation.DUPLICATE for one in said.values()] == [True, False]:
        yield Grade.OK, "It answers, and tells a plain duplicate from another question."
    else:
        yield Grade.NOTE, "It answers, but misjudges a plain case. Choose a larger model."
    lines = (opinion_status(app) or status).lines()
    yield Grade.NOTE if status.only_advises else Grade.OK, " ".join(lines)


def _daemon(app: App) -> Remarks:
    if last_heartbeat(app.database) is None:
        yield Grade.NOTE, "None has run here yet. Start `bot run`."
    elif found := problems(app.database, app.settings):
        yield from ((Grade.FAIL, line) for line in found)
    else:
        yield Grade.OK, "Polling and matching are up to date."
