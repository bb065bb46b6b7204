import random
import zlib

import numpy as np
import pytest
import torch

from models.classifiers.asim.model import AsimModel
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.asim.training import states_of, train
from models.classifiers.classifier import Example
from models.devices import CPU
from models.encoder.published import DEFAULT_ENCODER
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import SHIPPED, Manifest
from models.pairs import DUPLICATE, ISOLATED
from models.version import ModelVersion

TUNING = Manifest.load(SHIPPED).encoding.tuning_file
PAIRS = [
    ("How do I reset my forgotten password?", "I forgot my login password. How can I reset it?"),
    ("Wifi", "What is the best way to store fresh basil? " * 30),
    ("", "?"),
]


class WordVectors:
    """Another embedding layer: a fixed random vector for each word."""

    def __init__(self, width):
        self.width = width

    def token_states(self, texts, max_tokens):
        def vector(word):
            seed = torch.Generator().manual_seed(zlib.crc32(word.encode()))
            return torch.randn(self.width, generator=seed)

        words = (text.split()[:max_tokens] or [""] for text in texts)
        return [torch.stack([*map(vector, some)]).half().numpy() for some in words]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder(DEFAULT_ENCODER, CPU, tuning=TUNING)


def shipped_probabilities(encoder, pairs, device=CPU):
    classifier = ModelVersion.load(SHIPPED, device).classifier(encoder)
    return classifier.probabilities(pairs, retrieved=False)


def test_a_pairs_result_does_not_depend_on_its_batch(encoder):
    alone = np.concatenate([shipped_probabilities(encoder, [pair]) for pair in PAIRS])
    assert shipped_probabilities(encoder, PAIRS) == pytest.approx(alone, abs=1e-5)


def test_padding_reaches_no_layer_at_the_papers_size():
    torch.manual_seed(0)
    asim = Asim(Shape(300, narrowed=None, units=200)).eval()
    x, y, retrieved = torch.randn(1, 9, 300), torch.randn(1, 8, 300), torch.tensor([False])
    x_mask, y_mask = torch.arange(9)[None] < 4, torch.arange(8)[None] < 6
    padded = asim(x, x_mask, y, y_mask, retrieved)
    exact = asim(x[:, :4], x_mask[:, :4], y[:, :6], y_mask[:, :6], retrieved)
    torch.testing.assert_close(padded, exact)


def test_the_shipped_weights_tell_a_duplicate_from_a_stranger_and_are_small(encoder):
    assert shipped_probabilities(encoder, PAIRS[:2]).argmax(1).tolist() == [DUPLICATE, ISOLATED]
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 15_000_000


def test_it_learns_with_another_embedder_what_cosines_cannot_tell():
    chance = random.Random(0)

    def example():
        label = chance.randrange(4)
        newer, older = ([f"w{chance.randrange(50)}" for _ in range(2)] for _ in range(2))
        return Example((" ".join(newer), " ".join([*older, f"class{label}"])), label, "site", False)

    examples, unseen = [example() for _ in range(640)], [example() for _ in range(200)]
    embedder = WordVectors(32)
    states = states_of(embedder, 10, examples)
    torch.manual_seed(0)
    asim = Asim(Shape(32, narrowed=None, units=24))
    assert sum(train(asim, examples, lambda _: states, epochs=12, seed=0)) == 12 * 640
    classifier = AsimModel.of(asim, 10).classifier(lambda: embedder)
    found = classifier.probabilities([e.texts for e in unseen], False)
    assert np.mean(found.argmax(1) == [e.label for e in unseen]) > 0.9


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_agrees_with_the_cpu(encoder):
    cuda = "cuda"
    on_gpu = shipped_probabilities(
        SentenceEncoder(DEFAULT_ENCODER, cuda, tuning=TUNING), PAIRS, cuda
    )
    assert on_gpu == pytest.approx(shipped_probabilities(encoder, PAIRS), abs=1e-3)
