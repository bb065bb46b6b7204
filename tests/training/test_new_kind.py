"""A new classifier is one class, named in one place."""

import json

import numpy as np

from models.classifiers.kinds import KINDS, Kind
from models.classifiers.pair_model import WordModel, are_duplicates
from models.classifiers.parts import Parts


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


def test_a_kind_that_is_named_in_one_place_trains_and_is_tested(bot, app, monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "base-rate", Kind(__name__, "BaseRate", 2, False))
    rows = (f"Topic {n}\tCase {n}\t{int(n % 4 == 0)}\n" for n in range(80))
    (file := tmp_path / "pairs.tsv").write_text(
        "question1\tquestion2\tis_duplicate\n" + "".join(rows)
    )
    assert "Saved base-rate" in bot("train", "--pairs", file, "--model", "base-rate").out
    assert app.models.load_classifier("base-rate").model.share == 0.25
    found = json.loads(bot("evaluate", "--pairs", file, "--json").out)
    assert (found["kind"], found["accuracy"]) == ("base-rate", 0.75)
