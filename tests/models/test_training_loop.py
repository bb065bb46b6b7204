from itertools import islice

import numpy as np
import pytest
import torch
from torch import nn

from models.classifiers import loop
from models.classifiers.classifier import Example
from models.classifiers.loop import TrainingSetup, run_training
from models.classifiers.monitor import Monitor
from models.errors import BadInput
from models.training import states
from models.training.states import StoredStates

EXAMPLES = [Example((str(n), str(n)), n % 2) for n in range(100)]


def new_setup(dropout=0.3, room_for=4):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(1, 8), nn.Dropout(dropout), nn.Linear(8, 2))

    def loss(batch, inputs):
        if len(batch) > room_for:
            raise torch.OutOfMemoryError
        logits = network(torch.stack([inputs[one.texts[0]] for one in batch]))
        return nn.functional.cross_entropy(logits, torch.tensor([one.label for one in batch]))

    def read(some):
        assert len(some) < len(EXAMPLES)
        return {one.texts[0]: torch.tensor([int(one.texts[0]) / 100]) for one in some}

    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    return TrainingSetup(network, optimiser, 4, 8, read, loss, lambda step: 0.99**step)


def weights(trained):
    return nn.utils.parameters_to_vector(trained.network.parameters()).tolist()


def trained(one, seed=0, **monitor):
    assert sum(run_training(one, EXAMPLES, seed, Monitor(**monitor))) > 0
    return weights(one)


def test_a_seed_decides_the_result():
    assert trained(new_setup()) == trained(new_setup()) != trained(new_setup(), seed=1)


@pytest.mark.parametrize("steps", [3, 12, 26, 61])
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch, steps):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", -1)

    def watching(one):  # It falls after the first epochs, so the best one must be remembered.
        return {
            "validate": lambda: -abs(sum(weights(one))),
            "checkpoint_file": tmp_path / "checkpoint",
        }

    broken, resumed, unbroken = new_setup(), new_setup(), new_setup()
    list(islice(run_training(broken, EXAMPLES, 0, Monitor(**watching(broken))), steps))
    counts = list(run_training(resumed, EXAMPLES, 0, Monitor(**watching(resumed))))
    assert counts[0] == {3: 4, 12: 32, 26: 100, 61: 232}[steps]
    assert weights(resumed) == trained(unbroken, validate=watching(unbroken)["validate"])


def test_it_stops_early_and_keeps_the_best_epoch():
    one, scores, seen = new_setup(), [0.5, 0.7, 0.6, 0.7, 0.9], []

    def validate():
        seen.append(weights(one))
        return scores[len(seen) - 1]

    assert trained(one, validate=validate, patience=2) == seen[1]
    assert len(seen) == 4


def test_running_out_of_memory_splits_the_batch_and_changes_nothing():
    assert trained(new_setup(0, room_for=1)) == pytest.approx(trained(new_setup(0)), abs=1e-4)


@pytest.mark.parametrize(("spare_bytes", "asked_again"), [(0, []), (2**62, ["a"])])
def test_states_are_kept_on_disk_while_it_has_room(tmp_path, monkeypatch, spare_bytes, asked_again):
    monkeypatch.setattr(states, "_SPARE_BYTES", spare_bytes)
    asked = []

    class Lengths:
        def token_states(self, texts, max_tokens):
            asked.extend(texts)
            return [np.full((2, 3), len(text), np.float16) for text in texts]

    for texts in (["a"], ["a", "bb", "a"]):
        store = StoredStates(Lengths, "lengths", tmp_path / "states.db")
        assert [one[0, 0] for one in store.token_states(texts, 9)] == [*map(len, texts)]
        store.close()
    assert asked == ["a", *asked_again, "bb"]


def test_a_cut_off_checkpoint_starts_the_network_again(tmp_path):
    whole = trained(new_setup(), checkpoint_file=(file := tmp_path / "checkpoint"))
    file.write_bytes(file.read_bytes()[:-9])
    assert trained(new_setup(), checkpoint_file=file) == whole


def test_a_damaged_file_of_states_is_named(tmp_path):
    (tmp_path / "states").write_bytes(b"x" * 999)
    with pytest.raises(BadInput, match=r"states: .* delete it"):
        StoredStates(object, "encoder", tmp_path / "states")
