import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from models.classifiers.asim import fast
from models.classifiers.asim.fast import PairClassifier
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.asim.training import run
from models.classifiers.classifier import four_columns
from models.manifest import SHIPPED
from models.version import ModelVersion


class Noise:
    """The text "7 of 3" is seven tokens, from seed 3. They share a direction, as real ones do."""

    def __init__(self, width):
        self.width, self.read = width, []

    def token_states(self, texts, max_tokens):
        self.read += texts
        return [self._states(*map(int, text.split(" of ")))[:max_tokens] for text in texts]

    def _states(self, length, seed):
        noise = torch.randn(length, self.width, generator=torch.Generator().manual_seed(seed))
        return (0.3 * noise + 0.25).half().numpy()


def shortlists(questions, longest=60):
    chance = random.Random(0)
    units = [f"{chance.choice([1, 2, *range(3, longest, 7)])} of {seed}" for seed in range(25)]
    return [(newer, older) for newer in units[:questions] for older in chance.sample(units, 10)]


def network(shape):
    if not shape:
        return ModelVersion.load(SHIPPED, "cpu").model.asim
    torch.manual_seed(0)
    asim = Asim(shape).eval()
    for name, weights in asim.named_parameters():
        if "bias" in name:  # Many start at zero, which would hide one that is left out.
            weights.data.normal_(std=0.2)
    return asim


@torch.no_grad()
def plain(asim, pairs, retrieved=True):
    texts = [text for pair in pairs for text in pair]
    read = Noise(asim.shape.width).token_states(texts, 50)
    states = dict(zip(texts, map(torch.from_numpy, read), strict=True))
    logits = sum(run(asim, states, pairs, [retrieved] * len(pairs)))
    return four_columns(logits.softmax(-1).numpy())


@pytest.mark.parametrize("batch_tokens", [1, 300, 100_000])
@pytest.mark.parametrize(
    "shape", [None, Shape(300, narrowed=None, units=200), Shape(16, 8, 5, classes=2)]
)
def test_it_gives_the_plain_networks_answers(monkeypatch, shape, batch_tokens):
    monkeypatch.setattr(fast, "_CPU_BATCH_TOKENS", batch_tokens)
    asim, pairs = network(shape), shortlists(2)
    classifier = PairClassifier(asim, Noise(asim.shape.width), 50)
    for retrieved in (True, False):
        expected = plain(asim, pairs, retrieved)
        assert classifier.probabilities(pairs, retrieved) == pytest.approx(expected, abs=1e-5)
    assert classifier.probabilities([], True).shape == (0, 4)


def test_half_precision_moves_the_answers_little(monkeypatch):
    monkeypatch.setattr(fast, "mixed_precision", lambda _: torch.autocast("cpu", torch.float16))
    asim, pairs = network(None), shortlists(1, longest=30)
    found = PairClassifier(asim, Noise(384), 50).probabilities(pairs, True)
    assert 1e-6 < np.abs(found - plain(asim, pairs)).max() < 1e-3


def test_a_unit_is_read_once_while_there_is_room_to_keep_it(monkeypatch):
    monkeypatch.setattr(fast, "_CACHE_MEGABYTES", 1)
    embedder = Noise(384)
    classifier = PairClassifier(network(None), embedder, 50)
    for seed in range(1, 20):
        classifier.probabilities([(f"50 of {seed}", "50 of 0")] * 2, True)
    assert len(embedder.read) == 20
    classifier.probabilities([("50 of 1", "50 of 0")], True)
    assert embedder.read[20:] == ["50 of 1"]


def test_threads_share_a_classifier_whose_cache_is_too_small(monkeypatch):
    monkeypatch.setattr(fast, "_CACHE_MEGABYTES", 1)
    asim, pairs = network(None), shortlists(8)
    classifier = PairClassifier(asim, Noise(384), 50)
    parts = [pairs[start : start + 5] for start in range(0, len(pairs), 5)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda part: classifier.probabilities(part, True), parts))
    assert np.concatenate(found) == pytest.approx(plain(asim, pairs), abs=1e-5)


def test_it_goes_on_with_fewer_pairs_after_running_out_of_memory(monkeypatch):
    real = fast.FastAsim.logits

    def on_a_small_device(self, pairs, retrieved):
        if len(pairs) > 7:
            raise torch.OutOfMemoryError
        return real(self, pairs, retrieved)

    monkeypatch.setattr(fast.FastAsim, "logits", on_a_small_device)
    asim, pairs = network(None), shortlists(2)
    found = PairClassifier(asim, Noise(384), 50).probabilities(pairs, True)
    assert found == pytest.approx(plain(asim, pairs), abs=1e-5)
