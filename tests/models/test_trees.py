import gzip

import lightgbm
import numpy as np
import pytest

from models.manifest import SHIPPED
from models.ranking.trees import MOST_LEAVES, Trees


def assert_as_lightgbm(text, table):
    expected = lightgbm.Booster(model_str=text).predict(table, raw_score=True, num_threads=1)
    assert Trees(text).scores(table) == pytest.approx(expected, abs=1e-9)


def with_gaps(table, random):
    table = table.astype(np.float32)
    for value in (np.nan, 0, np.inf, -np.inf):
        table[random.random(table.shape) < 0.05] = value
    return table


def test_the_shipped_trees_score_as_in_lightgbm():
    text = gzip.decompress((SHIPPED / "ranker.txt.gz").read_bytes()).decode()
    random = np.random.default_rng(0)
    table = random.normal(size=(1000, len(Trees(text).names))) * random.choice(
        [0.1, 1, 99], (1000, 1)
    )
    assert_as_lightgbm(text, with_gaps(table, random))
    assert Trees(text).scores(table[:0]).shape == (0,)


@pytest.mark.parametrize("rows", [5, 60, 500])  # Few rows make small trees, or a single leaf.
def test_new_trees_score_as_in_lightgbm(rows):
    random = np.random.default_rng(rows)
    table = random.integers(-3, 4, (rows, 4)).astype(float)
    truth = table.sum(1) + random.normal(size=rows) > 0
    table[truth & (random.random(rows) < 0.5), 0] = np.nan
    table[~truth & (random.random(rows) < 0.5), 1] = np.nan
    parameters = {"objective": "binary", "num_leaves": MOST_LEAVES, "verbose": -1, "num_threads": 1}
    text = lightgbm.train(parameters, lightgbm.Dataset(table, truth), 20).model_to_string()
    assert_as_lightgbm(text, with_gaps(random.integers(-8, 9, (300, 4)) / 2, random))


@pytest.mark.parametrize("text", ["", "no model", "feature_names=a\nTree=0\nnum_leaves=2"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="not the ranker's trees"):
        Trees(text)
