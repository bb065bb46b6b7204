"""Trains ASIM on labelled pairs from one site or several."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from models.asim.network import Asim
from models.asim.reading import Embedder, TextPair, run

_BATCH = 64
_LEARNING_RATE = 0.0012
# The cosine layers are few and start far from their answer.
_GENERAL_LEARNING_RATE = 0.006
_WEIGHT_DECAY = 0.05
_GRADIENT_NORM = 5
# Left free, the learned layers memorise their sites and can do worse than cosine on others.
_LEARNED_PENALTY = 0.3
_EMBEDDING_BATCH = 512


@dataclass(frozen=True)
class Example:
    texts: TextPair
    label: int
    site: str
    retrieved: bool


def embed_examples(
    embedder: Embedder, examples: Sequence[Example], max_tokens: int
) -> Iterator[dict[str, Tensor]]:
    """The embedder is frozen, so each text is embedded once, and kept in half precision."""
    texts = sorted({text for example in examples for text in example.texts})
    for start in range(0, len(texts), _EMBEDDING_BATCH):
        batch = texts[start : start + _EMBEDDING_BATCH]
        states = embedder.token_states(batch, max_tokens)
        yield {text: state.half().cpu() for text, state in zip(batch, states, strict=True)}


def train(
    asim: Asim,
    examples: Sequence[Example],
    states: Mapping[str, Tensor],
    epochs: int,
    seed: int,
    caution: float = 1,
) -> Iterator[int]:
    """Trains in place, yielding the size of each batch. `caution` divides the learning rate."""
    chance = random.Random(seed)
    torch.manual_seed(seed)
    device = asim.retrieved_bias.device
    offsets = _prior_offsets(examples, asim.shape.classes)
    general = [*asim.similarity.parameters(), asim.retrieved_bias]
    learned = [p for p in asim.parameters() if not any(p is other for other in general)]
    optimiser = torch.optim.AdamW(learned, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    optimiser.add_param_group({"params": general, "lr": _GENERAL_LEARNING_RATE})
    steps = epochs * math.ceil(len(examples) / _BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: (1 - step / steps) / caution
    )
    asim.train()
    for _ in range(epochs):
        for batch in _batches(examples, states, chance):
            logits = run(asim, states, [e.texts for e in batch], [e.retrieved for e in batch])
            labels = torch.tensor([example.label for example in batch], device=device)
            offset = torch.stack([offsets[e.site, e.retrieved] for e in batch]).to(device)
            loss = (
                cross_entropy(logits.general + logits.learned + offset, labels)
                + cross_entropy(logits.general + offset, labels)
                + _LEARNED_PENALTY * logits.learned.var(dim=1, correction=0).mean()
            )
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(asim.parameters(), _GRADIENT_NORM)
            optimiser.step()
            schedule.step()
            yield len(batch)
    asim.eval()


def _prior_offsets(examples: Sequence[Example], classes: int) -> dict[tuple[str, bool], Tensor]:
    """Explains away each site's mix of classes, so that a topic doesn't stand in for it.

    What remains assumes balanced classes, or for retrieved pairs their mix over all sites.
    """
    counts = Counter((example.site, example.retrieved, example.label) for example in examples)
    groups = {
        (site, retrieved): torch.tensor([counts[site, retrieved, c] + 0.5 for c in range(classes)])
        for site, retrieved, _ in counts
    }
    pooled = sum((c for (_, retrieved), c in groups.items() if retrieved), torch.zeros(classes))
    return {
        (site, retrieved): (count / (pooled if retrieved else 1)).log()
        for (site, retrieved), count in groups.items()
    }


def _batches(
    examples: Sequence[Example], states: Mapping[str, Tensor], chance: random.Random
) -> list[list[Example]]:
    """Pairs of about the same length go together, which wastes little on padding."""

    def blurred_length(example: Example) -> float:
        return max(len(states[text]) for text in example.texts) * chance.uniform(0.8, 1.25)

    ordered = sorted(examples, key=blurred_length)
    batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
    chance.shuffle(batches)
    return batches
