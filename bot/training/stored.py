"""Finds and loads a classifier by what a person calls it."""

from dataclasses import dataclass
from pathlib import Path

from bot.app import DAMAGE, App
from bot.errors import UserError
from bot.store import sites
from bot.training.pair_models import PairModels, PairRecord
from models.kinds import ASIM, AUTO, KINDS
from models.pair_model import PairModel, Parts
from models.version import assemble


@dataclass(frozen=True)
class Stored:
    name: str
    kind: str
    model: PairModel
    # Only for a model of a pair file. The others belong to a version.
    folder: Path | None = None


def load_classifier(app: App, given: str | None, site: str | None = None) -> Stored:
    """With a site, one of its versions, by default the one that serves it.

    Without, a model of a pair file, by default the latest, or else any version.
    """
    if given and given.lower() in (*KINDS, AUTO):
        given = given.lower()
    if site:
        chosen = app.versions.resolve(site, given) if given else app.active_version(site)
        return _of_version(app, site, chosen)
    if record := PairModels(app.data).find(given):
        return _of_record(app, record)
    if given in (None, ASIM, "shipped", app.versions.manifest("SITE", None).name):
        return _of_version(app, "SITE", None)
    with app.database.read() as connection:
        names = [one.name for one in sites.every(connection)]
    for name in names:
        if given in app.versions.readable(name):
            return _of_version(app, name, given)
    if given in (*KINDS, AUTO):
        raise UserError(
            f"No {given} model has been trained on pairs. "
            f"Run `bot train --pairs FILE --model {given}` first."
        )
    raise UserError(f"There is no model {given}. See `bot models` and `bot models --pairs`.")


def _of_version(app: App, site: str, name: str | None) -> Stored:
    version = app.load_version(site, name)
    return Stored(version.manifest.name, version.manifest.kind, version.model)


def _of_record(app: App, record: PairRecord) -> Stored:
    folder, encoder = PairModels(app.data).root / record.name, app.settings.model.encoder
    if record.kind == ASIM and record.encoder != encoder:
        raise UserError(
            f"The model {record.name} was fitted for the encoder {record.encoder}, not {encoder}. "
            "Train it again, or change model.encoder back."
        )
    try:
        model = assemble(record.kind, Parts.load(folder), app.device())
    except DAMAGE:
        raise UserError(f"The model in {folder} is damaged. Train it again.") from None
    return Stored(record.name, record.kind, model, folder)
