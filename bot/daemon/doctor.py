"""Tries each thing that the daemon depends on. It posts nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import torch
from sqlalchemy.exc import DatabaseError

from bot.announcing.destinations import Room, destinations
from bot.app import App
from bot.daemon.health import problems
from bot.daemon.heartbeat import last_heartbeat
from bot.errors import UserError
from bot.jobs.fetching.fetch import connect
from bot.matching.encoders import unused_gpu
from bot.matching.index.snapshot import Snapshot
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.operating.opinions import opinion_status
from bot.services.operating.version_advice import version_advice
from bot.services.sites import stored_sites
from bot.store.content import sites
from bot.store.engine.integrity import RESTORE, damage
from bot.wording import counted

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


Remarks = Iterator[tuple[Grade, str]]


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
            for grade, text in check(app):
                yield Result(subject, grade, text)
        except (UserError, DatabaseError) as error:
            yield Result(subject, Grade.FAIL, str(getattr(error, "orig", error)))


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
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"
        yield Grade.OK, f"The encoder {encoding.encoder} runs on {name}{precision}."
    if fault := unused_gpu(app.settings.model.device):
        yield Grade.NOTE, fault
    elif (
        device.type == "cpu" and app.settings.model.device == "auto" and shutil.which("nvidia-smi")
    ):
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
    for site in watched:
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
        if not isinstance(place, Room):
            yield Grade.NOTE, f"{place.key} was not tried, since that would post to it."
            continue
        try:
            place.chat.questions_posted()
            yield Grade.OK, f"Signed in, and read {place.key}."
        except UserError as error:
            yield Grade.FAIL, f"{place.key}: {error}"


def _second_opinion(app: App) -> Remarks:
    if status := opinion_status(app):
        untried = "The doctor sends it none, since a request may cost money."
        first, *failure = status.lines()
        yield Grade.NOTE if status.failing else Grade.OK, " ".join([first, untried, *failure])


def _daemon(app: App) -> Remarks:
    if last_heartbeat(app.database) is None:
        yield Grade.NOTE, "None has run here yet. Start `bot run`."
    elif found := problems(app.database, app.settings):
        yield from ((Grade.FAIL, line) for line in found)
    else:
        yield Grade.OK, "Polling and matching are up to date."
