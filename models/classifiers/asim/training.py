"""Trains ASIM on labelled pairs from one site or several."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from more_itertools import chunked
from torch import Tensor
from torch.nn.functional import cross_entropy

from models.classifiers.asim.batches import run
from models.classifiers.asim.network import Asim, Shape
from models.classifiers.classifier import Example
from models.classifiers.loop import Inputs, TrainingSetup, run_training
from models.classifiers.monitor import Monitor
from models.classifiers.pair_model import Embedder
from models.pairs import DUPLICATE, ISOLATED

_BATCH = 64
_LEARNING_RATE = 0.0012
# The cosine layers are few and start far from their answer.
_GENERAL_LEARNING_RATE = 0.006
_WEIGHT_DECAY = 0.05
# Left free, the learned layers memorise their sites and can do worse than cosine on others.
LEARNED_PENALTY = 0.3
_EMBEDDING_BATCH = 512


def untrained(width: int, classes: int, seed: int) -> Asim:
    torch.manual_seed(seed)
    return Asim(Shape(width, classes=classes))


def continued(base: Asim, classes: int) -> Asim:
    """A copy. With two classes, its last layers keep only `duplicate` and `isolated`."""
    asim = Asim(replace(base.shape, classes=classes))
    wanted = asim.state_dict()
    asim.load_state_dict(
        {
            name: value if value.shape == wanted[name].shape else value[[DUPLICATE, ISOLATED]]
            for name, value in base.state_dict().items()
        }
    )
    return asim


def states_of(embedder: Embedder, max_tokens: int, examples: Sequence[Example]) -> Inputs:
    """Each text's states, in half precision."""
    texts = sorted({text for example in examples for text in example.texts})
    return {
        text: torch.from_numpy(states)
        for batch in chunked(texts, _EMBEDDING_BATCH)
        for text, states in zip(batch, embedder.token_states(batch, max_tokens), strict=True)
    }


def train(
    asim: Asim,
    examples: Sequence[Example],
    read: Callable[[Sequence[Example]], Inputs],
    epochs: int,
    seed: int,
    caution: float = 1,
    penalty: float = LEARNED_PENALTY,
    monitor: Monitor | None = None,
) -> Iterator[int]:
    """Trains in place, yielding the size of each batch. `caution` divides the learning rate."""
    device, classes = asim.retrieved_bias.device, asim.shape.classes
    offsets = _prior_offsets(examples, classes)
    general = [*asim.similarity.parameters(), asim.retrieved_bias]
    learned = [p for p in asim.parameters() if not any(p is other for other in general)]
    optimiser = torch.optim.AdamW(learned, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    optimiser.add_param_group({"params": general, "lr": _GENERAL_LEARNING_RATE})
    steps = epochs * math.ceil(len(examples) / _BATCH)

    def loss(batch: Sequence[Example], inputs: Inputs) -> Tensor:
        pairs = [[inputs[text] for text in example.texts] for example in batch]
        logits = run(asim, pairs, [e.retrieved for e in batch])
        labels = torch.tensor([_wanted(example, classes) for example in batch], device=device)
        offset = torch.stack([offsets[e.site, e.retrieved] for e in batch]).to(device)
        return (
            cross_entropy(logits.general + logits.learned + offset, labels)
            + cross_entropy(logits.general + offset, labels)
            + penalty * logits.learned.var(dim=1, correction=0).mean()
        )

    setup = TrainingSetup(
        asim, optimiser, _BATCH, epochs, read, loss, lambda step: (1 - step / steps) / caution
    )
    return run_training(setup, examples, seed, monitor or Monitor())


def _wanted(example: Example, classes: int) -> Sequence[float]:
    if example.chances and len(example.chances) == classes:
        return example.chances
    return [float(one == example.target(classes)) for one in range(classes)]


def _prior_offsets(examples: Sequence[Example], classes: int) -> dict[tuple[str, bool], Tensor]:
    """Explains away each site's mix of classes, so that a topic doesn't stand in for it.

    What remains assumes balanced classes, or for retrieved pairs their mix over all sites.
    """
    counts = Counter((one.site, one.retrieved, one.target(classes)) for one in examples)
    groups = {
        (site, retrieved): torch.tensor([counts[site, retrieved, c] + 0.5 for c in range(classes)])
        for site, retrieved, _ in counts
    }
    pooled = sum((c for (_, retrieved), c in groups.items() if retrieved), torch.zeros(classes))
    return {
        (site, retrieved): (count / (pooled if retrieved else 1)).log()
        for (site, retrieved), count in groups.items()
    }
