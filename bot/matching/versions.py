"""The models of a data folder: finds, loads and saves them, and chooses each site's version.

A version serves a site, and is the shipped one or a folder under `models/SITE`. A pair model was
trained on a file of pairs, serves no site, and is a folder under `pair-models`. No folder ever
changes. Only loading imports the models' code, which is slow to import.
"""

import json
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError

from bot.config import ModelSettings
from bot.domain import date_text
from bot.errors import UserError
from bot.store.content import sites
from bot.store.engine.database import Database
from models.classifiers.kinds import AUTO, KINDS
from models.devices import CPU
from models.encoder.published import COMMITS, DEFAULT_ENCODER, EARLIER_ENCODER
from models.errors import BadInput
from models.manifest import EARLIER, EARLIER_NAME, SHIPPED, Encoding, Manifest, PairRecord, checked
from models.text.preparation import PREPARATIONS

if TYPE_CHECKING:
    from models.classifiers.pair_model import PairModel
    from models.encoder.sentence_encoder import SentenceEncoder
    from models.ranking.ranker import Ranker
    from models.version import ModelVersion

# What loading a model's folder raises when a file in it is missing or cut off.
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, SafetensorError)
# The shipped version is the same for every site. This stands in messages where there is none.
_ANY_SITE = "SITE"


@dataclass(frozen=True)
class LoadedClassifier:
    name: str
    kind: str
    model: "PairModel"
    encoding: Encoding
    # Only for a pair model. The others belong to a version.
    folder: Path | None = None


class ModelStore:
    """Wherever a version's name is taken, None means the shipped version."""

    def __init__(self, database: Database, data: Path, settings: ModelSettings) -> None:
        self._database, self._settings = database, settings
        self._versions, self._pair_models = data / "models", data / "pair-models"

    # Listing

    def folder(self, site: str, name: str | None) -> Path:
        if name and name != EARLIER_NAME:
            return self._versions / site / name
        return EARLIER if name or self._settings.encoder == EARLIER_ENCODER else SHIPPED

    def manifest(self, site: str, name: str | None) -> Manifest:
        try:
            return Manifest.load(self.folder(site, name))
        except (OSError, ValueError):
            raise self.damaged(site, name) from None

    def serving(self, site: str) -> str | None:
        with self._database.read() as connection:
            stored = sites.find(connection, site)
        return stored.model if stored else None

    def is_superseded(self, site: str) -> bool:
        """Whether it is served by an earlier shipped version, which it leaves by itself."""
        if self._settings.encoder or not (name := self.serving(site)):
            return False
        with suppress(UserError):
            return EARLIER_NAME in (name, self.manifest(site, name).copy_of)
        return False

    def trained(self, site: str) -> list[str]:
        return sorted(folder.name for folder in (self._versions / site).glob("[!.]*"))

    def readable(self, site: str) -> dict[str | None, Manifest]:
        """Oldest first, beginning with the shipped version."""
        found = {}
        earlier = [EARLIER_NAME] if self.serving(site) == EARLIER_NAME else []
        for name in (None, *earlier, *self.trained(site)):
            with suppress(UserError):
                found[name] = self.manifest(site, name)
        return found

    def resolve(self, site: str, given: str) -> str | None:
        """`given` is a version's name, or a kind of model for the latest trained of that kind."""
        if given in ("shipped", self.manifest(site, None).name):
            return None
        for name, manifest in reversed(self.readable(site).items()):
            if given == name or (given == manifest.kind and not manifest.copy_of):
                return name
        if given in self.trained(site):
            raise self._unusable(site, given)
        raise UserError(f"{site} has no model {given}. See `bot models --site {site}`.")

    def pair_records(self) -> list[PairRecord]:
        """Oldest first."""
        found = []
        for folder in self._pair_models.glob("[!.]*"):
            with suppress(OSError, ValueError):
                found.append(PairRecord.load(folder))
        return sorted(found, key=lambda record: record.trained_at)

    def encoding(self, site: str = _ANY_SITE, name: str | None = None) -> Encoding:
        """The version's own, unless `model.encoder` is set.

        A version that can't serve gets the shipped one's, so that importing and training go on.
        """
        for known in dict.fromkeys((name, None)):
            with suppress(UserError):
                own = self.manifest(site, known).encoding
                if _is_known(own):
                    chosen = self._settings.encoder
                    return Encoding(chosen) if chosen and chosen != own.encoder else own
        return Encoding(self._settings.encoder or DEFAULT_ENCODER)

    def encoding_to_train(self, site: str) -> Encoding:
        """The shipped version's, unless someone has chosen another encoder for the site."""
        encoder, shipped = self.encoding(site, self.serving(site)).encoder, self.encoding()
        return shipped if encoder in (shipped.encoder, *COMMITS) else Encoding(encoder)

    def check(self, site: str, name: str | None) -> Manifest:
        """Raises if the version can't serve with these settings, or in this release."""
        manifest = self.manifest(site, name)
        self._check_encoder(manifest.name, manifest.encoder, f"Run `bot train --site {site}`")
        if manifest.preparation not in PREPARATIONS:
            raise UserError(
                f"The model {manifest.name} was fitted by a release that prepares text in another "
                f"way (preparation {manifest.preparation}). Upgrade askedbefore, or run "
                f"`bot train --site {site}`."
            )
        if not _is_known(manifest.encoding):
            raise UserError(
                f"The model {manifest.name} needs the encoder's tuning {manifest.tuning}, which "
                f"this release lacks. Upgrade askedbefore, or run `bot train --site {site}`."
            )
        return manifest

    # Loading

    def encoder(self, encoding: Encoding) -> "SentenceEncoder":
        from bot.matching.encoders import load_encoder

        return load_encoder(encoding, self._settings)

    def device(self) -> str:
        from bot.matching.encoders import model_device

        return model_device(self._settings.device)

    def load(self, site: str, name: str | None) -> "ModelVersion":
        """With its encoder, so that a version which loads can serve."""
        from models.version import ModelVersion

        device = self.encoder(self.check(site, name).encoding).device
        try:
            return ModelVersion.load(self.folder(site, name), device)
        except BadInput as error:
            raise UserError(str(error)) from None
        except _DAMAGE:
            raise self.damaged(site, name) from None

    def spread(self, site: str, name: str | None) -> list[float]:
        """The version's, without the seconds that it takes to load one."""
        stage = "judgement" if self.manifest(site, name).judges else "calibration"
        try:
            found = json.loads((self.folder(site, name) / f"{stage}.json").read_bytes())
            return checked(found["quantiles"], list[float])
        except (*_DAMAGE, LookupError, TypeError):
            raise self.damaged(site, name) from None

    def load_ranker(self, site: str, name: str | None) -> "Ranker":
        from models.version import load_ranker

        try:
            return load_ranker(self.folder(site, name))
        except _DAMAGE:
            raise self.damaged(site, name) from None

    def load_serving(self, site: str) -> "ModelVersion":
        return self.load(site, self.serving(site))

    def load_classifier(self, given: str | None, site: str | None = None) -> LoadedClassifier:
        """With a site, that of one of its versions, by default the one that serves it.

        Without, a pair model, by default the latest, or else that of any version.
        """
        if given and given.lower() in (*KINDS, AUTO):
            given = given.lower()
        if site:
            return self._of_version(
                site, self.resolve(site, given) if given else self.serving(site)
            )
        for record in reversed(self.pair_records()):
            if given in (None, record.name, record.kind) or (given == AUTO and record.rivals):
                return self._of_record(record)
        shipped = self.manifest(_ANY_SITE, None)
        if given in (None, "shipped", shipped.name, shipped.kind):
            return self._of_version(_ANY_SITE, None)
        with self._database.read() as connection:
            stored = sites.every(connection)
        for one in stored:
            if given in self.readable(one.name):
                return self._of_version(one.name, given)
        if given in (*KINDS, AUTO):
            raise UserError(
                f"No {given} model has been trained on pairs. "
                f"Run `bot train --pairs FILE --model {given}` first."
            )
        raise UserError(f"There is no model {given}. See `bot models` and `bot models --pairs`.")

    # Saving and choosing

    def new_name(self, site: str) -> str:
        return _new_folder(self._versions / site, site).name

    def new_pair_folder(self, kind: str) -> Path:
        return _new_folder(self._pair_models, kind)

    def save(self, site: str, version: "ModelVersion", serve: bool) -> None:
        version.save(self.folder(site, version.manifest.name))
        if serve:
            self._serve(site, version.manifest.name)

    def use(self, site: str, given: str) -> None:
        """Changes the site's version, and only ever to one that can serve."""
        active, chosen = self.serving(site), self.resolve(site, given)
        if chosen and not self._is_whole(site, chosen):
            raise self._unusable(site, chosen)
        self._switch(site, active, chosen)

    def roll_back(self, site: str) -> None:
        """To the version that the site's replaced, or to the shipped one if either is damaged."""
        if not (active := self.serving(site)):
            raise UserError(f"{site} is on the shipped version, and there is none before it.")
        readable = self.readable(site)
        chosen = readable[active].replaces if active in readable else None
        # Old copies were deleted, and the version that they came from was not.
        if chosen and chosen not in readable:
            chosen = readable[active].copy_of
        if chosen and not (chosen in readable and self._is_whole(site, chosen)):
            chosen = None
        self._switch(site, active, chosen)

    def move_on(self, site: str) -> None:
        """To the shipped version, unless someone has chosen another meanwhile."""
        if self.is_superseded(site):
            self._serve(site, None)

    def damaged(self, site: str, name: str | None) -> UserError:
        return UserError(
            f"The model in {self.folder(site, name)} is missing or damaged. Run `bot models "
            f"--site {site} --rollback`, or reinstall askedbefore if it is the shipped one."
        )

    def _unusable(self, site: str, name: str) -> UserError:
        """For a version that was asked for by name, where a rollback would mend nothing."""
        return UserError(
            f"The model in {self.folder(site, name)} is damaged. Choose another, or train it again."
        )

    def _check_encoder(self, model: str, fitted_for: str, cure: str) -> None:
        if (chosen := self._settings.encoder) not in (None, fitted_for):
            raise UserError(
                f"The model {model} was fitted for the encoder {fitted_for}, not {chosen}. {cure}, "
                "or leave model.encoder unset, so that each model uses its own."
            )

    def _of_version(self, site: str, name: str | None) -> LoadedClassifier:
        version = self.load(site, name)
        manifest = version.manifest
        return LoadedClassifier(manifest.name, manifest.kind, version.model, manifest.encoding)

    def _of_record(self, record: PairRecord) -> LoadedClassifier:
        from models.classifiers.pair_model import Parts
        from models.version import assemble

        folder = self._pair_models / record.name
        try:
            model = assemble(record.kind, Parts.load(folder), self.device())
        except _DAMAGE:
            raise UserError(f"The model in {folder} is damaged. Train it again.") from None
        if model.reads_encoder:
            self._check_encoder(record.name, record.encoder, "Train it again")
        return LoadedClassifier(record.name, record.kind, model, record.encoding, folder)

    def _is_whole(self, site: str, name: str) -> bool:
        from models.version import ModelVersion

        try:
            ModelVersion.load(self.folder(site, name), CPU)
        except _DAMAGE:
            return False
        return True

    def _switch(self, site: str, active: str | None, chosen: str | None) -> None:
        self.check(site, chosen)
        # Loading an encoder takes seconds, so the one that is in use is taken to work.
        if (encoding := self.encoding(site, chosen)).encoder != self.encoding(site, active).encoder:
            self.encoder(encoding)
        self._serve(site, chosen)

    def _serve(self, site: str, name: str | None) -> None:
        with self._database.write() as connection:
            sites.change(connection, site, model=name)


def _is_known(encoding: Encoding) -> bool:
    tuning = encoding.tuning_file
    return encoding.preparation in PREPARATIONS and (not tuning or tuning.is_file())


def _new_folder(parent: Path, prefix: str) -> Path:
    """Names sort by age. Quick models can be trained twice in one second."""
    seconds = time.time()
    while (folder := parent / f"{prefix}-{date_text(seconds, '%Y%m%d-%H%M%S')}").exists():
        seconds += 1
    return folder
