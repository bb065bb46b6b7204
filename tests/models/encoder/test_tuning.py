import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn.functional import normalize

from models.devices import CPU
from models.encoder.published import EARLIER_ENCODER
from models.encoder.sentence_encoder import SentenceEncoder
from models.manifest import EARLIER, SHIPPED, Manifest

TEXTS = ["Wifi drops", "My printer is offline"]


@pytest.mark.parametrize("folder", [SHIPPED, EARLIER], ids=["centred", "low-rank"])
def test_a_tuning_changes_the_token_states_and_leaves_the_vectors(folder):
    encoding = Manifest.load(folder).encoding
    plain, tuned = (
        SentenceEncoder(encoding.encoder, CPU, tuning=one) for one in (None, encoding.tuning_file)
    )
    assert (plain.vectors(TEXTS) == tuned.vectors(TEXTS, keep_states=True)).all()
    states = (np.concatenate(one.token_states(TEXTS, 99), dtype=float) for one in (plain, tuned))
    before, after = (normalize(torch.from_numpy(one)) for one in states)
    assert (before * after).sum(1).mean() < 0.99


def test_changes_for_another_network_are_refused(tmp_path):
    save_file(
        {"elsewhere.up": torch.ones(2, 1), "elsewhere.down": torch.ones(1, 2)}, tmp_path / "t"
    )
    with pytest.raises(ValueError, match="its tuning does not fit it"):
        SentenceEncoder(EARLIER_ENCODER, CPU, tuning=tmp_path / "t")
