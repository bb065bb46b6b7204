"""A new classifier is one class, named in one place."""

import json

import numpy as np

from models.classifiers.kinds import KINDS, Kind
from models.classifiers.pair_model import WordModel, are_duplicates
from models.classifiers.parts import Parts
from tests.helpers.sites import SITE, closure, question


class BaseRate(WordModel):
    """Gives every pair the share of duplicates that it was trained on."""

    def __init__(self, share):
        self.share = share

    @classmethod
    def fit(cls, job):
        return cls(float(are_duplicates(job.examples).mean()))

    def chances(self, pairs):
        return np.tile([self.share, 1 - self.share], (len(pairs), 1))

    def parts(self):
        return Parts({"share": self.share}, {})

    @classmethod
    def from_parts(cls, parts, device):
        return cls(**parts.settings)


def test_a_kind_that_is_named_in_one_place_trains_and_serves(load, bot, app, monkeypatch):
    monkeypatch.setitem(KINDS, "base-rate", Kind(__name__, "BaseRate", 2, False))
    posts = [question(id_, 100 - id_, f"Topic {id_ % 4}, case {id_}") for id_ in range(1, 81)]
    load(posts, [closure(id_, id_ % 4 + 1, 99.5 - id_) for id_ in range(6, 81, 2)])
    assert "It now serves" in bot("train", "--site", SITE, "--model", "base-rate").out
    version = app.matcher(SITE).version
    assert isinstance(version.model, BaseRate) and 0 < version.model.share < 1
    suggestions = json.loads(bot("check", "--site", SITE, "80", "--json").out)
    assert {one["model"] for one in suggestions} == {version.manifest.name}
    assert f"{version.manifest.name} base-rate" in " ".join(bot("models").out.split())
