"""The training loop of every network: validation, early stopping, checkpoints and resume."""

import logging
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from models.classifier import Example
from models.devices import BatchLimit, mixed_precision
from models.training.checkpoint import Checkpoint

Inputs = Mapping[str, Tensor]  # a row for each of a text's tokens

# Only this many batches' inputs are in memory at once.
_WINDOW = 8
_SECONDS_BETWEEN_CHECKPOINTS = 60
_GRADIENT_NORM = 5


@dataclass(frozen=True)
class Course:
    """How one network is trained."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    batch: int
    epochs: int
    read: Callable[[Sequence[Example]], Inputs]
    loss: Callable[[Sequence[Example], Inputs], Tensor]  # a mean over the examples
    # Multiplies the learning rate at each step.
    rate: Callable[[int], float] = lambda step: 1


@dataclass(frozen=True)
class Watch:
    """With `validate`, where higher is better, the best epoch is kept. Otherwise the last."""

    validate: Callable[[], float] | None = None
    patience: int = 3
    checkpoint: Path | None = None
    say: Callable[[str], None] = logging.getLogger(__name__).info


def follow(course: Course, examples: Sequence[Example], seed: int, watch: Watch) -> Iterator[int]:
    """Trains in place, yielding counts of examples. Resuming changes no weight of the result."""
    network, optimiser, standing = course.network, course.optimiser, Checkpoint()
    rates = [group["lr"] for group in optimiser.param_groups]
    if watch.checkpoint and watch.checkpoint.exists():
        try:
            standing = Checkpoint.restore(watch.checkpoint, network, optimiser)
        except SafetensorError:
            watch.say(f"{watch.checkpoint} is damaged, so this network starts again.")
        else:
            done = standing.epoch * len(examples) + standing.done
            watch.say(f"Resuming after {done / len(examples):.1f} epochs.")
            yield done
    limit, saved_at = BatchLimit(course.batch), time.monotonic()

    while standing.epoch < course.epochs and standing.epochs_since_best < watch.patience:
        order = random.Random(f"{seed} {standing.epoch}").sample(examples, len(examples))
        network.train()
        for start in range(standing.done, len(order), _WINDOW * course.batch):
            window = order[start : start + _WINDOW * course.batch]
            inputs = course.read(window)
            # Each window has its own seed, so a checkpoint needs no generator's state.
            chance = random.Random(f"{seed} {standing.epoch} {start}")
            torch.manual_seed(chance.getrandbits(32))
            first = standing.epoch * math.ceil(len(order) / course.batch) + start // course.batch
            for step, batch in enumerate(_batches(window, inputs, course.batch, chance), first):
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * course.rate(step)
                limit.attempt(partial(_gradients, course, batch, inputs))
                nn.utils.clip_grad_norm_(network.parameters(), _GRADIENT_NORM)
                optimiser.step()
                yield len(batch)
            standing.done += len(window)
            if watch.checkpoint and time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                standing.save(watch.checkpoint, network, optimiser)
                saved_at = time.monotonic()
        _end_epoch(course, standing, watch)
        saved_at = time.monotonic()

    optimiser.zero_grad()
    network.eval()
    if standing.best:
        network.load_state_dict(standing.best)
        watch.say(f"Keeping epoch {standing.epoch - standing.epochs_since_best}.")


def _end_epoch(course: Course, standing: Checkpoint, watch: Watch) -> None:
    standing.epoch, standing.done = standing.epoch + 1, 0
    report = f"Epoch {standing.epoch} of {course.epochs}"
    if watch.validate:
        course.network.eval()
        standing.scores.append(watch.validate())
        report += f": {standing.scores[-1]:.4f} on validation"
        if not standing.epochs_since_best:
            standing.best = {k: value.clone() for k, value in course.network.state_dict().items()}
    if watch.checkpoint:
        standing.save(watch.checkpoint, course.network, course.optimiser)
    watch.say(f"{report}.")


def _gradients(course: Course, batch: Sequence[Example], inputs: Inputs, at_once: int) -> None:
    course.optimiser.zero_grad()
    device = next(course.network.parameters()).device
    for start in range(0, len(batch), at_once):
        part = batch[start : start + at_once]
        with mixed_precision(device, training=True):
            loss = course.loss(part, inputs) * len(part) / len(batch)
        loss.backward()


def _batches(
    window: Sequence[Example], inputs: Inputs, size: int, chance: random.Random
) -> list[list[Example]]:
    """Pairs of about the same length go together, which wastes little on padding."""
    ordered = sorted(window, key=lambda one: max(len(inputs[text]) for text in one.texts))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    chance.shuffle(batches)
    return batches
