"""Saedi et al.'s Siamese deep convolutional network."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, embedding_bag, linear, mse_loss, pad

from models.classifiers.baselines.network_model import NetworkModel, padded
from models.classifiers.baselines.threshold import Threshold
from models.classifiers.classifier import Example, TextPair
from models.classifiers.loop import Inputs, load_weights, weights_of
from models.classifiers.pair_model import Job, are_duplicates
from models.classifiers.parts import Parts
from models.classifiers.words.preprocessing import tokens

WIDTH, FILTERS, KERNEL, UNITS = 300, 300, 15, 50
_MOST_WORDS = 100_000


class DcnnNetwork(nn.Module):
    """One side of the pair. Word 0 is padding or an unknown word, and is zero."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words + 1, WIDTH, padding_idx=0)
        nn.init.uniform_(self.words.weight[1:], -0.25, 0.25)
        # It starts by reading mostly its middle word, so that shared words count from the outset.
        kernel = torch.empty(KERNEL, FILTERS, WIDTH).uniform_(-1, 1) / math.sqrt(WIDTH)
        kernel[torch.arange(KERNEL) != KERNEL // 2] *= 0.05 / math.sqrt(KERNEL)
        self.kernel = nn.Parameter(kernel.flatten(0, 1))
        self.bias = nn.Parameter(torch.zeros(FILTERS))
        layers = [nn.Linear(inputs, UNITS) for inputs in (FILTERS, UNITS, UNITS)]
        for layer in layers:
            nn.init.orthogonal_(layer.weight)
            nn.init.zeros_(layer.bias)
        self.deep = nn.Sequential(*(part for layer in layers for part in (layer, nn.Tanh())))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:  # [B, n] -> [B, UNITS]
        found = self.convolve(ids, mask)
        owners = mask.nonzero()[:, :1].expand_as(found)
        start = found.new_zeros(len(ids), FILTERS)
        return self.deep(start.scatter_reduce(0, owners, found, "amax", include_self=False).tanh())

    def convolve(self, ids: Tensor, mask: Tensor) -> Tensor:  # -> [tokens, FILTERS]
        """Equals `conv1d`, but a word meets the kernel once, however often the batch uses it."""
        distinct, places = pad(ids, (KERNEL // 2, KERNEL // 2)).unique(return_inverse=True)
        taps = linear(self.words(distinct), self.kernel).view(-1, FILTERS)
        windows = places.unfold(1, KERNEL, 1)[mask] * KERNEL + torch.arange(KERNEL).to(ids)
        return embedding_bag(windows, taps, mode="sum") + self.bias


class Dcnn(NetworkModel):
    batch, epochs, learning_rate = 256, 20, 0.0003

    def __init__(self, words: Sequence[str], threshold: Threshold) -> None:
        self._numbers = {word: number for number, word in enumerate(words, start=1)}
        self._threshold, self.network = threshold, DcnnNetwork(len(words)).eval()

    @classmethod
    def fit(cls, job: Job) -> Self:
        texts = (text for one in job.each("Gathering words") for text in one.texts)
        uses = Counter(word.lower() for text in texts for word in tokens(text))
        torch.manual_seed(job.recipe.seed)
        model = cls([word for word, _ in uses.most_common(_MOST_WORDS)], Threshold(0.5, 1))
        model.trained(job)._fit_threshold(job.validation or job.examples)
        return model

    def validate(self, job: Job) -> float:
        return self._fit_threshold(job.validation)

    def _fit_threshold(self, examples: Sequence[Example]) -> float:
        """Returns the accuracy that it gives."""
        cosines, truth = self.outputs([e.texts for e in examples]).numpy(), are_duplicates(examples)
        self._threshold = Threshold.fit(cosines, truth)
        return float(np.mean((cosines > self._threshold.at) == truth))

    def ids(self, text: str) -> Tensor:
        return torch.tensor(
            [self._numbers.get(w.lower(), 0) for w in tokens(text)], dtype=torch.long
        )

    def run(self, newer: Sequence[Tensor], older: Sequence[Tensor]) -> Tensor:
        ids, mask = padded([*newer, *older])
        return cosine_similarity(*self.network(ids.to(self.device), mask.to(self.device)).chunk(2))

    def loss(self, batch: Sequence[Example], inputs: Inputs) -> Tensor:
        cosines = self.run_on([one.texts for one in batch], inputs)
        return mse_loss(cosines, torch.from_numpy(are_duplicates(batch)).to(cosines))

    def chances(self, pairs: Sequence[TextPair]) -> NDArray[np.float64]:
        return self._threshold.chances(self.outputs(pairs).numpy())

    def parts(self) -> Parts:
        settings = {"words": list(self._numbers), "threshold": asdict(self._threshold)}
        return Parts(settings, weights_of(self.network))

    @classmethod
    def from_parts(cls, parts: Parts, device: str) -> Self:
        model = cls(parts.settings["words"], Threshold(**parts.settings["threshold"]))
        load_weights(model.network.to(device), parts.arrays)
        return model
