"""Trains ASIM and the top of its encoder together, on judged pairs and on links."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from models.training.job import Progress
from models.tuning.lessons import Lesson, Site, lessons_of
from models.tuning.reader import Reader

_PAIRS_AT_ONCE = 24
_WARMING_UP = 0.06
# Keeps ASIM's learned layers from memorising their sites.
_PENALTY = 0.1
# Training is short, so ASIM starts from what the plain cosine says of each relation.
_COSINE_SLOPES, _COSINE_BIASES = (1.0, 0.5, 0.0, -0.7), (-3.3, -1.5, 0.2, 1.8)


@dataclass(frozen=True)
class Course:
    encoder: str
    # How many of the encoder's layers change, from the top.
    layers: int = 3
    rank: int = 16
    learning_rate: float = 1e-3
    # How often a judged pair is seen, by whether it is long. A body costs seven titles' time.
    short_repeats: int = 2
    long_repeats: int = 1


def tune(sites: Sequence[Site], course: Course, device: torch.device, progress: Progress) -> Reader:
    torch.manual_seed(0)
    texts, groups = lessons_of(sites)
    reader = Reader(course.encoder, texts, course.layers, course.rank, device)
    asim, batches = reader.asim, _batches(reader, groups, course)
    with torch.no_grad():
        asim.similarity.linear.weight.zero_()[:, 0] = torch.tensor(_COSINE_SLOPES)
        asim.similarity.linear.bias.copy_(torch.tensor(_COSINE_BIASES))

    general = [*asim.similarity.parameters(), asim.retrieved_bias]
    learned = [p for p in asim.parameters() if not any(p is other for other in general)]
    tuned = [p for p in reader.encoder.parameters() if p.requires_grad]
    rates = [(tuned, course.learning_rate), (learned, 0.001), (general, 0.006)]
    optimiser = torch.optim.AdamW(
        [{"params": some, "lr": rate} for some, rate in rates if some],
        weight_decay=0.02,
        fused=True,
    )
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARMING_UP * steps), 1 - step / steps)
    )
    # The encoder's own dropout stays off: on a CPU it is a large part of the cost.
    asim.train()
    with progress.task(f"Tuning on {sum(map(len, batches)):,} pairs", steps) as advance:
        for batch in batches:
            optimiser.zero_grad()
            _loss(reader, batch).backward()
            torch.nn.utils.clip_grad_norm_([*tuned, *learned, *general], 5)
            optimiser.step()
            schedule.step()
            advance(1)
    return reader.eval()


def _batches(reader: Reader, groups: Sequence[list[Lesson]], course: Course) -> list[list[Lesson]]:
    """Titles go apart from bodies, whose padding would be most of their cost."""
    chance = random.Random(0)
    batches: list[list[Lesson]] = []
    for is_long, repeats in ((False, course.short_repeats), (True, course.long_repeats)):
        drawn = [
            group
            for group in groups
            if reader.is_long([row for one in group for row in one[:2]]) == is_long
            for _ in range(repeats if group[0].is_judged else 1)
        ]
        batch: list[Lesson] = []
        for group in chance.sample(drawn, len(drawn)):
            if not batch or len(batch) >= _PAIRS_AT_ONCE:
                batches.append(batch := [])
            batch += group
    return chance.sample(batches, len(batches))


def _loss(reader: Reader, batch: Sequence[Lesson]) -> Tensor:
    newer, older, labels, is_judged, weights, offsets = zip(*batch, strict=True)
    general, learned = reader.logits(np.column_stack([newer, older]), is_judged)
    general = general + torch.tensor(offsets, device=reader.device)
    wanted = torch.tensor(labels, device=reader.device)
    # The cosines must give a good answer alone too, since they mean the same on every site.
    wrong = sum(
        cross_entropy(said, wanted, reduction="none") for said in (general + learned, general)
    )
    penalty = _PENALTY * learned.var(dim=1, correction=0).mean()
    return (wrong * torch.tensor(weights, device=reader.device)).mean() + penalty
