import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from bot.reporting import Reporter
from models.asim.reading import PairClassifier
from models.encoder import DEFAULT_ENCODER, SentenceEncoder
from models.low_rank import changes_of
from models.pairs import DIRECT, DUPLICATE, ISOLATED
from models.tuning.lessons import Site, lessons_of
from models.tuning.training import Course, tune

CPU = torch.device("cpu")
TEXTS = ["Wifi drops", "Printer is offline", "Wifi keeps dropping", "No sound", "Disk is full"]
# The opposite of what the words say, so only training can lead there.
SITE = Site(TEXTS, [(2, 0, ISOLATED), (2, 1, DUPLICATE)], [(4, 3, DIRECT)])


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    reader = tune([SITE], Course(DEFAULT_ENCODER, layers=1, short_repeats=150), CPU, Reporter())
    save_file(changes_of(reader.encoder), file := tmp_path_factory.mktemp("tuning") / "changes")
    return reader, file


def test_what_was_tuned_is_what_is_served_and_the_vectors_stay(tuned):
    reader, file = tuned
    plain, changed = (SentenceEncoder(DEFAULT_ENCODER, CPU, tuning=one) for one in (None, file))
    assert (plain.vectors(TEXTS) == changed.vectors(TEXTS, keep_states=True)).all()

    pairs = [(TEXTS[2], TEXTS[0]), (TEXTS[2], TEXTS[1])]
    served, untuned = (
        PairClassifier(reader.asim, one, 128).probabilities(pairs, True) for one in (changed, plain)
    )
    trained = sum(reader.logits(np.array([[2, 0], [2, 1]]), [True, True])).softmax(1).detach()
    assert served == pytest.approx(trained.numpy(), abs=0.005)
    assert served.argmax(1).tolist() == [ISOLATED, DUPLICATE]
    assert np.abs(served - untuned).max() > 0.05


def test_changes_for_another_network_are_refused(tmp_path):
    save_file(
        {"elsewhere.up": torch.ones(2, 1), "elsewhere.down": torch.ones(1, 2)}, tmp_path / "t"
    )
    with pytest.raises(ValueError, match="its tuning does not fit it"):
        SentenceEncoder(DEFAULT_ENCODER, CPU, tuning=tmp_path / "t")


def test_each_sites_pairs_name_its_own_texts_and_a_link_counts_for_less():
    texts, groups = lessons_of([Site(["Another site"], [], []), SITE])
    (first, second), (link,) = groups
    assert [texts[row] for row in (*first[:2], *second[:2])] == [TEXTS[row] for row in (2, 0, 2, 1)]
    assert first.is_judged and not link.is_judged and link.weight < first.weight
