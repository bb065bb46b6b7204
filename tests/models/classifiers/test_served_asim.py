import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from models.classifiers.asim import export, on_cpu
from models.classifiers.asim.batches import InBatches, run
from models.classifiers.asim.model import AsimModel, PairClassifier
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.classifier import four_columns
from models.classifiers.parts import Parts
from models.manifest import SHIPPED
from models.version import ModelVersion, assemble

SMALL = Shape(16, 8, 5, classes=2)


class Noise:
    """The text "7 of 3" is seven tokens, from seed 3. They share a direction, as real ones do."""

    def __init__(self, width):
        self.width = width

    def token_states(self, texts, max_tokens):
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
    noise = Noise(asim.shape.width)
    states = [[*map(torch.from_numpy, noise.token_states(pair, 50))] for pair in pairs]
    logits = sum(run(asim, states, [retrieved] * len(pairs)))
    return four_columns(logits.softmax(-1).numpy())


def on_a_cpu(asim):
    return AsimModel.of(asim, 50).classifier(lambda: Noise(asim.shape.width))


def as_on_a_gpu(asim):
    return PairClassifier(InBatches(asim), Noise(asim.shape.width), 50)


def assert_agrees(classifier, asim, retrieved=True):
    pairs = shortlists(2)
    expected = plain(asim, pairs, retrieved)
    assert classifier.probabilities(pairs, retrieved) == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def exports(tmp_path, monkeypatch):
    """With an empty cache, the shapes for which a graph is exported."""
    shapes, real = [], export.graph_for

    def counted(parts):
        shapes.append(parts.settings["shape"])
        return real(parts)

    monkeypatch.setattr(on_cpu, "FOLDER", tmp_path / "cache" / "asim")
    monkeypatch.setattr(export, "graph_for", counted)
    return shapes


@pytest.mark.parametrize("served", [on_a_cpu, as_on_a_gpu])
@pytest.mark.parametrize("shape", [None, Shape(300, narrowed=None, units=200), SMALL])
def test_it_gives_the_plain_networks_answers(monkeypatch, shape, served):
    monkeypatch.setattr("models.classifiers.asim.model._PAIRS_AT_ONCE", 13)
    classifier = served(asim := network(shape))
    for retrieved in (True, False):
        assert_agrees(classifier, asim, retrieved)
    assert classifier.probabilities([], True).shape == (0, 4)


def test_one_graph_serves_all_weights_of_its_shape_and_draws_no_random_number(exports):
    untrained, other = Asim(SMALL).eval(), network(SMALL)
    drawn = torch.get_rng_state()
    first, second = on_a_cpu(untrained), on_a_cpu(other)
    assert torch.equal(torch.get_rng_state(), drawn)
    assert_agrees(first, untrained)
    assert_agrees(second, other)
    assert len(exports) == 1

    parts = AsimModel.of(other).parts()
    name = "similarity.linear.bias"
    lacking = {key: value for key, value in parts.arrays.items() if key != name}
    longer, extra = lacking | {name: np.zeros(3, "f")}, parts.arrays | {"more": np.zeros(3, "f")}
    for arrays in (lacking, longer, extra):
        with pytest.raises(ValueError, match="not the parts of a asim model"):
            assemble("asim", Parts(parts.settings, arrays), "cpu")


def test_a_damaged_graph_is_made_again(exports):
    on_a_cpu(asim := network(SMALL))
    (file,) = on_cpu.FOLDER.iterdir()
    sound = file.read_bytes()
    for damaged in (b"", sound[:999] + bytes(9) + sound[1008:]):
        file.write_bytes(damaged)
        assert_agrees(on_a_cpu(asim), asim)
    on_a_cpu(asim)
    assert len(exports) == 3


def test_a_cache_that_cannot_be_written_costs_only_time(exports, caplog):
    on_cpu.FOLDER.parent.touch()  # No folder can be made in a file, even by root.
    assert_agrees(on_a_cpu(asim := network(SMALL)), asim)
    assert str(on_cpu.FOLDER) in caplog.text


def test_threads_share_a_classifier(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    asim, pairs = network(None), shortlists(8)
    classifier = on_a_cpu(asim)
    parts = [pairs[start : start + 5] for start in range(0, len(pairs), 5)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda part: classifier.probabilities(part, True), parts))
    assert np.concatenate(found) == pytest.approx(plain(asim, pairs), abs=1e-5)


def test_it_goes_on_with_fewer_pairs_after_running_out_of_memory(caplog):
    def on_a_small_device(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    (small := network(None)).register_forward_pre_hook(on_a_small_device)
    assert_agrees(as_on_a_gpu(small), network(None))
    assert "ran out of memory" in caplog.text
