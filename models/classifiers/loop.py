"""The training loop of every network: validation, early stopping, checkpoints and resume."""

import json
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from models.batching import BatchLimit, mixed_precision
from models.classifiers.classifier import Example
from models.classifiers.monitor import Monitor
from models.classifiers.parts import Arrays
from models.files import whole_file

Inputs = Mapping[str, Tensor]  # a row for each of a text's tokens

# Only this many batches' inputs are in memory at once.
_WINDOW = 8
_SECONDS_BETWEEN_CHECKPOINTS = 60
_GRADIENT_NORM = 5


def weights_of(network: nn.Module) -> Arrays:
    return {name: one.cpu().numpy().copy() for name, one in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Arrays) -> None:
    """Raises RuntimeError if they are another network's."""
    network.load_state_dict({name: torch.from_numpy(one) for name, one in weights.items()})


@dataclass
class Checkpoint:
    """Where a network's training stands."""

    epoch: int = 0
    done: int = 0  # of this epoch's examples
    scores: list[float] = field(default_factory=list)  # on validation, after each epoch
    best: dict[str, Tensor] = field(default_factory=dict)

    @property
    def epochs_since_best(self) -> int:
        return len(self.scores) - 1 - self.scores.index(max(self.scores)) if self.scores else 0

    def save(self, file: Path, network: nn.Module, optimiser: Optimizer) -> None:
        moments = optimiser.state_dict()["state"]
        groups = {"network": network.state_dict(), "best": self.best, **moments}
        tensors = {
            f"{group}/{name}": value.cpu().clone()
            for group, values in groups.items()
            for name, value in values.items()
        }
        place = json.dumps([self.epoch, self.done, self.scores])
        with whole_file(file) as partial:
            partial.write_bytes(save(tensors, {"place": place}))

    @classmethod
    def restore(cls, file: Path, network: nn.Module, optimiser: Optimizer) -> "Checkpoint":
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(file, "pt") as saved:
            epoch, done, scores = json.loads(saved.metadata()["place"])
            for key in saved.keys():  # noqa: SIM118
                group, name = key.split("/")
                groups[group][name] = saved.get_tensor(key).clone()
        network.load_state_dict(groups.pop("network"))
        best = groups.pop("best", {})
        moments = {int(number): values for number, values in groups.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return cls(epoch, done, scores, best)


@dataclass(frozen=True)
class TrainingSetup:
    """How one network is trained."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    batch: int
    epochs: int
    read: Callable[[Sequence[Example]], Inputs]
    loss: Callable[[Sequence[Example], Inputs], Tensor]  # a mean over the examples
    # Multiplies the learning rate at each step.
    rate: Callable[[int], float] = lambda step: 1


def run_training(
    setup: TrainingSetup, examples: Sequence[Example], seed: int, monitor: Monitor
) -> Iterator[int]:
    """Trains in place, yielding counts of examples. Resuming changes no weight of the result."""
    network, optimiser, checkpoint = setup.network, setup.optimiser, Checkpoint()
    rates = [group["lr"] for group in optimiser.param_groups]
    if (file := monitor.checkpoint_file) and file.exists():
        try:
            checkpoint = Checkpoint.restore(file, network, optimiser)
        except SafetensorError:
            monitor.say(f"{file} is damaged, so this network starts again.")
        else:
            done = checkpoint.epoch * len(examples) + checkpoint.done
            monitor.say(f"Resuming after {done / len(examples):.1f} epochs.")
            yield done
    limit, saved_at = BatchLimit(setup.batch), time.monotonic()

    while checkpoint.epoch < setup.epochs and checkpoint.epochs_since_best < monitor.patience:
        order = random.Random(f"{seed} {checkpoint.epoch}").sample(examples, len(examples))
        network.train()
        for start in range(checkpoint.done, len(order), _WINDOW * setup.batch):
            window = order[start : start + _WINDOW * setup.batch]
            inputs = setup.read(window)
            # Each window has its own seed, so a checkpoint needs no generator's state.
            rng = random.Random(f"{seed} {checkpoint.epoch} {start}")
            torch.manual_seed(rng.getrandbits(32))
            first = checkpoint.epoch * math.ceil(len(order) / setup.batch) + start // setup.batch
            for step, batch in enumerate(_batches(window, inputs, setup.batch, rng), first):
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * setup.rate(step)
                limit.attempt(partial(_gradients, setup, batch, inputs))
                nn.utils.clip_grad_norm_(network.parameters(), _GRADIENT_NORM)
                optimiser.step()
                yield len(batch)
            checkpoint.done += len(window)
            if file and time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                checkpoint.save(file, network, optimiser)
                saved_at = time.monotonic()
        _end_epoch(setup, checkpoint, monitor)
        saved_at = time.monotonic()

    optimiser.zero_grad()
    network.eval()
    if checkpoint.best:
        network.load_state_dict(checkpoint.best)
        monitor.say(f"Keeping epoch {checkpoint.epoch - checkpoint.epochs_since_best}.")


def _end_epoch(setup: TrainingSetup, checkpoint: Checkpoint, monitor: Monitor) -> None:
    checkpoint.epoch, checkpoint.done = checkpoint.epoch + 1, 0
    report = f"Epoch {checkpoint.epoch} of {setup.epochs}"
    if monitor.validate:
        setup.network.eval()
        checkpoint.scores.append(monitor.validate())
        report += f": {checkpoint.scores[-1]:.4f} on validation"
        if not checkpoint.epochs_since_best:
            checkpoint.best = {k: value.clone() for k, value in setup.network.state_dict().items()}
    if monitor.checkpoint_file:
        checkpoint.save(monitor.checkpoint_file, setup.network, setup.optimiser)
    monitor.say(f"{report}.")


def _gradients(
    setup: TrainingSetup, batch: Sequence[Example], inputs: Inputs, at_once: int
) -> None:
    setup.optimiser.zero_grad()
    device = next(setup.network.parameters()).device
    for start in range(0, len(batch), at_once):
        part = batch[start : start + at_once]
        with mixed_precision(device, training=True):
            loss = setup.loss(part, inputs) * len(part) / len(batch)
        loss.backward()


def _batches(
    window: Sequence[Example], inputs: Inputs, size: int, rng: random.Random
) -> list[list[Example]]:
    """Pairs of about the same length go together, which wastes little on padding."""
    ordered = sorted(window, key=lambda one: max(len(inputs[text]) for text in one.texts))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    rng.shuffle(batches)
    return batches
