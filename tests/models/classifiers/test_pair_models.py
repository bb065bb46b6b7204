import random
from collections import Counter
from contextlib import closing
from functools import cache, partial

import numpy as np
import pytest
import torch
from torch.nn.functional import conv1d

from bot.config import ModelSettings
from bot.matching.encoders import load_encoder
from bot.reporting import Reporter
from models.classifiers.baselines import asim_paper, dcnn
from models.classifiers.baselines.asim_paper import PaperNetwork
from models.classifiers.baselines.svm import Features, tagger
from models.classifiers.baselines.threshold import Threshold
from models.classifiers.classifier import Example, classified
from models.classifiers.kinds import KINDS, Recipe
from models.classifiers.pair_model import model_class
from models.classifiers.words.vectors import WordVectors
from models.devices import CPU
from models.encoder.published import DEFAULT_ENCODER
from models.evaluation.pair_report import PairReport
from models.manifest import SHIPPED, Manifest
from models.pairs import DIRECT, DUPLICATE, INDIRECT, ISOLATED
from models.training.curve import subsets
from models.training.data import TrainingData
from models.training.pair_files import read_pairs
from models.training.trainer import Trainer
from tests.helpers.pair_tasks import topic_pairs
from tests.helpers.sites import SHARED

encoder = partial(load_encoder, Manifest.load(SHIPPED).encoding, ModelSettings(device="cpu"))
EPOCHS = {"asim": 2, "asim-paper": 5, "dcnn": 8, "dotbilstm": 8}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """In one folder, the word vectors of some pairs are learned once for all kinds."""
    return tmp_path_factory.mktemp("work")


@pytest.fixture
def trainer(work, monkeypatch):
    monkeypatch.setattr(asim_paper, "UNITS", 48)  # The published size is tested below.
    with closing(Trainer(work, CPU, Reporter(), DEFAULT_ENCODER, encoder)) as opened:
        yield opened


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_learns_and_answers_the_same_after_saving(kind, trainer, monkeypatch):
    unsaved, fit = [], model_class(kind).fit
    monkeypatch.setattr(model_class(kind), "fit", lambda j: unsaved.append(fit(j)) or unsaved[0])
    examples = topic_pairs(400)
    data, test = TrainingData.divided(examples[:300], 2, 0), examples[300:]
    model = trainer.fit(Recipe(kind, epochs=EPOCHS.get(kind)), data)
    assert trainer.report(model, test, 2).accuracy > 0.8

    odd = [Example(texts, 0) for texts in [("", "?"), ("the", "印刷 " * 300), ("a\nb\nc\nd", "x")]]
    before, after = (classified(m.classifier(encoder), test[:5] + odd) for m in (unsaved[0], model))
    assert model is not unsaved[0]
    assert after == pytest.approx(before, abs=1e-6)
    assert after.sum(1) == pytest.approx(1)
    assert not after[:, [DIRECT, INDIRECT]].any()
    alone = model.classifier(encoder).probabilities([test[0].texts], False)
    assert alone[0] == pytest.approx(after[0], abs=1e-4)
    assert model.classifier(encoder).probabilities([], True).shape == (0, 4)


@pytest.mark.skipif(not SHARED.exists(), reason="the shared data is absent")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_a_model_beats_chance_on_real_duplicates(kind, trainer):
    # The encoder is slow to read each pair, and leaves ASIM less to learn.
    data, test = ask_ubuntu(100 if kind == "asim" else 300)
    model = trainer.fit(Recipe(kind, epochs=3), data)
    assert trainer.report(model, test, 2).interval[0] > 0.5


@cache
def ask_ubuntu(learned):
    """Duplicates of a few well-known originals, which a few hundred pairs can teach."""
    examples = read_pairs(SHARED / "data" / "pairs" / "askubuntu-titles-test.tsv").examples
    closures = Counter(one.texts[1] for one in examples if one.label == DUPLICATE)
    famous = dict(closures.most_common(8))
    duplicates = [one for one in examples if one.label == DUPLICATE and one.texts[1] in famous]
    others = [one for one in examples if one.label != DUPLICATE]
    some = random.Random(0).sample(duplicates[:200] + others[:200], 400)
    return TrainingData.divided(some[:learned], 2, 0), some[300:]


def test_the_published_sizes():
    network = PaperNetwork(300, 4, without=())
    assert network.input_encoding.rightward.hidden_size == 200
    assert network.fusion.plain[0].weight.shape == (200, 1400)
    assert network.matching_composition.compose.rightward.input_size == 500
    assert network.prediction.classify[1].weight.shape == (200, 3600)


@pytest.mark.parametrize(
    ("without", "composed"),
    [
        (["fusion"], 1700),
        (["shortcuts"], 200),
        (["fusion", "shortcuts"], 800),
        (["attention"], 400),
    ],
)
def test_an_ablation_removes_its_layer_and_still_ignores_padding(without, composed):
    network = PaperNetwork(300, 2, without).eval()
    assert network.matching_composition.compose.rightward.input_size == composed
    x, y, mask = torch.randn(1, 6, 300), torch.randn(1, 6, 300), torch.arange(6)[None] < 4
    exact = network(x[:, :4], mask[:, :4], y[:, :4], mask[:, :4])
    torch.testing.assert_close(network(x, mask, y, mask), exact)


def test_dropout_precedes_every_lstm_and_dense_layer_of_the_papers_network():
    network, zeros = PaperNetwork(300, 4, without=()).train(), []
    for layer in network.modules():
        if isinstance(layer, torch.nn.LSTM | torch.nn.Linear):
            layer.register_forward_pre_hook(lambda _, x: zeros.append((x[0] == 0).float().mean()))
    mask = torch.ones(16, 6, dtype=torch.bool)
    network(torch.randn(16, 6, 300), mask, torch.randn(16, 6, 300), mask)
    assert len(zeros) == 18 and min(zeros) > 0.15


def test_the_dcnns_shortcut_is_a_convolution():
    network, ids = dcnn.DcnnNetwork(9), torch.randint(1, 10, (2, 20))
    ids[1, 5:] = 0
    kernel = network.kernel.view(dcnn.KERNEL, dcnn.FILTERS, dcnn.WIDTH).permute(1, 2, 0)
    plain = conv1d(network.words(ids).mT, kernel, network.bias, padding="same").mT
    torch.testing.assert_close(network.convolve(ids, ids > 0), plain[ids > 0])


@pytest.mark.parametrize("tagged", [False, True])
def test_the_svms_measures(tagged):
    if tagged and not tagger():
        pytest.skip("NLTK's tagger is absent")
    features = Features(["printer"], WordVectors(["printer"], torch.ones(1, 2)), tagged)
    found = features.measures(("the printer isn't a scanner", "the printer is never a scanner"))
    assert found == pytest.approx([5 / 7, 3 / 7, 1 / 7, 0, 1, 1, 1, 1])


def test_the_threshold_is_the_most_accurate_and_its_probabilities_agree():
    scores, truth = np.array([0, 0, 0.1, 0.2, 0.4, 0.9]), np.array([0, 1, 0, 0, 1, 1], bool)
    threshold = Threshold.fit(scores, truth)
    assert threshold.at == pytest.approx(0.3)
    assert threshold.chances(scores).argmax(1).tolist() == [1, 1, 1, 1, 0, 0]


def test_the_reports_figures():
    labels = [DUPLICATE, DUPLICATE, DUPLICATE, DIRECT, ISOLATED]
    report = PairReport.of([Example(("", ""), n) for n in labels], np.array([0, 0, 1, 1, 0]), 4)
    assert report.confusion == [[2, 1, 0, 0], [0, 1, 0, 0], [0] * 4, [1, 0, 0, 0]]
    assert (report.micro_f1, report.precision, report.recall) == (0.6, 0.3889, 0.5556)
    assert vars(report.classes["direct"]) == {
        "precision": 0.5,
        "recall": 1,
        "f1": 0.6667,
        "pairs": 1,
    }


def test_a_curves_subsets_are_balanced_and_never_train_on_a_tested_pair():
    examples = [Example((str(n), ""), DUPLICATE if n % 3 else ISOLATED) for n in range(600)]
    small, large = subsets(examples, 2, [400, 100], seed=0)
    assert (len(small.test), len(large.test)) == (20, 80)
    assert sum(one.label == DUPLICATE for one in large.test) == 40
    known = {*large.data.examples, *large.data.validation}
    assert len(known) == 320
    assert known.isdisjoint(large.test) and set(small.data.examples) < known
