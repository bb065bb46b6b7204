"""The encoder's tuning, and ASIM, which reads through it."""

import hashlib
import random
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from bot.config import ModelSettings
from bot.matching.encoders import load_encoder
from models.classifiers.asim import training
from models.classifiers.asim.model import MAX_TOKENS, AsimModel
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.classifier import Example
from models.classifiers.monitor import Monitor
from models.encoder.published import DEFAULT_ENCODER
from models.manifest import TUNINGS, Encoding
from models.training.states import StoredStates
from scripts.shipped.stages import REPORTER

_EPOCHS = 2
_TEXTS_FOR_THE_CENTRE = 500
# Of a token's state. ASIM's layers were sized for states about this long.
_LENGTH = 6


def centred_encoding(examples: Sequence[Example]) -> Encoding:
    """The tuning is named by its weights, since versions that sites have trained refer to it."""
    texts = [one.texts[1] for one in random.Random(0).sample(examples, _TEXTS_FOR_THE_CENTRE)]
    encoder = load_encoder(Encoding(DEFAULT_ENCODER), ModelSettings())
    states = torch.from_numpy(np.concatenate(encoder.token_states(texts, MAX_TOKENS))).float()
    centre = states.mean(0)
    packed = save({"centre": centre, "scale": _LENGTH / (states - centre).norm(dim=1).mean()[None]})
    name = f"centred-{hashlib.blake2b(packed, digest_size=4).hexdigest()}"
    (TUNINGS / f"{name}.safetensors").write_bytes(packed)
    return Encoding(DEFAULT_ENCODER, tuning=name)


def trained_asim(examples: Sequence[Example], encoding: Encoding, work: Path) -> AsimModel:
    """It goes on from its checkpoint in `work`, if there is one."""
    encoder = load_encoder(encoding, ModelSettings())
    torch.manual_seed(0)
    asim = Asim(Shape(encoder.width)).to(encoder.device)
    with closing(StoredStates(lambda: encoder, encoding.reader, work / "states.db")) as states:
        read = partial(training.states_of, states, MAX_TOKENS)
        monitor = Monitor(checkpoint_file=work / "asim.safetensors", say=REPORTER.say)
        with REPORTER.task("Training ASIM", _EPOCHS * len(examples)) as advance:
            for count in training.train(asim, examples, read, _EPOCHS, 0, monitor=monitor):
                advance(count)
    _balance(asim, examples)
    return AsimModel.of(asim)


@torch.no_grad()
def _balance(asim: Asim, examples: Sequence[Example]) -> None:
    """It has seen only retrieved pairs. For any others, all four relations start equally likely."""
    counts = torch.tensor([one.label for one in examples]).bincount()
    mix = (counts / counts.sum()).log().to(asim.retrieved_bias)
    asim.similarity.linear.bias.add_(asim.retrieved_bias - mix)
    asim.retrieved_bias.copy_(mix)
