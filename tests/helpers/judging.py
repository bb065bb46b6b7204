"""Model versions with and without a judgement, whatever the shipped one has."""

import json
import shutil
from dataclasses import asdict, replace

from bot.matching import versions
from models.manifest import SHIPPED, Manifest
from models.ranking.judgement import Judgement
from tests.helpers.sites import SITE

# By similarity alone: duplicate above 0.6, direct above 0.45, indirect above 0.3.
BY_SIMILARITY = Judgement(
    weights={"similarity": [60.0, 40.0, 20.0, 0.0]},
    bias=[-27.0, -15.0, -6.0, 0.0],
    quantiles=[0.0],
)


def version_with(app, judgement=BY_SIMILARITY, site=SITE):
    shipped = app.models.load(site, None)
    manifest = replace(
        shipped.manifest, name=app.models.new_name(site), judges=judgement is not None
    )
    return replace(shipped, manifest=manifest, judgement=judgement)


def serve(app, judgement=BY_SIMILARITY, site=SITE, **manifest):
    version = version_with(app, judgement, site)
    version = replace(version, manifest=replace(version.manifest, **manifest))
    app.models.save(site, version, serve=True)
    return version


def ship_a_judgement(monkeypatch, tmp_path, **manifest):
    folder = shutil.copytree(SHIPPED, tmp_path / "shipped")
    (folder / "judgement.json").write_text(json.dumps(asdict(BY_SIMILARITY)))
    replace(Manifest.load(folder), judges=True, **manifest).save(folder)
    monkeypatch.setattr(versions, "SHIPPED", folder)
